"""`python -m stack.soak` watches the memory of each process under a long, mixed load."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from statistics import median

import click
import psutil

from stack.load import Load
from stack.stack import Stack, files_option, scratch_folder

_QUARTERS = 4


def memory_by_quarter(load: Load, pids: Mapping[str, int], requests: int) -> dict[str, list[float]]:
    """For each process: the median of its own resident megabytes, in each quarter of the requests."""
    seen: dict[str, list[list[float]]] = {name: [[] for _ in range(_QUARTERS)] for name in pids}
    with load:
        while (done := load.counts["answered"]) < requests and not load.faults and not load.counts["refused"]:
            for name, pid in pids.items():
                family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
                with suppress(psutil.NoSuchProcess):
                    own = sum(used.rss - used.shared for used in (each.memory_info() for each in family))
                    seen[name][done * _QUARTERS // requests].append(own / 2**20)
            time.sleep(0.5)
    if load.faults or load.counts["refused"]:
        raise RuntimeError(f"the load did not go well: {load.counts}; {load.faults[:5]}")
    return {name: list(map(median, quarters)) for name, quarters in seen.items()}


def is_flat(quarters: list[float]) -> bool:
    """The first quarter warms it up."""
    return quarters[-1] < 1.1 * quarters[1] + 5


@click.command()
@click.option("--requests", default=20_000, show_default=True)
@files_option
def main(requests: int, files: tuple[str, ...]) -> None:
    """Print each process's megabytes in each quarter of the requests. It fails if one grows."""
    with scratch_folder() as folder, Stack(folder, files) as stack:
        pids = {name: part.pid for name, part in stack.parts.items()}
        memory = memory_by_quarter(Load(stack.url, stack.key, "soak"), pids, requests)
    for name, quarters in memory.items():
        click.echo(f"{name:14}{''.join(f'{each:7.0f}' for each in quarters)}{'' if is_flat(quarters) else '  grows'}")
    sys.exit(not all(map(is_flat, memory.values())))


if __name__ == "__main__":
    main()
