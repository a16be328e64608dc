"""irisdex bench"""

from dataclasses import asdict

import click

from irisdex.cli.session import Session, common_options, pass_session
from irisdex.ingest.decoding import decode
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


@bench.command()
@click.argument("image", required=False)
@common_options
@pass_session
def captures(session: Session, image: str | None) -> None:
    """12-megapixel photographs made from IMAGE or a rendered eye, and a video, each beside decoding it in full."""
    from irisdex.bench.captures import time_captures

    for timed in time_captures(None if image is None else decode(read_image(image)).pixels):
        rate = f", {timed.frames_per_second:,.0f} frames a second" if timed.frames_per_second else ""
        session.emit(
            asdict(timed), f"{timed.input}: {timed.extract_ms:.0f} ms, {timed.times_decoding:.1f} times decoding{rate}"
        )


@bench.command()
@click.option("--videos", type=click.IntRange(1), default=40, help="Rendered people. Each takes a few seconds.")
@common_options
@pass_session
def liveness(session: Session, videos: int) -> None:
    """How often rendered videos pass the liveness check: honest ones, stills, loops and replays."""
    from irisdex.bench.liveness import pass_rates

    rates = pass_rates(session.progress(range(videos), videos))
    session.emit(
        asdict(rates),
        f"{rates.videos} honest videos: {rates.live:.1%} pass",
        f"Against {rates.fresh_challenges} fresh challenges each: {rates.stills:.2%} of stills pass, "
        f"{rates.loops:.2%} of loops and {rates.replays:.2%} of replays",
    )
