"""A gallery, as callers hold it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import date, datetime
from typing import TYPE_CHECKING, Self

from irisdex.core.backend import Applicant, Backend, Probe, only, outcome_of
from irisdex.core.challenge import Challenge
from irisdex.core.duplicates import DEFAULT_FALSE_PAIRS, Duplicates
from irisdex.core.errors import Forbidden, GalleryExists, InvalidArgument, IrisdexError, JobNotFound
from irisdex.core.jobs import JobState
from irisdex.core.limits import MAX_PAGE
from irisdex.core.names import DEFAULT_GALLERY, gallery_name, subject_id
from irisdex.core.records import ErasureReceipt, GalleryInfo, PolicyChange, SampleInfo, SubjectInfo, every_item
from irisdex.core.results import Enrolment, Result
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.core.terms import Terms
from irisdex.ingest.sources import ImageSource, read_capture, read_image, read_sided, sided
from irisdex.library.recipes import GalleryRecipes, Watch, last_state
from irisdex.library.reviews import GalleryReviews
from irisdex.library.stateless import RecipeName
from irisdex.parallel import Progress
from irisdex.recipes import DEFAULT_RECIPE, SHIPPED, find_recipe
from irisdex.wiring.location import open_backend
from irisdex.wiring.stages import local_ingest

if TYPE_CHECKING:
    from irisdex.evaluation.camera import CameraReport

Expiry = datetime | date | str
Shown = ImageSource | Template
Row = tuple[str, ImageSource] | tuple[str, ImageSource, str]
"""A subject, an image and, optionally, "left", "right" or "unknown"."""


class Gallery:
    """Subjects that are searched together. Get one from `irisdex.open`. Threads may share it."""

    def __init__(self, backend: Backend, name: str) -> None:
        self._backend = backend
        self.name = name
        self.recipes = GalleryRecipes(backend, name)
        self.reviews = GalleryReviews(backend, name)

    def enroll(
        self,
        subject: str,
        *images: ImageSource,
        left: ImageSource | None = None,
        right: ImageSource | None = None,
        allow_duplicate: bool = False,
        consent: str | None = None,
        expires: Expiry | None = None,
        trainable: bool | None = None,
    ) -> Enrolment:
        """Add a subject, or more samples of one. All the images are stored, or none: one unusable image gives `retake`.

        Raises DuplicateEye for an eye that is enrolled under another id, unless that is allowed, and ConflictingEye for
        one that contradicts the subject's own samples.
        """
        files = read_sided(images, left, right)
        return only(
            self._backend.enroll(
                self.name,
                [Applicant(subject_id(subject), files, allow_duplicate, Terms.checked(consent, expires, trainable))],
            )
        )

    def enroll_many(
        self,
        rows: Iterable[Row | IrisdexError],
        *,
        allow_duplicate: bool = False,
        consent: str | None = None,
        expires: Expiry | None = None,
        trainable: bool | None = None,
    ) -> list[Enrolment | IrisdexError]:
        """Enrol on every core. Gives one outcome for each row, in order; a row's error is its outcome."""
        return list(
            self.iter_enroll(
                rows, allow_duplicate=allow_duplicate, consent=consent, expires=expires, trainable=trainable
            )
        )

    def iter_enroll(
        self,
        rows: Iterable[Row | IrisdexError],
        *,
        allow_duplicate: bool = False,
        consent: str | None = None,
        expires: Expiry | None = None,
        trainable: bool | None = None,
    ) -> Iterator[Enrolment | IrisdexError]:
        """`enroll_many`, for a long list: the work is done only as the outcomes are read."""
        terms = Terms.checked(consent, expires, trainable)

        def applicant(row: Row) -> Applicant:
            side = Side.named(row[2]) if len(row) == 3 else Side.UNKNOWN
            return Applicant(subject_id(row[0]), [read_image(row[1], side)], allow_duplicate, terms)

        return self._backend.enroll(self.name, map(outcome_of(applicant), rows))

    def identify(
        self,
        *images: Shown,
        left: Shown | None = None,
        right: Shown | None = None,
        fpir: float | None = None,
        exact: bool = False,
        challenge: Challenge | str | None = None,
    ) -> Result:
        """Who one person is. A share `fpir` of strangers is taken for somebody; `exact` turns the shortlist off."""
        return only(self._backend.identify(self.name, [_probe(images, left, right)], fpir, exact, _id(challenge)))

    def identify_many(
        self, images: Iterable[Shown | IrisdexError], *, fpir: float | None = None, exact: bool = False
    ) -> Iterator[Result | IrisdexError]:
        """Identify on every core: one outcome for each image, in order. Errors are yielded."""

        def probe(image: Shown) -> Probe:
            return [read_capture(image)]

        return self._backend.identify(self.name, map(outcome_of(probe), images), fpir, exact)

    def verify(
        self,
        subject: str,
        *images: Shown,
        left: Shown | None = None,
        right: Shown | None = None,
        fmr: float | None = None,
        challenge: Challenge | str | None = None,
    ) -> Result:
        """Whether one person is `subject`. A share `fmr` of strangers passes. Raises SubjectNotFound."""
        return self._backend.verify(self.name, subject_id(subject), _probe(images, left, right), fmr, _id(challenge))

    def challenge(self) -> Challenge:
        """Flashes to show while the eye is filmed. Pass it with the video to `identify` or `verify`, once and soon."""
        return self._backend.challenge(self.name)

    def erase(self, subject: str) -> ErasureReceipt:
        """Remove the subject's id, images and templates. Raises SubjectNotFound."""
        return self._backend.erase(self.name, subject_id(subject))

    def subjects(self, *, left_behind: bool = False) -> Iterator[SubjectInfo]:
        """In order of enrolment. With `left_behind`, only those who are searched under an earlier recipe."""
        return every_item(lambda after: self._backend.subjects(self.name, after, MAX_PAGE, left_behind))

    def subject(self, subject: str) -> SubjectInfo:
        return self._backend.subject(self.name, subject_id(subject))

    def samples(self, subject: str) -> list[SampleInfo]:
        return list(every_item(lambda after: self._backend.samples(self.name, subject_id(subject), after, MAX_PAGE)))

    def update(
        self, subject: str, *, consent: str | None = None, expires: Expiry | None = None, trainable: bool | None = None
    ) -> SubjectInfo:
        """Record a new consent or expiry date, or exclude them from training. What is left out stays as it is."""
        return self._backend.set_terms(self.name, subject_id(subject), Terms.checked(consent, expires, trainable))

    def calibrate(
        self,
        manifest: str | os.PathLike[str],
        *,
        apply: bool = True,
        progress: Progress = lambda items, _: items,
    ) -> "CameraReport":
        """Set the gallery's thresholds from labelled images of its camera. The images stay on this machine.

        People who trained its recipe are left out: strangers score higher than they do.
        """
        from irisdex.evaluation import camera, sample  # They load the compiler.

        entries, wanted = sample.whole_manifest(manifest), self.info().recipe
        shipped = (recipe for recipe in map(find_recipe, SHIPPED) if recipe.id == wanted)
        loaded = next(shipped, None) or self._backend.recipes.export(self.name, wanted)
        trained, ingest = set(loaded.subjects), local_ingest(loaded)
        entries = [entry for entry in entries if entry.subject not in trained]
        report = camera.calibrate_camera(sample.labelled_templates(entries, ingest, progress)[0], loaded.calibration)
        if apply:
            self._backend.set_calibration(self.name, loaded.id, report.calibration)
        return report

    def dedupe(self, *, false_pairs: float = DEFAULT_FALSE_PAIRS, watch: Watch = last_state) -> Duplicates:
        """The pairs of subjects who share an eye, of which at most about `false_pairs` are wrong. It changes nothing.

        If one is under way already, as after an interruption, that one is finished instead.
        """
        from irisdex.deduplication.results import from_results  # Slow to import.

        jobs = self._backend.jobs
        earlier = every_item(lambda after: jobs.jobs(self.name, after, MAX_PAGE))
        running = [job for job in earlier if job.false_pairs == false_pairs and job.state in ("queued", "running")]
        job = watch(jobs.wait((running[0] if running else jobs.dedupe(self.name, false_pairs)).id))
        if job.state is not JobState.DONE:
            raise JobNotFound(f"job {job.id} has been cancelled")
        return from_results(jobs.results(job.id))

    def rekey(self) -> GalleryInfo:
        """Put the gallery's codes under a new protection key, or under their first. No score changes."""
        return self._backend.rekey(self.name)

    def reset_calibration(self) -> GalleryInfo:
        """Go back to the thresholds of the gallery's recipe."""
        return self._backend.reset_calibration(self.name)

    def info(self) -> GalleryInfo:
        return self._backend.gallery(self.name)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(
    store: str | os.PathLike[str],
    gallery: str = DEFAULT_GALLERY,
    *,
    api_key: str | None = None,
    create: bool = False,
    recipe: RecipeName = DEFAULT_RECIPE,
) -> Gallery:
    """`store` is a folder, or the URL of a server, whose `api_key` may also be in IRISDEX_API_KEY.

    A new or empty folder becomes a store with a `default` gallery. With `create`, a missing gallery is added, and
    has that `recipe`.
    """
    gallery_name(gallery)
    backend = open_backend(store, api_key)
    with ExitStack() as on_failure:
        on_failure.callback(backend.close)
        if recipe != DEFAULT_RECIPE and (gallery == DEFAULT_GALLERY or not create):
            raise InvalidArgument("a recipe is chosen when a gallery is made: give `create=True`, and a gallery's name")
        if create:
            with suppress(GalleryExists):
                backend.create_gallery(gallery, os.fspath(recipe), PolicyChange())
        with suppress(Forbidden):  # A key may be allowed to search a gallery, and not to look at it.
            backend.gallery(gallery)
        on_failure.pop_all()
    return Gallery(backend, gallery)


def _probe(images: Iterable[Shown], left: Shown | None, right: Shown | None) -> Probe:
    """Cameras and operators swap sides, so every eye is compared with both. A side only shows that they did."""
    return [read_capture(image, side) for side, image in sided(images, left, right)]


def _id(challenge: Challenge | str | None) -> str | None:
    return challenge.id if isinstance(challenge, Challenge) else challenge
