from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from types import NoneType

from irisdex.client.administration import RestAdministration
from irisdex.client.connection import Connection
from irisdex.client.jobs import RestJobs, terms_fields
from irisdex.client.recipes import RestRecipes
from irisdex.client.reviews import RestReviews
from irisdex.core.backend import Applicant, Probe, outcome_of
from irisdex.core.calibration import Calibration, rate_or
from irisdex.core.capture import ImageFile
from irisdex.core.challenge import Challenge
from irisdex.core.errors import InvalidRecipe, IrisdexError, rebuild_error
from irisdex.core.limits import MAX_IMAGES_PER_REQUEST, MAX_REQUEST_BYTES
from irisdex.core.records import ErasureReceipt, GalleryInfo, Page, PolicyChange, SampleInfo, SubjectInfo
from irisdex.core.results import Enrolment, Refusal, Result
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.core.terms import Terms
from irisdex.parallel import in_parallel
from irisdex.recipes import DEFAULT_RECIPE, SHIPPED, find_recipe


class RestBackend:
    def __init__(self, url: str, api_key: str | None) -> None:
        self._connection = Connection(url, api_key)
        self._call = self._connection.call
        self.jobs = RestJobs(self._connection)
        self.recipes = RestRecipes(self._connection)
        self.reviews = RestReviews(self._connection)
        self.administration = RestAdministration(self._connection)

    def enroll(
        self, gallery: str, applicants: Iterable[Applicant | IrisdexError]
    ) -> Iterator[Enrolment | IrisdexError]:
        """One request after another, so that of two duplicates the first is kept, as in a folder."""
        for run in _runs(applicants):
            valid = [each for each in run if isinstance(each, Applicant)]
            alone = partial(self._enroll_one, gallery)
            outcomes = iter(self._enroll_rows(gallery, valid) if len(valid) > 1 else map(outcome_of(alone), valid))
            yield from (next(outcomes) if isinstance(each, Applicant) else each for each in run)

    def _enroll_one(self, gallery: str, applicant: Applicant) -> Enrolment:
        data, files = {"id": applicant.subject, **_shared_fields(applicant)}, list(map(_part, applicant.images))
        return self._call(Enrolment, "POST", "galleries", gallery, "subjects", data=data, files=files)

    def _enroll_rows(self, gallery: str, rows: Sequence[Applicant]) -> list[Enrolment | IrisdexError]:
        images = [row.images[0] for row in rows]
        data = {
            "id": [row.subject for row in rows],
            "eye": [each.side.value for each in images],
            **_shared_fields(rows[0]),
        }
        files = [("image", _part(each)[1]) for each in images]
        outcomes = self._call(
            list[Enrolment | Refusal], "POST", "galleries", gallery, "enrolments", data=data, files=files
        )
        return [
            rebuild_error(each.code, each.detail, asdict(each)) if isinstance(each, Refusal) else each
            for each in outcomes
        ]

    def identify(
        self,
        gallery: str,
        probes: Iterable[Probe | IrisdexError],
        fpir: float | None,
        exact: bool,
        challenge: str | None = None,
    ) -> Iterator[Result | IrisdexError]:
        data = {"fpir": rate_or(None, "fpir", fpir), "exact": exact, "challenge": challenge}

        def send(probe: Probe) -> Result:
            return self._call(
                Result, "POST", "galleries", gallery, "identify", data=data, files=list(map(_part, probe))
            )

        return in_parallel(outcome_of(send), probes)

    def verify(
        self, gallery: str, subject: str, probe: Probe, fmr: float | None, challenge: str | None = None
    ) -> Result:
        data, files = (
            {"fmr": rate_or(None, "fmr", fmr), "challenge": challenge},
            list(map(_part, probe)),
        )
        return self._call(Result, "POST", "galleries", gallery, "subjects", subject, "verify", data=data, files=files)

    def challenge(self, gallery: str) -> Challenge:
        return self._call(Challenge, "POST", "galleries", gallery, "challenges")

    def erase(self, gallery: str, subject: str) -> ErasureReceipt:
        return self._call(ErasureReceipt, "DELETE", "galleries", gallery, "subjects", subject)

    def purge(self) -> int:
        return self._call(dict[str, int], "POST", "purge")["erased"]

    def subject(self, gallery: str, subject: str) -> SubjectInfo:
        return self._call(SubjectInfo, "GET", "galleries", gallery, "subjects", subject)

    def set_terms(self, gallery: str, subject: str, terms: Terms) -> SubjectInfo:
        return self._call(SubjectInfo, "PATCH", "galleries", gallery, "subjects", subject, json=terms_fields(terms))

    def subjects(self, gallery: str, after: int, limit: int, left_behind: bool = False) -> Page[SubjectInfo]:
        params = {"after": after, "limit": limit, "left_behind": left_behind}
        return self._call(Page[SubjectInfo], "GET", "galleries", gallery, "subjects", params=params)

    def samples(self, gallery: str, subject: str, after: int, limit: int) -> Page[SampleInfo]:
        params = {"after": after, "limit": limit}
        return self._call(Page[SampleInfo], "GET", "galleries", gallery, "subjects", subject, "samples", params=params)

    def gallery(self, name: str) -> GalleryInfo:
        return self._call(GalleryInfo, "GET", "galleries", name)

    def galleries(self, after: int, limit: int) -> Page[GalleryInfo]:
        return self._call(Page[GalleryInfo], "GET", "galleries", params={"after": after, "limit": limit})

    def create_gallery(self, name: str, recipe: str, policy: PolicyChange) -> GalleryInfo:
        """A folder is on this machine, so the gallery starts with the default recipe and is moved."""
        if recipe in SHIPPED:
            return self._call(GalleryInfo, "POST", "galleries", json={"name": name, "recipe": recipe, **asdict(policy)})
        own, first = find_recipe(recipe), self.create_gallery(name, DEFAULT_RECIPE, policy)
        with ExitStack() as on_failure:
            on_failure.callback(self.delete_gallery, name, force=False)
            if self.recipes.add(name, own).id != first.recipe:
                *_, job = self.jobs.wait(self.recipes.promote(name, own.id, force=True).id)
                if not (job.rollout and job.rollout.promoted):
                    raise InvalidRecipe(
                        f"{recipe}: the server did not take it up ({job.rollout and job.rollout.reason})"
                    )
                self.recipes.retire(name, first.recipe)
            on_failure.pop_all()
        return self.gallery(name)

    def set_policy(self, name: str, policy: PolicyChange) -> GalleryInfo:
        return self._call(GalleryInfo, "PATCH", "galleries", name, json=asdict(policy))

    def set_calibration(self, name: str, recipe: str, calibration: Calibration) -> GalleryInfo:
        body = {"recipe": recipe, "calibration": asdict(calibration)}
        return self._call(GalleryInfo, "PUT", "galleries", name, "calibration", json=body)

    def reset_calibration(self, name: str) -> GalleryInfo:
        return self._call(GalleryInfo, "DELETE", "galleries", name, "calibration")

    def rekey(self, name: str) -> GalleryInfo:
        return self._call(GalleryInfo, "POST", "galleries", name, "protection")

    def delete_gallery(self, name: str, force: bool) -> None:
        self._call(NoneType, "DELETE", "galleries", name, params={"force": force})

    def close(self) -> None:
        self._connection.close()


