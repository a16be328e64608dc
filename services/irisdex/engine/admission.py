"""Whether an applicant, who is nobody's duplicate, may be written; and the writing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from irisdex.core.backend import Applicant
from irisdex.core.errors import ConsentRequired, InvalidArgument, NewEyeForbidden, TooLarge
from irisdex.core.limits import MAX_CLASSIFIED_SAMPLES, MAX_SAMPLES_PER_SUBJECT
from irisdex.core.records import GalleryRecord, Policy
from irisdex.core.results import Decision, Enrolment
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.core.terms import Terms
from irisdex.engine.own_eyes import check_own_eyes
from irisdex.matching.similarity import similarity
from irisdex.store.subjects import Sample, Subject
from irisdex.store.writer import SubjectWriter


@dataclass(frozen=True, slots=True)
class NewEye:
    side: Side
    templates: Mapping[str, Template | None]
    """By recipe. That of the active one is never missing."""
    image: bytes = field(repr=False)
    """What is stored of it."""


def templates_of(eyes: Sequence[NewEye], view: GalleryRecord) -> list[Template]:
    return [template for eye in eyes if (template := eye.templates[view.recipe])]


def admit(writer: SubjectWriter, applicant: Applicant, eyes: Sequence[NewEye], blobs: Sequence[str]) -> Enrolment:
    """Every check comes before the first write."""
    name, gallery = applicant.subject, writer.gallery
    subject = found.unmerged(name) if (found := writer.find(name)) else None
    _check_terms(gallery.policy, subject, applicant.terms)
    own = [(view, writer.samples(subject.key, view) if subject else []) for view in gallery.views]
    (_, known), *behind = own
    if subject and not applicant.allow_new_eye:
        _check_same_eyes(eyes, own)
    fresh, superseded = [], set()
    for eye, template, blob in zip(eyes, templates_of(eyes, gallery), blobs, strict=True):
        sample = Sample(eye.side, writer.image_hash(name, eye.image), template)
        check_own_eyes(name, sample, known, gallery.calibration)
        for view, left in behind:
            superseded |= _superseded(name, eye, view, left)
        if all(sample.image_hash != other.image_hash for _, samples in own for other in samples):
            known.append(sample)
            fresh.append((sample, blob, eye.templates.get(gallery.incoming or "")))
    if len(known) > MAX_SAMPLES_PER_SUBJECT:
        raise InvalidArgument(f"{name!r} would be past the limit of {MAX_SAMPLES_PER_SUBJECT} samples for a subject")
    check_room(gallery, len(writer.adopted) + len(fresh))
    key = subject.key if subject else writer.add_subject(name)
    writer.set_terms(key, applicant.terms)
    for added in fresh:
        writer.add_sample(key, *added)
    if fresh and superseded:
        writer.supersede(key, superseded)
    return Enrolment(Decision.ENROLLED, name, len(fresh))


def check_room(gallery: GalleryRecord, more: int) -> None:
    if gallery.classifier != "none":
        check_classifiable(gallery, gallery.samples + more)


def check_classifiable(gallery: GalleryRecord, samples: int) -> None:
    if samples > MAX_CLASSIFIED_SAMPLES:
        raise TooLarge(
            f"gallery {gallery.name!r} would be past the limit of {MAX_CLASSIFIED_SAMPLES:,} samples for a recipe "
            "with a classifier; the default recipe has no such limit"
        )


def _check_terms(policy: Policy, subject: Subject | None, given: Terms) -> None:
    held = subject.terms if subject else Terms()
    if policy.require_consent and not (given.consent or held.consent):
        raise ConsentRequired("this gallery requires a record of consent for each subject")
    if policy.require_expiry and not (given.expires or held.expires):
        raise ConsentRequired("this gallery requires an expiry date for each subject")
    if subject and subject.expired and not given.expires:
        raise ConsentRequired("this subject has expired: give a new expiry date")


def _check_same_eyes(eyes: Sequence[NewEye], own: Sequence[tuple[GalleryRecord, Sequence[Sample]]]) -> None:
    """Adding one's own eye to somebody else's record would take it over, so each must pass as in a verification."""
    count = sum(len(samples) for _, samples in own)
    if not all(any(_matching(eye, view, samples, count) for view, samples in own) for eye in eyes):
        raise NewEyeForbidden(
            "the subject exists, and adding an eye that matches none of theirs needs the scope add_eye"
        )


def _superseded(name: str, eye: NewEye, view: GalleryRecord, left: Sequence[Sample]) -> set[bytes]:
    """The image hashes of the subject's samples in a remainder that show this eye."""
    if not (template := eye.templates[view.recipe]):
        return set()
    check_own_eyes(name, Sample(eye.side, b"", template), left, view.calibration)
    same_side = [sample for sample in left if sample.side is eye.side is not Side.UNKNOWN]
    return {sample.image_hash for sample in same_side + _matching(eye, view, left, len(left))}


def _matching(eye: NewEye, view: GalleryRecord, samples: Sequence[Sample], comparisons: int) -> list[Sample]:
    if not samples:
        return []
    scores = similarity(templates_of([eye], view), [sample.template for sample in samples])
    threshold = view.calibration.threshold(view.policy.fmr / comparisons)
    return [sample for sample, own in zip(samples, scores.T, strict=True) if (own > threshold).any()]
