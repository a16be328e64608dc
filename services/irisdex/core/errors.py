"""Every error that irisdex raises. `code` is stable, and the same through every interface."""

from typing import ClassVar

from irisdex.core.reasons import Reason


class IrisdexError(Exception):
    code: ClassVar[str] = "error"


class InvalidArgument(IrisdexError, ValueError):
    code = "invalid_argument"


class InvalidImage(IrisdexError):
    """The input is missing, empty, damaged or no image."""

    code = "invalid_image"


class ImageTooLarge(InvalidImage):
    code = "image_too_large"


class InvalidManifest(IrisdexError):
    code = "invalid_manifest"


class UnusableCapture(IrisdexError):
    """The image shows no iris that can be matched. Only `extract` raises this; elsewhere it is the `retake` result."""

    code = "unusable_capture"

    def __init__(self, *reasons: Reason) -> None:
        super().__init__(*reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        return "; ".join(reason.advice for reason in self.reasons)


class InvalidRecipe(IrisdexError):
    """The recipe is unknown, or its folder is damaged."""

    code = "invalid_recipe"


class RecipeMismatch(IrisdexError):
    code = "recipe_mismatch"


class SubjectNotFound(IrisdexError):
    code = "subject_not_found"


class GalleryNotFound(IrisdexError):
    code = "gallery_not_found"


class GalleryExists(IrisdexError):
    code = "gallery_exists"


class GalleryNotEmpty(IrisdexError):
    code = "gallery_not_empty"


class DuplicateEye(IrisdexError):
    """The eye is already enrolled under another id, which is `subject`."""

    code = "duplicate_eye"

    def __init__(self, subject: str) -> None:
        super().__init__(subject)
        self.subject = subject

    def __str__(self) -> str:
        return f"this eye is already enrolled as {self.subject!r}"


class ConflictingEye(IrisdexError):
    """The eye contradicts the subject's own samples."""

    code = "conflicting_eye"


class MasterKeyError(IrisdexError):
    """The store's master key is missing or wrong."""

    code = "master_key"


class StoreError(IrisdexError):
    """The store cannot be opened, read or written."""

    code = "store_error"


class MissingExtra(IrisdexError):
    """The feature needs an optional part of the install."""

    code = "missing_extra"

    def __init__(self, extra: str) -> None:
        super().__init__(extra)
        self.extra = extra

    def __str__(self) -> str:
        return f"this needs the {self.extra!r} extra: in the irisdex checkout, run pip install '.[{self.extra}]'"
