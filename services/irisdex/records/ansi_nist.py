"""ANSI/NIST-ITL transactions in the traditional encoding, of which the Type-17 records are read."""

import re
from collections.abc import Iterator

from irisdex.records.fields import Malformed, Reader, Representation, raw_as_file, side

_LENGTH = re.compile(rb"\d{1,2}\.0*1:(\d{1,10})[\x1d\x1c]")
_FIELD = re.compile(rb"(?:^|\x1d)\d{1,2}\.(\d{1,9}):([^\x1d\x1c]*)")
_IMAGE = re.compile(rb"\x1d17\.0*999:")
_BINARY_TYPES = range(3, 9)
_IRIS = 17
_CONTENT, _EYE, _WIDTH, _HEIGHT, _COMPRESSION, _DEPTH = 3, 3, 6, 7, 11, 12
_LONGEST_TEXT = 2**16


def recognises(data: bytes) -> bool:
    return data.startswith(b"1.0") and bool(_LENGTH.match(data))


def read(data: memoryview) -> Iterator[Representation]:
    reader = Reader(data)
    content = _fields(_tagged_record(reader)).get(_CONTENT, b"")
    for kind in (_number(entry.partition(b"\x1f")[0]) for entry in content.split(b"\x1e")[1:]):
        if kind in _BINARY_TYPES:
            reader.take(int.from_bytes(reader.rest[:4]), "a record")
        elif (record := _tagged_record(reader)) and kind == _IRIS and (start := _IMAGE.search(record[:_LONGEST_TEXT])):
            yield _iris(_fields(record[: start.start()]), record[start.end() : -1])


def _iris(fields: dict[int, bytes], image: memoryview) -> Representation:
    eye = side(_number(fields.get(_EYE, b"0")))
    if fields.get(_COMPRESSION) != b"NONE":
        return Representation(eye, bytes(image))
    width, height, depth = (_number(fields.get(field, b"")) for field in (_WIDTH, _HEIGHT, _DEPTH))
    return Representation(eye, raw_as_file(image, width, height, *((8, 3) if depth == 24 else (depth, 1))))


def _tagged_record(reader: Reader) -> memoryview:
    if not (length := _LENGTH.match(reader.rest)):
        raise Malformed("is truncated, or has a record that does not start with its length")
    return reader.take(int(length[1]), "a record")


def _fields(record: memoryview) -> dict[int, bytes]:
    return {int(number): value for number, value in _FIELD.findall(bytes(record[:_LONGEST_TEXT]))}


def _number(text: bytes) -> int:
    if not (text.isdigit() and len(text) < 10):
        raise Malformed("has a field that should be a number, and is not")
    return int(text)
