"""Whether an applicant, who is nobody's duplicate, may be written; and the writing."""

from collections.abc import Sequence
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
    template: Template
    image: bytes = field(repr=False)
    """What is stored of it."""


def admit(writer: SubjectWriter, applicant: Applicant, eyes: Sequence[NewEye], blobs: Sequence[str]) -> Enrolment:
    """Every check comes before the first write."""
    name, gallery = applicant.subject, writer.gallery
    subject = writer.find(name)
    _check_terms(gallery.policy, subject, applicant.terms)
    known = writer.samples(subject.key) if subject else []
    if known and not applicant.allow_new_eye:
        _check_same_eyes(gallery, [eye.template for eye in eyes], known)
    fresh = []
    for eye, blob in zip(eyes, blobs, strict=True):
        sample = Sample(eye.side, writer.image_hash(name, eye.image), eye.template)
        check_own_eyes(name, sample, known, gallery.calibration)
        if all(sample.image_hash != other.image_hash for other in known):
            known.append(sample)
            fresh.append((sample, blob))
    if len(known) > MAX_SAMPLES_PER_SUBJECT:
        raise InvalidArgument(f"{name!r} would be past the limit of {MAX_SAMPLES_PER_SUBJECT} samples for a subject")
    check_room(gallery, len(writer.adopted) + len(fresh))
    key = subject.key if subject else writer.add_subject(name)
    writer.set_terms(key, applicant.terms)
    for sample, blob in fresh:
        writer.add_sample(key, sample, blob)
    return Enrolment(Decision.ENROLLED, name, len(fresh))


def check_room(gallery: GalleryRecord, more: int) -> None:
    if gallery.classifier != "none" and gallery.samples + more > MAX_CLASSIFIED_SAMPLES:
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


def _check_same_eyes(gallery: GalleryRecord, templates: Sequence[Template], known: Sequence[Sample]) -> None:
    """Adding one's own eye to somebody else's record would take it over, so each must pass as in a verification."""
    threshold = gallery.calibration.threshold(gallery.policy.fmr / len(known))
    if (similarity(templates, [sample.template for sample in known]).max(1) <= threshold).any():
        raise NewEyeForbidden(
            "the subject exists, and adding an eye that matches none of theirs needs the scope add_eye"
        )
