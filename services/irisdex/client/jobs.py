import time
from collections.abc import Iterator
from types import NoneType
from typing import IO

from irisdex.client.connection import Connection
from irisdex.core.duplicates import check_false_pairs
from irisdex.core.jobs import Job, JobOrder, JobResult
from irisdex.core.records import Page
from irisdex.core.terms import Terms


def terms_fields(terms: Terms) -> dict[str, str | bool | None]:
    expires = terms.expires.isoformat() if terms.expires else None
    return {"consent": terms.consent, "expires": expires, "trainable": terms.trainable}


class RestJobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(self, gallery: str, order: JobOrder, source: IO[bytes] | str) -> Job:
        data = {
            "kind": order.kind.value,
            "fpir": order.fpir,
            "allow_duplicate": order.allow_duplicate,
            **terms_fields(order.terms),
        }
        files = {"prefix": (None, source)} if isinstance(source, str) else {"archive": ("archive", source)}
        return self._connection.call(Job, "POST", "galleries", gallery, "jobs", data=data, files=files)

    def dedupe(self, gallery: str, false_pairs: float) -> Job:
        fields = {"kind": "dedupe", "false_pairs": check_false_pairs(false_pairs)}
        return self._connection.call(Job, "POST", "galleries", gallery, "jobs", data=fields)

    def job(self, job: str) -> Job:
        return self._connection.call(Job, "GET", "jobs", job)

    def jobs(self, gallery: str, after: int, limit: int) -> Page[Job]:
        return self._connection.call(
            Page[Job], "GET", "galleries", gallery, "jobs", params={"after": after, "limit": limit}
        )

    def results(self, job: str) -> Iterator[JobResult]:
        with self._connection.stream("GET", "jobs", job, "results") as response:
            yield from (self._connection.parse(JobResult, line) for line in response.iter_lines())

    def cancel(self, job: str) -> Job:
        return self._connection.call(Job, "POST", "jobs", job, "cancel")

    def delete(self, job: str) -> None:
        self._connection.call(NoneType, "DELETE", "jobs", job)

    def wait(self, job: str) -> Iterator[Job]:
        while not (state := self.job(job)).finished_at:
            yield state
            time.sleep(0.3)
        yield state
