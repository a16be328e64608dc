"""irisdex job"""

from typing import IO

import click

from irisdex.cli.options import duplicate_option, fpir_option, terms_options
from irisdex.cli.session import Session, common_options, id_argument, pass_session
from irisdex.cli.watching import print_job, watched
from irisdex.core.jobs import BATCH_KINDS, JobKind, JobOrder
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import every_item
from irisdex.core.terms import Terms
from irisdex.job_formats import as_csv, as_json_lines
from irisdex.wiring.location import is_url


@click.group()
@common_options
def job() -> None:
    """Identify or enrol many images in the background."""


@job.command()
@click.argument("kind", type=click.Choice([kind.value for kind in BATCH_KINDS]))
@click.argument("archive", type=click.File("rb"), required=False)
@click.option("--prefix", help="In place of an archive: a folder below GALLERY/ in the server's inbox bucket.")
@click.option("--wait", "waiting", is_flag=True, help="Show progress until it ends. A job on a folder always does.")
@fpir_option
@duplicate_option
@terms_options
@common_options
@pass_session
def submit(
    session: Session,
    kind: str,
    archive: IO[bytes] | None,
    prefix: str | None,
    waiting: bool,
    fpir: float | None,
    allow_duplicate: bool,
    consent: str | None,
    expires: str | None,
    trainable: bool | None,
) -> None:
    """Start a job on a ZIP or TAR file that holds a manifest, or a folder for each subject."""
    source = archive or prefix
    if not source or (archive and (prefix or not archive.seekable())):
        raise click.UsageError("give an ARCHIVE file, or --prefix")
    order = JobOrder(JobKind(kind), fpir, allow_duplicate, Terms.checked(consent, expires, trainable))
    with session.open_backend() as backend:
        started = backend.jobs.submit(session.gallery, order, source)
        print_job(
            session, watched(backend.jobs.wait(started.id)) if waiting or not is_url(session.location) else started
        )


@job.command("list")
@common_options
@pass_session
def list_(session: Session) -> None:
    """Describe the gallery's jobs."""
    with session.open_backend() as backend:
        for each in every_item(lambda after: backend.jobs.jobs(session.gallery, after, MAX_PAGE)):
            print_job(session, each)


@job.command()
@id_argument("job_id")
@click.option("--wait", "waiting", is_flag=True, help="Show progress until it ends. On a folder, this resumes the job.")
@common_options
@pass_session
def show(session: Session, job_id: str, waiting: bool) -> None:
    """Describe one job."""
    with session.open_backend() as backend:
        found = backend.jobs.job(job_id)
        print_job(session, watched(backend.jobs.wait(found.id)) if waiting else found)


@job.command()
@id_argument("job_id")
@common_options
@pass_session
def results(session: Session, job_id: str) -> None:
    """Print a job's results so far, as CSV or, with --json, as JSON Lines."""
    with session.open_backend() as backend:
        if not (found := backend.jobs.job(job_id)).finished_at:
            session.note(f"the job has not ended: these are {found.done} results of {found.total}")
        for line in (as_json_lines if session.json else as_csv)(backend.jobs.results(job_id)):
            click.echo(line.encode(), nl=False)


@job.command()
@id_argument("job_id")
@common_options
@pass_session
def cancel(session: Session, job_id: str) -> None:
    """Stop a job. Its results so far stay."""
    with session.open_backend() as backend:
        print_job(session, backend.jobs.cancel(job_id))


@job.command()
@id_argument("job_id")
@common_options
@pass_session
def delete(session: Session, job_id: str) -> None:
    """Stop a job, and delete it with its results."""
    with session.open_backend() as backend:
        backend.jobs.delete(job_id)
    session.emit({"id": job_id, "deleted": True}, f"{job_id}: deleted")
