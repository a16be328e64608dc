"""irisdex dedupe"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple, fields
from pathlib import Path

import click

import irisdex
from irisdex.cli.options import check_writable, recipe_option
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.cli.watching import watched
from irisdex.core.duplicates import DEFAULT_FALSE_PAIRS, Duplicates, Pair, Reject
from irisdex.core.errors import UnusableCapture, rebuild_error
from irisdex.files import replace_file
from irisdex.job_formats import csv_line
from irisdex.recipes import DEFAULT_RECIPE

_ERRORS_SHOWN = 5


@click.command()
@click.argument("source", required=False, metavar="[MANIFEST_OR_FOLDER]")
@click.option("--from", "named", hidden=True)
@click.option(
    "--false-pairs",
    type=float,
    default=DEFAULT_FALSE_PAIRS,
    show_default=True,
    help="How many you will tolerate, in all.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="duplicates",
    show_default=True,
    help="The folder for pairs.csv, clusters.csv and rejects.csv.",
)
@click.option("--estimate", is_flag=True, help="Say how long it would take, and stop.")
@recipe_option
@common_options
@pass_session
def dedupe(
    session: Session, source: str | None, named: str | None, false_pairs: float, out: Path, estimate: bool, recipe: str
) -> None:
    """Find the same eye twice: among images or, with none given, among the gallery's subjects.

    Nothing is merged or deleted. If it is stopped, run it again to resume.
    """
    source = named if source is None else source
    if source is None and recipe != DEFAULT_RECIPE:
        raise click.UsageError("a gallery is deduplicated with its own recipe")

    def estimated(extraction: float, comparison: float) -> None:
        parts = f": {_duration(extraction)} to extract, and {_duration(comparison)} to compare"
        parts *= extraction > 10
        words = f"On this machine it takes about {_duration(extraction + comparison)}{parts}."
        if estimate:
            session.emit({"extraction_seconds": extraction, "comparison_seconds": comparison}, words)
            raise click.exceptions.Exit
        session.note(words)

    if not estimate:
        check_writable(out)
    if source is None:
        from irisdex.deduplication.pairing import comparison_seconds

        with session.open_gallery() as gallery:
            estimated(0, comparison_seconds(gallery.info().samples))
            found = gallery.dedupe(false_pairs=false_pairs, watch=watched)
    else:
        found = irisdex.dedupe(
            source,
            false_pairs=false_pairs,
            recipe=recipe,
            checkpoint=None if estimate else out / ".checkpoint",
            estimated=estimated,
            progress=session.progress,
        )
    cluster_of = {member: number for number, members in enumerate(found.clusters, 1) for member in members}
    _write(out, found, cluster_of)
    _print(session, found, cluster_of)
    kinds = Counter(pair.kind for pair in found.pairs if not pair.expected)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()) or "none"
    expected = len(found.pairs) - kinds.total()
    summary = f"Pairs: {counts}" + f"; and {expected:,} that the labels lead one to expect" * bool(expected)
    summary += f". Clusters: {len(found.clusters):,}. Rejects: {len(found.rejects):,}. They are listed in {out}."
    session.note(summary) if session.json else session.emit({}, summary)


def _write(out: Path, found: Duplicates, cluster_of: Mapping[str, int]) -> None:
    def table(name: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
        replace_file(out / name, "".join(map(csv_line, [header, *rows])).encode(errors="backslashreplace"))

    def shared(pair: Pair) -> int | None:
        return cluster_of.get(pair.first) if cluster_of.get(pair.first) == cluster_of.get(pair.second) else None

    out.mkdir(parents=True, exist_ok=True)
    names = [field.name for field in fields(Pair)]
    pairs = (
        [*(f"{pair.score:.2f}" if name == "score" else getattr(pair, name) for name in names), shared(pair)]
        for pair in found.pairs
    )
    table("pairs.csv", [*names, "cluster"], pairs)
    members = ((number, member, found.labels.get(member, member)) for member, number in cluster_of.items())
    table("clusters.csv", ["cluster", "input", "subject"], members)
    table("rejects.csv", [field.name for field in fields(Reject)], map(astuple, found.rejects))


def _print(session: Session, found: Duplicates, cluster_of: Mapping[str, int]) -> None:
    """With --json, a line for each input. Of a gallery, only for the subjects in a pair or among the rejects."""
    rejects = {reject.input: reject for reject in found.rejects}
    unread = [reject for reject in found.rejects if reject.code != UnusableCapture.code]
    for each in () if session.json else unread[:_ERRORS_SHOWN]:
        session.reject(rebuild_error(each.code, each.message, {}))
    paired = {member for pair in found.pairs if not pair.expected for member in (pair.first, pair.second)}
    for name in (found.labels or sorted(paired | rejects.keys())) if session.json else ():
        if (reject := rejects.get(name)) and reject.code != UnusableCapture.code:
            session.reject(rebuild_error(reject.code, reject.message, {}), input=name)
        else:
            decision = "retake" if reject else "duplicate" if name in paired else "unique"
            subject = found.labels.get(name, name) or None
            session.emit({"input": name, "decision": decision, "subject": subject, "cluster": cluster_of.get(name)})


def _duration(seconds: float) -> str:
    unit, size = next(
        (each for each in (("days", 86400), ("hours", 3600), ("minutes", 60)) if seconds > 2 * each[1]), ("s", 1)
    )
    return f"{max(seconds / size, 1):.0f} {unit}"
