from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Depends, File, Path, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.duplicates import DEFAULT_FALSE_PAIRS
from irisdex.core.errors import DuplicateEye, Forbidden, InvalidArgument
from irisdex.core.jobs import BATCH_KINDS, Fault, Job, JobKind, JobOrder, JobResult
from irisdex.core.names import ID_PATTERN
from irisdex.core.records import Page
from irisdex.deduplication.results import from_results
from irisdex.gateway.call import PAGE, After, Call, GalleryName, Limit, allowed
from irisdex.gateway.forms import IdempotencyKey, Rate, TermsFields, attempt
from irisdex.gateway.problems import documented
from irisdex.job_formats import as_csv, as_json_lines

router = APIRouter(tags=["jobs"])
Analyst = Annotated[Call, allowed(Scope.JOBS)]

_FORMATS = {"jsonl": ("application/x-ndjson", as_json_lines), "csv": ("text/csv", as_csv)}
# A subject's two eyes are separate rows of an enrolment job, so the second is always a new eye.
_SCOPES = {
    JobKind.IDENTIFY: [Scope.IDENTIFY],
    JobKind.ENROLL: [Scope.ENROLL, Scope.ADD_EYE],
    JobKind.DEDUPE: [Scope.LIST],
    JobKind.RETRAIN: [Scope.ADMIN],
}


class JobForm(TermsFields):
    kind: Literal["identify", "enroll", "dedupe", "retrain"]
    archive: UploadFile | None = Field(
        None, description="A ZIP or TAR file with a manifest, or a folder for each subject."
    )
    prefix: str | None = Field(None, description="In place of an archive: a folder below GALLERY/ in the inbox bucket.")
    fpir: Rate = None
    allow_duplicate: bool = False
    false_pairs: float = Field(DEFAULT_FALSE_PAIRS, description="For `dedupe`: how many are to be expected, at most.")

    def source(self) -> IO[bytes] | str | None:
        if self.kind not in BATCH_KINDS:
            if self.model_dump(exclude_defaults=True).keys() - {"kind", "false_pairs"}:
                raise InvalidArgument(f"a job to {self.kind} works on the gallery's own images, and takes no others")
            return None
        if self.archive and self.prefix is None:
            return self.archive.file
        if self.prefix is not None and not self.archive:
            return self.prefix
        raise InvalidArgument("send an archive or a prefix, and not both")


def _own_job(call: Analyst, id: Annotated[str, Path(pattern=ID_PATTERN)]) -> Job:
    job = call.engine.jobs.job(id)
    if not (job.key == call.key.id or call.key.may(Scope.ADMIN)):
        raise Forbidden("a job is open only to the key that submitted it, and to admin keys")
    call.enter(job.gallery)
    return job


OwnJob = Annotated[Job, Depends(_own_job)]


@router.post("/galleries/{gallery}/jobs", status_code=201, responses=documented(409))
def submit_job(
    call: Analyst,
    gallery: GalleryName,
    form: Annotated[JobForm, File()],
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Identify or enrol many images, with the scopes for one too; deduplicate, with `list`; or retrain, as admin."""
    for scope in _SCOPES[kind := JobKind(form.kind)] + [Scope.ALLOW_DUPLICATE] * form.allow_duplicate:
        call.require(scope)
    call.check_rate(gallery, "fpir", form.fpir)
    order, source = JobOrder(kind, form.fpir, form.allow_duplicate, form.terms()), form.source()
    jobs, access = call.engine.jobs, call.engine.administration

    def start() -> Job:
        if kind is JobKind.DEDUPE:
            return jobs.dedupe(gallery, form.false_pairs, call.key.id)
        if source is None:
            return call.engine.recipes.retrain(gallery, call.key.id)
        return jobs.submit(gallery, order, source, call.key.id)

    if idempotency_key is None:
        return located(start(), response)
    blocks = () if source is None or isinstance(source, str) else iter(lambda: source.read(2**20), b"")
    this = attempt(call, idempotency_key, ["job", order, form.prefix, form.false_pairs], blocks)
    if (first := access.replayed(this)) is None:
        mine = start().id
        if (first := access.settle(this, mine)) != mine:
            jobs.delete(mine)
    return located(jobs.job(first), response)


def located(job: Job, response: Response) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.get("/galleries/{gallery}/jobs")
def list_jobs(
    call: Analyst, gallery: GalleryName, after: After = 0, limit: Limit = PAGE, newest_first: bool = False
) -> Page[Job]:
    """The key's own jobs; for an admin key, all."""
    return call.engine.jobs.jobs(
        gallery, after, limit, None if call.key.may(Scope.ADMIN) else call.key.id, newest_first
    )


@router.get("/jobs/{id}")
def get_job(job: OwnJob) -> Job:
    """Its state and progress."""
    return job


@router.get(
    "/jobs/{id}/results",
    response_class=StreamingResponse,
    responses={200: {"description": "A line for each input.", "content": {kind: {} for kind, _ in _FORMATS.values()}}},
)
def job_results(call: Analyst, job: OwnJob, format: Literal["jsonl", "csv"] = "jsonl") -> StreamingResponse:
    """The results so far, in the order of the inputs."""
    call.audited = True
    media_type, lines = _FORMATS[format]
    results = (_as_allowed(call, result) for result in call.engine.jobs.results(job.id))
    headers = {"Content-Disposition": f'attachment; filename="{job.id}.{format}"'}
    return StreamingResponse(_in_blocks(lines(results)), headers=headers, media_type=media_type)


@router.get("/jobs/{id}/clusters")
def job_clusters(call: Analyst, job: OwnJob) -> list[list[str]]:
    """Of a deduplication: the groups of subjects that its pairs so far make, largest first."""
    call.audited = True
    return from_results(call.engine.jobs.results(job.id)).clusters


@router.post("/jobs/{id}/cancel")
def cancel_job(call: Analyst, job: OwnJob) -> Job:
    """Stop it, and delete the inputs that are left. Results so far stay, and so do subjects that it has enrolled."""
    return call.engine.jobs.cancel(job.id)


@router.delete("/jobs/{id}", status_code=204)
def delete_job(call: Analyst, job: OwnJob) -> None:
    """Stop it, and delete it with its results."""
    call.engine.jobs.delete(job.id)


def _as_allowed(call: Call, result: JobResult) -> JobResult:
    if result.error and result.error.code == DuplicateEye.code:
        hidden = replace(result, matches=(), error=Fault(DuplicateEye.code, str(DuplicateEye(None))))
        return result if call.key.may(Scope.LIST) else hidden
    if call.key.may(Scope.SCORES):
        return result
    return replace(result, score=None, threshold=None, matches=result.matches if result.subject else ())


def _in_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Each piece costs a trip between threads."""
    remaining = iter(lines)
    while block := "".join(islice(remaining, 500)):
        yield block
