"""irisdex bench"""

from dataclasses import asdict

import click

from irisdex.cli.session import Session, common_options, pass_session
from irisdex.ingest.sources import read_image
from irisdex.manifest import read_entries


@click.group()
@common_options
def bench() -> None:
    """Time irisdex beside a peer, in the same run."""


@bench.command()
@click.option("--size", type=click.IntRange(100, 20_000_000), default=1_000_000, help="Eyes in the gallery.")
@common_options
@pass_session
def search(session: Session, size: int) -> None:
    """One probe against a gallery in memory, beside faiss on the same codes, rotations and threads."""
    from irisdex.bench.search import time_search

    timed = time_search(size)
    session.emit(
        asdict(timed),
        f"{timed.size:,} eyes, {timed.threads} threads, median of {timed.probes} probes, {timed.mates_found} right",
        f"  faiss IndexBinaryFlat {timed.faiss_ms:9.2f} ms",
        f"  irisdex               {timed.search_ms:9.2f} ms  {timed.times_faiss:.1f} times faiss",
        f"  irisdex, exact        {timed.exact_ms:9.2f} ms  {timed.exact_times_faiss:.1f} times faiss",
    )


@bench.command()
@click.option("--from", "source", metavar="MANIFEST_OR_FOLDER", help="Your own images, in place of rendered ones.")
@click.option("--count", type=click.IntRange(1), default=200, help="The most images to take from it.")
@common_options
@pass_session
def extract(session: Session, source: str | None, count: int) -> None:
    """From a file's bytes to a template on one core, beside OpenCV decoding the same file."""
    from irisdex.bench.extraction import rendered_jpegs, time_extraction

    if source is None:
        files = rendered_jpegs()
    else:
        entries = read_entries(source, labelled=False)
        files = [read_image(entry.path) for entry in entries[:: max(len(entries) // count, 1)][:count]]
    timed = time_extraction(files)
    session.emit(
        asdict(timed),
        f"{timed.images} images, one core, mean time for each",
        f"  cv2.imdecode {timed.decode_ms:7.2f} ms",
        f"  irisdex      {timed.extract_ms:7.2f} ms  {timed.times_decoding:.1f} times decoding",
    )
