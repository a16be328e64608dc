"""A job's progress, and its outcome in words."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from irisdex.cli.session import Session
from irisdex.core.jobs import Job
from irisdex.core.rollouts import Comparison


def watched(states: Iterable[Job]) -> Job:
    from tqdm import tqdm

    with tqdm(leave=False, disable=None, unit="") as bar:
        for state in states:
            bar.total, bar.n = state.total, state.done
            bar.set_description(state.rollout.step if state.rollout else state.kind)
    return state


def print_job(session: Session, job: Job) -> None:
    heading = f"{job.id}: {job.kind} in {job.gallery}, {job.state}"
    if not (rollout := job.rollout):
        session.emit(asdict(job), f"{heading}; {job.done} of {job.total} done, {job.rejected} rejected")
        return
    if not job.finished_at:
        lines = [
            f"{heading}; at the step {rollout.step}" + f", held up by {rollout.waiting_for}" * bool(rollout.waiting_for)
        ]
    else:
        outcome = f"moved to recipe {rollout.recipe}" if rollout.promoted else "the recipe is unchanged"
        lines = [f"{heading}; {outcome}" + f": {rollout.reason}" * bool(rollout.reason)]
    lines += comparison_lines(rollout.comparison) if rollout.comparison else ()
    if rollout.left_behind:
        lines.append(
            f"  {rollout.left_behind:,} samples stay under an earlier recipe; `irisdex gallery subjects --left-behind` "
            "says whose"
        )
    session.emit(asdict(job), *lines)


def comparison_lines(report: Comparison) -> Iterator[str]:
    if report.active and report.candidate and report.gain:
        yield (
            f"  The gate says {report.verdict}, from {report.people:,} people whom neither recipe was trained on: "
            f"{report.mate_pairs:,} pairs of mates, and {report.stranger_pairs:,} of strangers"
        )
        yield f"  Mates missed at FMR {report.rate:g}: {report.active.at_rate:.2%} -> {report.candidate.at_rate:.2%}"
        yield (
            f"  Their mean from there to 1e-9: {report.active.mean:.2%} -> {report.candidate.mean:.2%}, a gain of "
            f"{100 * report.gain[0]:.2f} to {100 * report.gain[1]:.2f} points"
        )
        yield f"  Strangers let in: {report.admitted:.2f} times the rate that was asked for"
    if report.mislabelled:
        yield f"  {report.mislabelled:,} images were left out, as their labels look wrong"


def show_log() -> None:
    """For work that takes hours, and says how it is going."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("irisdex").setLevel(logging.INFO)
