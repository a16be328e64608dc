"""Iris identification: enrol people, and recognise them 1:1 and 1:N."""

from irisdex.core.errors import (
    ConflictingEye,
    DuplicateEye,
    GalleryNotFound,
    InvalidArgument,
    InvalidImage,
    IrisdexError,
    RecipeMismatch,
    SubjectNotFound,
    Unavailable,
    UnusableCapture,
)
from irisdex.core.results import Decision, Enrolment, Result
from irisdex.core.template import Template
from irisdex.library.captures import best_frame, iso_record, quality
from irisdex.library.deduplicating import dedupe
from irisdex.library.gallery import Gallery, open
from irisdex.library.stateless import compare, explain, extract, similarity

__all__ = [
    "ConflictingEye",
    "Decision",
    "DuplicateEye",
    "Enrolment",
    "Gallery",
    "GalleryNotFound",
    "InvalidArgument",
    "InvalidImage",
    "IrisdexError",
    "RecipeMismatch",
    "Result",
    "SubjectNotFound",
    "Template",
    "Unavailable",
    "UnusableCapture",
    "best_frame",
    "compare",
    "dedupe",
    "explain",
    "extract",
    "iso_record",
    "open",
    "quality",
    "similarity",
]
