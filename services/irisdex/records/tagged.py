"""Tag, length and value: a passport's data group 4, and the binary form of ISO/IEC 39794-6."""

from collections.abc import Iterator
from dataclasses import replace

from irisdex.records import iso19794
from irisdex.records.fields import FLIPPED, Malformed, Reader, Representation, side

_GROUP_4, _RECORD_39794 = 0x76, 0x66
_TEMPLATES, _TEMPLATE, _HEADER, _SUBTYPE = 0x7F61, 0x7F60, 0xA1, 0x82
_PLAIN_BLOCK, _NESTED_BLOCK = 0x5F2E, 0x7F2E
_REPRESENTATIONS, _SEQUENCE = 0xA1, 0x30
_EYE, _HORIZONTAL, _VERTICAL, _IMAGE = 0x80, 0x84, 0x85, 0x88
_MOST_VALUES = 64


def recognises(data: bytes) -> bool:
    """Either tag, then a length in its long form."""
    return len(data) > 1 and data[0] in (_GROUP_4, _RECORD_39794) and 0x81 <= data[1] <= 0x84


def read(data: memoryview) -> Iterator[Representation]:
    tag, value = _value(Reader(data))
    if tag == _RECORD_39794:
        yield from _record_39794(value)
        return
    for template in _within(value, _TEMPLATES, _TEMPLATE):
        stated = [side(code[0] & 3) for code in _within(template, _HEADER, _SUBTYPE) if code]
        found = [iso19794.read(block) for block in _within(template, _PLAIN_BLOCK) if iso19794.recognises(block)]
        found += map(_record_39794, _within(template, _NESTED_BLOCK, _HEADER, _RECORD_39794))
        for image in (image for record in found for image in record):
            yield replace(image, side=image.side.otherwise(stated[0])) if stated else image


def _record_39794(record: memoryview) -> Iterator[Representation]:
    for block in _within(record, _REPRESENTATIONS, _SEQUENCE):
        fields = dict(_values(block))
        eye, horizontal, vertical = (int.from_bytes(fields.get(tag, b"")[:4]) for tag in (_EYE, _HORIZONTAL, _VERTICAL))
        if _IMAGE in fields:
            yield Representation(side(eye), bytes(fields[_IMAGE]), horizontal != FLIPPED, vertical != FLIPPED)


def _within(data: memoryview, tag: int, *deeper: int) -> Iterator[memoryview]:
    for found, value in _values(data):
        if found == tag:
            yield from _within(value, *deeper) if deeper else [value]


def _values(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    reader = Reader(data)
    for _ in range(_MOST_VALUES):
        if not reader.rest:
            return
        yield _value(reader)
    raise Malformed(f"has more than {_MOST_VALUES} values in one place")


def _value(reader: Reader) -> tuple[int, memoryview]:
    tag = reader.take(1, "a tag")[0]
    if tag & 0x1F == 0x1F:
        tag = tag << 8 | reader.take(1, "a tag")[0]
    length = reader.take(1, "a length")[0]
    if length & 0x80:
        if not 0x81 <= length <= 0x84:
            raise Malformed("has a length that is indefinite or too long")
        length = int.from_bytes(reader.take(length & 7, "a length"))
    return tag, reader.take(length, "a value")
