"""CBEFF in XML, as MOSIP writes it: biometric records in base 64, of which the irises are read."""

import base64
import re
from collections.abc import Iterator
from dataclasses import replace
from xml.parsers import expat

from irisdex.core.sides import Side
from irisdex.records import iso19794, tagged
from irisdex.records.fields import Malformed, Representation

_START = re.compile(rb"(\xef\xbb\xbf)?\s{0,200}<|\xff\xfe<\0|\xfe\xff\0<")
_MOST_ELEMENTS = _MOST_ATTRIBUTES = 50_000


def recognises(data: bytes) -> bool:
    return bool(_START.match(data)) and b"BIR" in data[:4096].replace(b"\0", b"")


def read(data: memoryview) -> Iterator[Representation]:
    for subtype, text in _blocks(data):
        try:
            block = base64.b64decode(text.replace("-", "+").replace("_", "/") + "==")
        except ValueError:
            raise Malformed("has a BDB that is not base 64") from None
        stated = {"left": Side.LEFT, "right": Side.RIGHT}.get(subtype.strip().lower(), Side.UNKNOWN)
        if iso19794.recognises(block) or tagged.recognises(block):
            for image in (iso19794.read if iso19794.recognises(block) else tagged.read)(memoryview(block)):
                yield replace(image, side=image.side.otherwise(stated))


def _blocks(data: memoryview) -> list[tuple[str, str]]:
    """Each BDB, after the subtype that precedes it."""
    if bytes(data).count(b"=") > _MOST_ATTRIBUTES:  # The parser would gather them all before any handler ran.
        raise Malformed(f"is past the limit of {_MOST_ATTRIBUTES:,} attributes")
    blocks: list[tuple[str, str]] = []
    text: list[str] = []
    subtype, elements = "", 0

    def start(name: str, _: object) -> None:
        nonlocal subtype, elements
        if (elements := elements + 1) > _MOST_ELEMENTS:
            raise Malformed(f"is past the limit of {_MOST_ELEMENTS:,} elements")
        subtype = "" if name.rpartition(":")[2] == "BIR" else subtype
        text.clear()

    def end(name: str) -> None:
        nonlocal subtype
        if (local := name.rpartition(":")[2]) == "Subtype":
            subtype = "".join(text)
        elif local == "BDB":
            blocks.append((subtype, "".join(text)))
        text.clear()

    def doctype(*_: object) -> None:
        raise Malformed("has a DOCTYPE, which may define XML entities and is never read")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text.append, doctype
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # The last two are for its declared encoding.
        raise Malformed(f"is not valid XML ({error})") from None
    return blocks