def _runs(applicants: Iterable[Applicant | IrisdexError]) -> Iterator[list[Applicant | IrisdexError]]:
    """Those that one request can carry: each has one image, and they share the other fields."""
    run: list[Applicant | IrisdexError] = []
    shared, size = None, 0
    for each in applicants:
        if isinstance(each, Applicant):
            own = _shared_fields(each) if len(each.images) == 1 else None
            if size and (own is None or own != shared):
                yield run
                run, size = [], 0
            shared, size = own, size + 1 + sum(len(file.data) for file in each.images)
        run.append(each)
        if len(run) == MAX_IMAGES_PER_REQUEST or size > MAX_REQUEST_BYTES // 2:
            yield run
            run, size = [], 0
    yield run


def _shared_fields(applicant: Applicant) -> dict[str, str | bool | None]:
    return {"allow_duplicate": applicant.allow_duplicate, **terms_fields(applicant.terms)}


def _part(capture: ImageFile | Template) -> tuple[str, tuple[str, bytes, str]]:
    file = ImageFile("template", capture.to_bytes()) if isinstance(capture, Template) else capture
    name = file.name[-255:].encode(errors="replace").decode() or "image"
    return "image" if file.side is Side.UNKNOWN else file.side.value, (name, file.data, "application/octet-stream")
