"""Examples are drawn in other processes: much of that work is Python, which threads would take turns at."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import cv2
from torch.utils.data import DataLoader, Dataset

from irisdex.parallel import cores

T = TypeVar("T")
R = TypeVar("R")


def in_workers(work: Callable[[T], R], items: Sequence[T], *, spare: int = 0) -> Iterator[R]:
    """Like `map`, on all cores but `spare`. The workers are forked, so they share the examples; only Linux has them."""

    class Results(Dataset[R]):
        def __len__(self) -> int:
            return len(items)

        def __getitem__(self, index: int) -> R:
            return work(items[index])

    cv2.setNumThreads(1)
    workers = cores() - spare if sys.platform == "linux" else 0
    context = "fork" if workers else None
    yield from DataLoader(Results(), None, num_workers=workers, collate_fn=_unchanged, multiprocessing_context=context)


def _unchanged(result: Any) -> Any:
    return result
