"""Iris images inside the records of identity systems and passports."""

from itertools import islice

from irisdex.core.capture import ImageFile
from irisdex.core.errors import ImageTooLarge, InvalidImage
from irisdex.core.limits import MAX_RECORD_IMAGES
from irisdex.records import ansi_nist, cbeff, iso19794, tagged
from irisdex.records.fields import Malformed, Representation

__all__ = ["Representation", "representations"]

_KINDS = (
    ("ISO/IEC 19794-6 record", iso19794.recognises, iso19794.read),
    ("CBEFF file", cbeff.recognises, cbeff.read),
    ("passport data group or ISO/IEC 39794-6 record", tagged.recognises, tagged.read),
    ("ANSI/NIST-ITL file", ansi_nist.recognises, ansi_nist.read),
)


def representations(file: ImageFile) -> list[Representation] | None:
    """The iris images that a record holds; nothing if the file is no record."""
    for kind, recognises, read in _KINDS:
        if recognises(file.data):
            try:
                found = list(islice(read(memoryview(file.data)), MAX_RECORD_IMAGES + 1))
            except Malformed as fault:
                raise InvalidImage(f"{file.name}: the {kind} {fault}") from None
            if len(found) > MAX_RECORD_IMAGES:
                raise ImageTooLarge(f"{file.name}: the {kind} is past the limit of {MAX_RECORD_IMAGES} images")
            if not found:
                raise InvalidImage(f"{file.name}: the {kind} holds no iris image that can be read")
            return found
    return None
