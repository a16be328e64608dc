"""The `Backend` that does the work."""

from collections.abc import Callable, Iterable, Iterator

from irisdex.core.backend import Applicant, Probe
from irisdex.core.calibration import DEFAULT_FMR, DEFAULT_FPIR, check_rate
from irisdex.core.errors import InvalidArgument, IrisdexError
from irisdex.core.names import DEFAULT_GALLERY, gallery_name
from irisdex.core.recipe import Recipe
from irisdex.core.records import ErasureReceipt, GalleryInfo, GalleryRecord, Policy, SubjectInfo
from irisdex.core.results import Enrolment, Result
from irisdex.core.stages import Ingest, Matcher
from irisdex.engine import enrolment, searching
from irisdex.store.store import Store

_PAGE = 1000


class Engine:
    def __init__(
        self, store: Store, matcher: Matcher, ingest_for: Callable[[str], Ingest], find_recipe: Callable[[str], Recipe]
    ) -> None:
        """`ingest_for` takes a recipe's id, and `find_recipe` what a caller calls one."""
        self._store, self._matcher, self._ingest_for, self._find_recipe = store, matcher, ingest_for, find_recipe

    def enroll(
        self, gallery: str, applicants: Iterable[Applicant | IrisdexError]
    ) -> Iterator[Enrolment | IrisdexError]:
        record = self._record(gallery)
        return enrolment.enroll(self._store, self._matcher, self._ingest_for(record.recipe), record, applicants)

    def identify(
        self, gallery: str, probes: Iterable[Probe | IrisdexError], fpir: float | None, exact: bool
    ) -> Iterator[Result | IrisdexError]:
        record = self._record(gallery)
        rate = record.policy.fpir if fpir is None else check_rate("fpir", fpir)
        return searching.identify(
            self._store, self._matcher, self._ingest_for(record.recipe), record, probes, rate, exact
        )

    def verify(self, gallery: str, subject: str, probe: Probe, fmr: float | None) -> Result:
        record = self._record(gallery)
        rate = record.policy.fmr if fmr is None else check_rate("fmr", fmr)
        return searching.verify(
            self._store, self._matcher, self._ingest_for(record.recipe), record, subject, probe, rate
        )

    def erase(self, gallery: str, subject: str) -> ErasureReceipt:
        record = self._record(gallery)
        receipt = self._store.erase(record, subject)
        self._matcher.refresh(record.key)
        return receipt

    def subjects(self, gallery: str) -> Iterator[SubjectInfo]:
        record, after = self._record(gallery), 0
        while True:
            with self._store.reading(record) as subjects:
                page = subjects.page(after, _PAGE)
            if not page:
                return
            yield from page.values()
            after = max(page)

    def gallery(self, name: str) -> GalleryInfo:
        return self._record(name).info

    def galleries(self) -> list[GalleryInfo]:
        return [record.info for record in self._store.galleries()]

    def create_gallery(self, name: str, recipe: str, fmr: float | None, fpir: float | None) -> GalleryInfo:
        policy = Policy(**{"fmr": DEFAULT_FMR, "fpir": DEFAULT_FPIR} | _rates(fmr, fpir))
        return self._store.create_gallery(gallery_name(name), self._find_recipe(recipe), policy).info

    def set_policy(self, name: str, fmr: float | None, fpir: float | None) -> GalleryInfo:
        return self._store.set_policy(self._record(name), **_rates(fmr, fpir)).info

    def delete_gallery(self, name: str, force: bool) -> None:
        if name == DEFAULT_GALLERY:
            raise InvalidArgument("the default gallery cannot be deleted; erase its subjects instead")
        record = self._record(name)
        self._store.delete_gallery(record, force=force)
        self._matcher.refresh(record.key)

    def close(self) -> None:
        self._store.close()

    def _record(self, name: str) -> GalleryRecord:
        return self._store.gallery(gallery_name(name))


def _rates(fmr: float | None, fpir: float | None) -> dict[str, float]:
    return {name: check_rate(name, rate) for name, rate in (("fmr", fmr), ("fpir", fpir)) if rate is not None}
