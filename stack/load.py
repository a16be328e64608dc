"""Clients that send every kind of request, and know what each answer has to be."""

import io
import json
import random
import secrets
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Self

import httpx
from PIL import Image

import irisdex
from irisdex.rendering import Shot, render_eye

_CLIENTS = 4
_EYES_EACH = 4
_ANCHORS = 4
_SURE_SCORE = 30
_RATE = 1e-8
"""So that no stranger matches by chance."""


@dataclass(frozen=True)
class Pictures:
    enrolled: bytes
    probes: list[bytes]
    """From small to large."""


@dataclass
class Person:
    pictures: Pictures
    name: str | None = None
    unanswered: Literal["enroll", "erase"] | None = None
    """A write that may or may not have happened."""


class Load:
    """It runs while it is entered. Each client has people of its own, and the anchors stay enrolled throughout."""

    def __init__(self, url: str, key: str, gallery: str) -> None:
        self.gallery, self.counts, self.faults = gallery, Counter[str](), list[str]()
        self.erased: list[str] = []
        self._http = httpx.Client(base_url=f"{url}/v1", headers={"Authorization": f"Bearer {key}"}, timeout=90)
        self._at, self._stopping, self._lock = f"/galleries/{gallery}", threading.Event(), threading.Lock()
        self.people = [Person(each) for each in _pictures()]
        self.anchors, rest = self.people[:_ANCHORS], self.people[_ANCHORS:]
        self._jobs: list[str] = []
        self._threads = [
            threading.Thread(target=self._work, args=[rest[each::_CLIENTS], each]) for each in range(_CLIENTS)
        ]

    def __enter__(self) -> Self:
        self._http.post(
            "/galleries", json={"name": self.gallery, "fpir": _RATE, "fmr": _RATE, "max_failures": 10**6}
        ).raise_for_status()
        for person in self.anchors:
            self._write(person)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def jobs_done(self) -> bool:
        return all(self._http.get(f"/jobs/{job}").json()["state"] == "done" for job in self._jobs[::-1])

    def settle(self) -> None:
        """Once it has stopped, and the jobs are done: is the store just what the answers have said?"""
        for person in self.people:
            if person.unanswered:
                self._write(person)
            self._identify(person, person.pictures.probes[0])
        listed = self._http.get(f"{self._at}/subjects").json()["items"]
        expected = {person.name: {"unknown": 1} for person in self.people if person.name}
        self._expect("the subjects", {each["subject"]: each["samples"] for each in listed}, expected)
        for job in self._jobs:
            results = map(json.loads, self._http.get(f"/jobs/{job}/results").text.splitlines())
            self._expect("a job", [each["subject"] for each in results], [each.name for each in self.anchors])
        self._http.post("/purge").raise_for_status()

    def _work(self, own: list[Person], seed: int) -> None:
        chance = random.Random(seed)
        actions: dict[Callable[[Person, bytes], None], int] = {
            self._identify: 40,
            self._verify: 20,
            lambda person, _: self._write(person): 25,
            self._compare: 6,
            self._quality: 4,
            self._garbage: 4,
            self._job: 1,
        }
        while not self._stopping.is_set():
            person = chance.choice(own)
            (action,), (probe,) = (
                chance.choices(list(actions), list(actions.values())),
                chance.choices(person.pictures.probes, (80, 17, 3)),
            )
            try:
                action(person, probe)
            except Exception as error:
                self.faults.append(repr(error))

    def _write(self, person: Person) -> None:
        """An unanswered one is sent again, as an app would send it."""
        again, person.unanswered = person.unanswered, person.unanswered or ("erase" if person.name else "enroll")
        if person.unanswered == "enroll":
            person.name = name = person.name or secrets.token_hex(6)
            fields = {
                "data": {"id": name},
                "files": {"image": person.pictures.enrolled},
                "headers": {"Idempotency-Key": name},
            }
            if self._send("enroll", "POST", f"{self._at}/subjects", (201,), **fields):
                person.unanswered = None
        elif self._send("erase", "DELETE", f"{self._at}/subjects/{person.name}", (200, 404) if again else (200,)):
            self.erased.append(str(person.name))
            person.name = person.unanswered = None

    def _identify(self, person: Person, probe: bytes) -> None:
        if answer := self._send("identify", "POST", f"{self._at}/identify", files={"image": probe}):
            absent = ("no_match", None)
            found = answer["decision"], answer["subject"]
            if not (person.unanswered and found == absent):
                self._expect("a search", found, ("match", person.name) if person.name else absent)

    def _verify(self, person: Person, probe: bytes) -> None:
        claimed = person if person.name and not person.unanswered else self.anchors[0]
        if answer := self._send("verify", "POST", f"{self._at}/subjects/{claimed.name}/verify", files={"image": probe}):
            self._expect("a verification", answer["decision"], "match" if claimed is person else "no_match")

    def _compare(self, person: Person, probe: bytes) -> None:
        files = [("image", person.pictures.enrolled), ("image", probe)]
        if answer := self._send("compare", "POST", "/compare", files=files):
            self._expect("a comparison", answer["decision"], "match")

    def _quality(self, _: Person, probe: bytes) -> None:
        if answer := self._send("quality", "POST", "/quality", files={"image": probe}):
            self._expect("a quality", answer["decision"], "usable")

    def _garbage(self, _: Person, probe: bytes) -> None:
        self._send("garbage", "POST", f"{self._at}/identify", (422,), files={"image": probe[::-1]})

    def _job(self, *_: object) -> None:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for number, person in enumerate(self.anchors):
                archive.writestr(f"{number}.jpg", person.pictures.probes[0])
        fields = {"data": {"kind": "identify"}, "files": {"archive": file.getvalue()}}
        if answer := self._send("job", "POST", f"{self._at}/jobs", (201,), **fields):
            self._jobs.append(answer["id"])

    def _send(self, kind: str, method: str, path: str, statuses: tuple[int, ...] = (200,), **request: Any) -> Any:
        """Nothing, where the platform has said that it cannot answer, or is not there."""
        try:
            response = self._http.request(method, path, **request)
        except httpx.TransportError:
            response = None
        refused = response is None or response.status_code == 503
        with self._lock:
            self.counts.update(["refused", f"refused {kind}"] if refused else ["answered", kind])
        if response is None or refused:
            time.sleep(0.1)
        elif response.status_code not in statuses:
            self.faults.append(f"{kind} gave {response.status_code}: {response.text[:200]}")
        else:
            return response.json()
        return None

    def _expect(self, what: str, found: object, expected: object) -> None:
        if found != expected:
            self.faults.append(f"{what} gave {found}, and not {expected}")


@cache
def _pictures() -> list[Pictures]:
    """Of rendered eyes that match their own probes beyond doubt."""
    found, eye = list[Pictures](), 0
    while len(found) < _ANCHORS + _CLIENTS * _EYES_EACH:
        shots = (
            replace(Shot(seed=2 * eye + each), width=320, height=240, radius=80, openness=1.1) for each in range(2)
        )
        first, second = (Image.fromarray(render_eye(eye, shot).pixels) for shot in shots)
        probes = [_file(second, 1, "JPEG"), _file(second, 2, "PNG"), _file(second.convert("RGB"), 8, "JPEG")]
        if all((irisdex.compare(_file(first, 1, "JPEG"), probe).score or 0) > _SURE_SCORE for probe in probes):
            found.append(Pictures(_file(first, 1, "JPEG"), probes))
        eye += 1
    return found


def _file(image: Image.Image, zoom: int, kind: str) -> bytes:
    image.resize((zoom * image.width, zoom * image.height)).save(file := io.BytesIO(), kind, quality=90)
    return file.getvalue()
