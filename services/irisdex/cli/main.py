"""The entry point. It exits with 0 when every input gave a result, 1 after any error, and 2 for wrong usage."""

import sys
import warnings

import click
from PIL import Image

from irisdex.cli import (
    administration,
    backups,
    bench,
    calibrate,
    captures,
    dedupe,
    demo,
    evaluate,
    galleries,
    jobs,
    master_key,
    recipes,
    recognition,
    reproduce,
    reviews,
    serve,
    subjects,
    train,
    triton_models,
    upkeep,
)
from irisdex.cli.session import Session, common_options
from irisdex.core.errors import IrisdexError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="irisdex", message="irisdex %(version)s")
@common_options
def irisdex() -> None:
    """Enrol people by their irises, and recognise them. Start with `irisdex demo`."""


@irisdex.result_callback()
@click.pass_obj
def _finish(session: Session, *_: object) -> None:
    sys.exit(int(session.failed))


for command in (
    demo.demo,
    subjects.enroll,
    recognition.identify,
    recognition.verify,
    recognition.compare,
    subjects.update,
    subjects.erase,
    captures.quality,
    captures.record,
    galleries.gallery,
    evaluate.evaluate,
    calibrate.calibrate,
    dedupe.dedupe,
    train.train,
    recipes.recipe,
    reproduce.reproduce,
    bench.bench,
    jobs.job,
    serve.serve,
    triton_models.triton_models,
    administration.key,
    administration.audit,
    administration.purge,
    reviews.review,
    backups.backup,
    backups.restore,
    upkeep.migrate,
    master_key.master_key,
    upkeep.doctor,
):
    irisdex.add_command(command)


def main() -> None:
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # irisdex has a limit of its own.
    session = Session()
    try:
        irisdex.main(prog_name="irisdex", obj=session)
    except IrisdexError as error:
        session.reject(error)
        sys.exit(1)
