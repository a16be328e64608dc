"""irisdex bench"""

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.errors import MissingExtra
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.manifest import read_entries
from irisdex.wiring import settings
from irisdex.wiring.location import is_url

if TYPE_CHECKING:
    from irisdex.bench.figures import Figure

_SIZES = (1000, 100_000, 1_000_000)
_DEDUPLICATED = 100_000
_SIZE = click.IntRange(1000, 100_000_000)
_from = click.option(
    "--from", "source", metavar="MANIFEST_OR_FOLDER", help="Your own images, in place of rendered ones."
)
_sizes = click.option(
    "--size", "sizes", type=_SIZE, multiple=True, default=_SIZES, show_default=True, help="Eyes in the gallery."
)


@click.group(invoke_without_command=True)
@_from
@_sizes
@common_options
@click.pass_context
def bench(context: click.Context, source: str | None, sizes: tuple[int, ...]) -> None:
    """Time irisdex beside a peer, in the same run. With no subcommand, it runs all but captures and liveness."""
    if context.invoked_subcommand is None:
        context.invoke(extract, source=source)
        context.invoke(start, source=source)
        context.invoke(search, source=source, sizes=sizes)
        context.invoke(dedupe, source=source, size=min(max(sizes), _DEDUPLICATED))
        context.invoke(interfaces, source=source, sizes=sizes)
        context.invoke(backup, source=source, sizes=sizes)


@bench.command()
@_from
@_sizes
@click.option("--avx2", is_flag=True, help="Hold both to AVX2.")
@click.option("--recall", is_flag=True, help="Also count the matches of exact search that the shortlist keeps.")
@common_options
@pass_session
def search(session: Session, source: str | None, sizes: tuple[int, ...], avx2: bool, recall: bool) -> None:
    """A gallery in memory, beside faiss on the same codes, rotations and threads."""
    from irisdex.bench.people import People
    from irisdex.bench.search import AVX2, time_search

    if avx2:  # Both read the environment when they are first imported.
        options = [f"--size={size}" for size in sizes] + [f"--from={source}"] * bool(source)
        line = [
            sys.executable,
            "-m",
            "irisdex",
            "bench",
            "search",
            *options,
            *["--recall"] * recall,
            *["--json"] * session.json,
        ]
        session.failed = bool(subprocess.run(line, env=os.environ | AVX2).returncode)
    else:
        if not find_spec("faiss"):
            raise MissingExtra.named("bench")
        _print(session, time_search(People.of(source), sizes, recall=recall))


@bench.command()
@_from
@click.option("--count", type=click.IntRange(1), default=200, help="The most images to take.")
@common_options
@pass_session
def extract(session: Session, source: str | None, count: int) -> None:
    """From a file's bytes to a template, beside OpenCV decoding the same file."""
    from irisdex.bench.extraction import time_extraction
    from irisdex.bench.people import People

    if source is None:
        files = [each.file for eye in People.of(None).eyes for each in eye][:count]
    else:
        entries = read_entries(source, labelled=False)
        files = [read_image(entry.path) for entry in entries[:: max(len(entries) // count, 1)][:count]]
    _print(session, time_extraction(files))


@bench.command()
@_from
@common_options
@pass_session
def start(session: Session, source: str | None) -> None:
    """A cold `irisdex compare`, beside importing NumPy, OpenCV, Numba and ONNX Runtime."""
    from irisdex.bench.extraction import time_start
    from irisdex.bench.people import People

    _print(session, time_start(People.of(source)))


@bench.command()
@_from
@click.option("--size", type=_SIZE, default=_DEDUPLICATED, show_default=True, help="Templates.")
@common_options
@pass_session
def dedupe(session: Session, source: str | None, size: int) -> None:
    """Deduplication, beside the extraction of as many templates."""
    from irisdex.bench.extraction import time_deduplication
    from irisdex.bench.people import People

    _print(session, time_deduplication(People.of(source), size))


@bench.command()
@_from
@_sizes
@common_options
@pass_session
def interfaces(session: Session, source: str | None, sizes: tuple[int, ...]) -> None:
    """Each use case through the library, the command and the one-process server, in a temporary store.

    Given a gateway as --store, and its cluster's settings, it times that too, and leaves a gallery of fillers there.
    """
    from irisdex.bench.interfaces import Cluster, time_interfaces
    from irisdex.bench.people import People

    with ExitStack() as opened:
        cluster = None
        if session.store and is_url(session.store):
            settings.required("DATABASE_URL")
            from irisdex.wiring.cluster import cluster_store

            cluster = Cluster(session.store, session.api_key, opened.enter_context(closing(cluster_store())))
        _print(session, time_interfaces(People.of(source), sizes, cluster))


@bench.command()
@_from
@_sizes
@common_options
@pass_session
def backup(session: Session, source: str | None, sizes: tuple[int, ...]) -> None:
    """Backing up and restoring a temporary store, beside copying its folder."""
    from irisdex.bench.backups import time_backups
    from irisdex.bench.people import People

    _print(session, time_backups(People.of(source), sizes))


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


def _print(session: Session, figures: Iterable["Figure"]) -> None:
    for each in figures:
        eyes = f"{each.eyes:,}" if each.eyes else ""
        line = f"{eyes:>11}  {each.through:8} {each.what:42} {each.value:10,.2f} {each.unit}"
        if each.ratio:
            line = f"{line:80} {each.ratio:.3g} times {each.peer} ({each.peer_value:,.2f})"
        session.emit({**asdict(each), "ratio": each.ratio}, line)
