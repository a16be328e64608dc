"""Every error that irisdex raises."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from irisdex.core.reasons import Reason


class IrisdexError(Exception):
    """`code` is stable, and the same through every interface. `status` is what it is over HTTP."""

    code: ClassVar[str] = "error"
    status: ClassVar[int] = 500
    ends_batch: ClassVar[bool] = False
    """It says nothing about one input, so a batch raises it and does not go on."""

    @property
    def details(self) -> dict[str, Any]:
        """The attributes that travel with the code and the message."""
        return {}


def rebuild_error(code: str, message: str, details: Mapping[str, Any]) -> IrisdexError:
    """The error that another process has raised."""
    kind = next((kind for kind in error_kinds() if kind.code == code), IrisdexError)
    if kind is UnusableCapture:
        return UnusableCapture(*map(Reason, details["reasons"]))
    return DuplicateEye(details.get("subject")) if kind is DuplicateEye else kind(message)


def error_kinds(base: type[IrisdexError] = IrisdexError) -> Iterator[type[IrisdexError]]:
    for kind in base.__subclasses__():
        yield kind
        yield from error_kinds(kind)


class InvalidArgument(IrisdexError, ValueError):
    code, status = "invalid_argument", 422


class InvalidImage(IrisdexError):
    """The input is missing, empty, damaged or no image."""

    code, status = "invalid_image", 422


class ImageTooLarge(InvalidImage):
    code, status = "image_too_large", 413


class InvalidManifest(IrisdexError):
    code, status = "invalid_manifest", 422


class InvalidArchive(IrisdexError):
    code, status = "invalid_archive", 422


class InvalidBackup(IrisdexError):
    code, status = "invalid_backup", 422


class TooLarge(IrisdexError):
    """A request or a job is past a limit."""

    code, status = "too_large", 413


class UnusableCapture(IrisdexError):
    """The image shows no iris that can be matched. Only `extract` raises this; elsewhere it is the `retake` result."""

    code, status = "unusable_capture", 422

    def __init__(self, *reasons: Reason) -> None:
        super().__init__(*reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        return "; ".join(reason.advice for reason in self.reasons)

    @property
    def details(self) -> dict[str, Any]:
        return {"reasons": list(self.reasons)}


class InvalidRecipe(IrisdexError):
    """The recipe is unknown, or its folder is damaged."""

    code, status = "invalid_recipe", 422


class RecipeNotFound(IrisdexError):
    code, status = "recipe_not_found", 404


class RecipeInUse(IrisdexError):
    code, status = "recipe_in_use", 409


class RolloutRunning(IrisdexError):
    """A gallery retrains, compares or promotes one recipe at a time."""

    code, status = "rollout_running", 409


class TrainingFailed(IrisdexError):
    """There were too few people, the labels cannot be right, the run diverged, or its result is worse."""

    code, status = "training_failed", 422


class RecipeMismatch(IrisdexError):
    code, status = "recipe_mismatch", 422


class SubjectNotFound(IrisdexError):
    code, status = "subject_not_found", 404


class GalleryNotFound(IrisdexError):
    code, status = "gallery_not_found", 404


class JobNotFound(IrisdexError):
    code, status = "job_not_found", 404


class KeyNotFound(IrisdexError):
    code, status = "key_not_found", 404


class ReviewNotFound(IrisdexError):
    code, status = "review_not_found", 404


class ReviewDecided(IrisdexError):
    code, status = "review_decided", 409


class SubjectMerged(IrisdexError):
    """An operator has given this subject's samples to another."""

    code, status = "subject_merged", 409


class GalleryExists(IrisdexError):
    code, status = "gallery_exists", 409


class GalleryNotEmpty(IrisdexError):
    code, status = "gallery_not_empty", 409


class DuplicateEye(IrisdexError):
    """The eye is already enrolled under another id. That is `subject`, for callers who may know it."""

    code, status = "duplicate_eye", 409

    def __init__(self, subject: str | None) -> None:
        super().__init__(subject)
        self.subject = subject

    def __str__(self) -> str:
        return "this eye is already enrolled " + (f"as {self.subject!r}" if self.subject else "under another id")

    @property
    def details(self) -> dict[str, Any]:
        return {"subject": self.subject} if self.subject else {}


class ConflictingEye(IrisdexError):
    """The eye contradicts the subject's own samples."""

    code, status = "conflicting_eye", 409


class NewEyeForbidden(IrisdexError):
    """The key may not give an existing subject an eye that matches none of their samples."""

    code, status = "new_eye_forbidden", 403


class ConsentRequired(IrisdexError):
    """The gallery requires consent or an expiry date that the subject lacks."""

    code, status = "consent_required", 422


class InvalidChallenge(IrisdexError):
    """The liveness challenge has expired or has been used."""

    code, status = "invalid_challenge", 422


class IdempotencyConflict(IrisdexError):
    code, status = "idempotency_conflict", 422


class Unauthenticated(IrisdexError):
    code, status, ends_batch = "unauthenticated", 401, True


class Forbidden(IrisdexError):
    code, status, ends_batch = "forbidden", 403, True


class RateLimited(IrisdexError):
    code, status, ends_batch = "rate_limited", 429, True


class TooManyFailures(IrisdexError):
    """Verification of this subject is locked for a while."""

    code, status = "too_many_failures", 429


class Unavailable(IrisdexError):
    """A service is down, overloaded or too slow. Try again."""

    code, status, ends_batch = "unavailable", 503, True


class StoreError(IrisdexError):
    """The store cannot be opened, read or written."""

    code, status, ends_batch = "store_error", 503, True


class MasterKeyError(StoreError):
    """The store's master key is missing or wrong."""

    code = "master_key"


class MissingExtra(IrisdexError):
    """The feature needs an optional part of the install."""

    code, status, ends_batch = "missing_extra", 503, True

    @classmethod
    def named(cls, extra: str) -> "MissingExtra":
        return cls(f"this needs the {extra!r} extra: in the irisdex checkout, run pip install '.[{extra}]'")


class MissingDownload(IrisdexError):
    """The recipe needs published weights that are not at hand."""

    code, status, ends_batch = "missing_download", 503, True
