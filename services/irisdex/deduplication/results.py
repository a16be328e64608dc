"""A gallery's pairs, as the results of a job."""

from collections.abc import Iterable
from typing import cast

from irisdex.core.duplicates import Duplicates, Kind, Pair, Reject
from irisdex.core.jobs import JobResult
from irisdex.deduplication.clusters import clusters

_DUPLICATE = "duplicate"


def as_result(pair: Pair, threshold: float) -> JobResult:
    reasons = (pair.kind, *["mirrored"] * pair.mirrored, *["swapped"] * pair.swapped)
    return JobResult(0, pair.second, _DUPLICATE, pair.first, pair.score, threshold, (pair.first,), reasons)


def from_results(results: Iterable[JobResult]) -> Duplicates:
    """A key that may not see scores gets zeros."""
    pairs, rejects = [], []
    for each in results:
        if each.error:
            rejects.append(Reject(str(each.input), each.error.code, each.error.message))
        elif each.decision == _DUPLICATE:
            flags = "mirrored" in each.reasons, "swapped" in each.reasons
            pairs.append(Pair(str(each.subject), str(each.input), cast(Kind, each.reasons[0]), each.score or 0, *flags))
    return Duplicates(pairs, clusters(pairs), rejects, {})
