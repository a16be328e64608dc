"""`python -m stack.drill` kills each process in turn, and fills the disk, under load. It looks for what was lost."""

import errno
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import psycopg

from stack.load import Load
from stack.programs import AS_ROOT
from stack.stack import SHARDED, Stack, files_option, scratch_folder

_PATIENCE_SECONDS = 180
_FULL_SECONDS = 6


@dataclass
class Drill:
    stack: Stack
    load: Load
    recoveries: dict[str, float] = field(default_factory=dict)
    """Seconds from the end of each fault until everything worked again."""

    def wait_until(self, what: str, done: Callable[[], object]) -> None:
        """Meanwhile, whatever dies is started again. Nothing else is done for it."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not done():
            if time.monotonic() > deadline:
                raise RuntimeError(f"waited in vain for {what}: {self.load.counts}; {self.load.faults[:5]}")
            self.stack.revive()
            time.sleep(0.25)

    def answer(self, requests: int) -> None:
        target = self.load.counts["answered"] + requests
        for step in range(self.load.counts["answered"], target, 100):
            self.wait_until("requests", lambda: self.load.counts["answered"] >= min(step + 100, target))  # noqa: B023

    def kill(self, name: str) -> None:
        self.stack.parts[name].stop(kill=True)
        time.sleep(0.5)
        self._recover(name, [name])

    def fill_the_disk(self) -> None:
        filler, refused = self.stack.folder / "volumes" / "filler", self.load.counts["refused enroll"]
        until = time.monotonic() + _FULL_SECONDS

        def felt() -> bool:
            _fill(filler)  # Erasures free a little.
            return time.monotonic() > until and self.load.counts["refused enroll"] > refused

        _fill(filler)
        if "postgres" in self.stack.parts:
            self._exhaust_the_log()
        self.wait_until("the full disk to refuse an enrolment", felt)
        filler.unlink()
        self._recover("a full disk", list(self.stack.parts))

    def back_up(self) -> Path:
        self.command("backup", file := self.stack.folder / "under-load.backup")
        return file

    def check_the_store(self) -> None:
        self.wait_until("the jobs", self.load.jobs_done)
        self.load.settle()
        self.load.faults += [each["detail"] for each in self.command("doctor", "--deep") if each["status"] == "fault"]

    def check_the_logs(self) -> None:
        for part in self.stack.parts.values():
            lines = [json.loads(line) for line in part.log.read_text().splitlines() if line.startswith('{"time"')]
            self.load.faults += [line["exception"] for line in lines if "/irisdex/" in line.get("exception", "")]

    def check_the_backup(self, file: Path) -> None:
        """Those who were enrolled throughout get the same decisions, and nobody who has been erased is back."""
        where = f"--store={self.stack.folder / 'restored'}", f"--gallery={self.load.gallery}"
        self.command("restore", file, *where)
        names = {each["subject"] for each in self.command("gallery", "subjects", *where)}
        self.load.faults += [f"{name} is back from the backup" for name in names.intersection(self.load.erased)]
        probes = [self.stack.folder / f"probe-{number}.jpg" for number in range(len(self.load.people))]
        for path, person in zip(probes, self.load.people, strict=True):
            path.write_bytes(person.pictures.probes[0])
        for person, result in zip(self.load.people, self.command("identify", *probes, *where), strict=True):
            if result["subject"] != (person.name if person.name in names or person in self.load.anchors else None):
                self.load.faults.append(f"the backup takes {person.name} for {result['subject']}")

    def command(self, *arguments: str | Path) -> list[dict[str, Any]]:
        line = [sys.executable, "-m", "irisdex", *map(str, arguments), "--json"]
        done = subprocess.run(line, env=os.environ | self.stack.settings, capture_output=True, text=True)
        if done.returncode and arguments[0] != "doctor":
            raise RuntimeError(done.stdout + done.stderr)
        return list(map(json.loads, done.stdout.splitlines()))

    def _exhaust_the_log(self) -> None:
        """Postgres has room in the files of its log until it needs a new one. Then it stops."""
        with suppress(psycopg.Error), closing(self.stack.postgres(autocommit=True)) as connection:
            for _ in range(20):
                connection.execute("SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal()")

    def _recover(self, fault: str, parts: Sequence[str]) -> None:
        started = time.monotonic()
        for name in (*parts, "gateway"):
            self.wait_until(f"{name} after {fault}", self.stack.parts[name].is_ready or bool)
        before = self.load.counts.copy()
        self.wait_until(
            f"writes after {fault}", lambda: (self.load.counts - before).keys() >= {"enroll", "erase", "identify"}
        )
        self.recoveries[fault] = round(time.monotonic() - started, 1)


def drill(requests: int, files: Sequence[str] = SHARDED, victims: Sequence[str] | None = None) -> Drill:
    """The disk is filled only for root, who can mount a small one. `load.faults` has whatever went wrong."""
    with (
        scratch_folder() as folder,
        _small_disk(folder / "volumes") if AS_ROOT else nullcontext(),
        Stack(folder, files) as stack,
    ):
        with Load(stack.url, stack.key, "drill") as load:
            run, names = Drill(stack, load), victims or list(stack.parts)
            between = -(-requests // (len(names) + 2))
            for name in names:
                run.answer(between)
                run.kill(name)
            run.answer(between)
            backup = run.back_up()
            if AS_ROOT:
                run.fill_the_disk()
            run.answer(between)
        run.check_the_store()
        run.check_the_backup(backup)
        run.check_the_logs()
    return run


@contextmanager
def _small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g,mode=755", "irisdex-drill", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _fill(path: Path) -> None:
    with path.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


@click.command()
@click.option("--requests", default=5000, show_default=True, help="The least that must be answered.")
@files_option
def main(requests: int, files: tuple[str, ...]) -> None:
    """Kill each process in turn and, as root, fill the disk. It fails if anything is lost, wrong or left behind."""
    run = drill(requests, files)
    for fault, seconds in run.recoveries.items():
        click.echo(f"{fault:14} all well again after {seconds} s")
    click.echo(", ".join(f"{count:,} {kind}" for kind, count in run.load.counts.most_common()))
    click.echo("\n".join(run.load.faults) or "Nothing was lost, wrong or left behind.")
    sys.exit(bool(run.load.faults))


if __name__ == "__main__":
    main()
