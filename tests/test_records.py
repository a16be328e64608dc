import base64
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irisdex
from eyes import blink, encoded, jpeg, pixels, save
from irisdex.core.capture import ImageFile
from irisdex.ingest.decoding import decode
from irisdex.records import representations

RIGHT, LEFT = 1, 2
TINY = pixels(0)[:6, :8]


def record_2011(*images, encoding=14, properties=5, size=(0, 0), depth=8):
    body = b""
    for eye, data in images:
        header = bytes(14) + b"\1" + bytes(5) + struct.pack(">HBBBBHHB", 1, eye, 1, encoding, properties, *size, depth)
        body += struct.pack(">I", 57 + len(data)) + header + bytes(18) + struct.pack(">I", len(data)) + data
    return b"IIR\x00020\0" + struct.pack(">IHBB", 16 + len(body), len(images), 0, 0) + body


def record_2005(*images, encoding=6, size=(0, 0), polar=0):
    body = b"".join(struct.pack(">BH7xI", eye, 1, len(data)) + data for eye, data in images)
    header = struct.pack(">IHBHHHHHHBB16x", 45 + len(body), 0, len(images), 45, 0, 0, encoding, *size, 8, polar)
    return b"IIR\x00010\0" + header + body


def tagged(tag, *values):
    value = b"".join(values)
    return bytes.fromhex(tag) + b"\x83" + len(value).to_bytes(3) + value


def record_39794(*images):
    blocks = (tagged("30", tagged("80", bytes([eye])), tagged("88", data)) for eye, data in images)
    return tagged("66", tagged("a0", b"\x80\1\3"), tagged("a1", *blocks))


def passport(*images):
    """The sides are in the group's own headers only."""
    templates = (
        tagged("7f60", tagged("a1", tagged("82", bytes([eye]))), tagged("5f2e", record_2005((0, data))))
        for eye, data in images
    )
    return tagged("76", tagged("7f61", b"\2\1\2", *templates))


def new_passport(*images):
    return tagged("76", tagged("7f61", tagged("7f60", tagged("7f2e", tagged("a1", record_39794(*images))))))


def cbeff(*images, prologue=""):
    blocks = [("Left Thumb", b"FIR\0" + bytes(40))]
    blocks += [("Right" if eye == RIGHT else "Left", record_2011((0, data))) for eye, data in images]
    inner = "".join(
        f"<BIR><BDBInfo><Subtype>{subtype}</Subtype></BDBInfo><BDB>{base64.encodebytes(data).decode()}</BDB></BIR>"
        for subtype, data in blocks
    )
    return f'<?xml version="1.0"?>{prologue}\n<BIR xmlns="urn:example">{inner}</BIR>'.encode()


def type_17(*images):
    def sized(kind, fields):
        return b"%d.001:%09d\x1d" % (kind, len(fields) + 16 + len(str(kind))) + fields + b"\x1c"

    content = b"1.003:1\x1f9\x1e4\x1f0" + b"\x1e17\x1f1" * len(images)
    irises = (sized(17, b"17.003:%d\x1d17.011:PNG\x1d17.999:" % eye + data) for eye, data in images)
    return sized(1, content) + struct.pack(">I", 9) + b"17.00" + b"".join(irises)


WRITERS = [record_2011, record_2005, record_39794, passport, new_passport, cbeff, type_17]


def read(data):
    return representations(ImageFile("x", data))


@pytest.mark.parametrize("writer", WRITERS)
def test_each_eye_of_a_record_is_read_with_its_side(writer):
    record = writer((RIGHT, jpeg(0)), (LEFT, jpeg(1)))
    assert [(image.side, image.data) for image in read(record)] == [("right", jpeg(0)), ("left", jpeg(1))]
    assert irisdex.extract(record, eye="left") == irisdex.extract(jpeg(1))
    assert irisdex.extract(record, eye="right") == irisdex.extract(jpeg(0))


def test_a_record_enrols_both_eyes_and_identifies(gallery):
    assert gallery.enroll("ada", cbeff((RIGHT, jpeg(0)), (LEFT, jpeg(1)))).added == 2
    assert gallery.subject("ada").samples == {"left": 1, "right": 1}
    as_filed, exchanged = (gallery.identify(passport((side, jpeg(1, 1)))) for side in (LEFT, RIGHT))
    assert (as_filed.subject, as_filed.swapped, exchanged.subject, exchanged.swapped) == ("ada", False, "ada", True)
    with pytest.raises(irisdex.ConflictingEye, match="record says"):
        gallery.enroll("ben", left=record_2011((RIGHT, jpeg(2))))
    assert gallery.enroll("ben", record_2011((RIGHT, jpeg(2)), (LEFT, blink()))).added == 1


def test_raw_and_flipped_images_give_the_same_template():
    grey, size = pixels(0), (640, 480)
    records = [
        record_2011((0, grey.tobytes()), encoding=2, size=size),
        record_2011((0, (grey.astype(">u2") * 16).astype(">u2").tobytes()), encoding=2, size=size, depth=12),
        record_2005((0, grey.tobytes()), encoding=2, size=size),
        record_2005((0, grey.repeat(3).tobytes()), encoding=4, size=size),
        record_2011((0, encoded(grey[:, ::-1])), properties=0b0110),
        record_2011((0, encoded(grey[::-1])), properties=0b1001),
        record_2011((0, encoded(grey))) + bytes(1000),
        cbeff((LEFT, encoded(grey))).decode().encode("utf-16"),
    ]
    assert {irisdex.extract(record) for record in records} == {irisdex.extract(grey)}


@pytest.mark.parametrize(("kind", "ratio"), [(1, None), (2, None), (3, None), (3, 6), (7, None), (7, 15)])
def test_a_written_record_reads_back_and_matches(kind, ratio):
    record = irisdex.iso_record(left=jpeg(0), right=jpeg(1), kind=kind, ratio=ratio)
    assert record[:16] == b"IIR\x00020\0" + struct.pack(">IHBB", len(record), 2, 0, 2)
    left, right = read(record)
    height, width = (frame := decode(ImageFile("", left.data)).pixels).shape
    assert struct.unpack_from(">I", record, 16) == (57 + len(left.data),)
    assert struct.unpack_from(">HBBBxHHB", record, 40) == (1, LEFT, kind, 10 if ratio else 14, width, height, 8)
    assert (width, height) == (640, 480) if kind < 3 else width / height == pytest.approx(4 / 3, abs=0.01)
    assert ratio is None or len(left.data) <= 1.02 * width * height / ratio
    assert kind != 7 or {128, 200} <= set(np.argsort(np.bincount(frame.ravel()))[-6:])
    for image, eye in ((left, 0), (right, 1)):
        assert irisdex.compare(image.data, jpeg(eye, 1)).decision == "match"
    assert irisdex.compare(left.data, right.data).decision == "no_match"


def test_the_command_writes_a_record_once(command, tmp_path):
    save(tmp_path / "l.jpg", jpeg(0))
    command("record", "--left", "l.jpg", "--type", "7", "--ratio", "15", "--out", "ada.iso")
    assert command("quality", "ada.iso", "--json").rows[0]["eyes"][0]["side"] == "left"
    assert "exists" in command("record", "l.jpg", "--out", "l.jpg", status=2).stderr
    assert "cannot be written" in command("record", "l.jpg", "--out", "no/such.iso", status=1).stderr


GOOD = record_2011((LEFT, encoded(TINY)))
BOMB = '<!DOCTYPE BIR [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;">]>'
BAD = {
    "truncated": (GOOD[:-9], "truncated"),
    "header only": (GOOD[:7], "truncated"),
    "false length": (GOOD[:69] + b"\xff\xff\xff\xff" + GOOD[73:], "false length"),
    "false count": (GOOD[:12] + b"\xff\xff" + GOOD[14:], "false length"),
    "draft": (GOOD.replace(b"020", b"015", 1), "version '015'"),
    "saved as text": (record_2005((1, jpeg(0))).decode(errors="replace").encode(), "saved as text"),
    "polar": (record_2005((1, b"x"), polar=1), "polar"),
    "short raw": (record_2011((0, bytes(9)), encoding=2, size=(60000, 60000)), "raw image of 60000"),
    "bad image": (record_2011((0, b"junk")), "an image in the record: not an image"),
    "nested": (record_2011((0, GOOD)), "not an image"),
    "third eye": (record_2011((3, b"x")), "eye label 3"),
    "too many": (record_2011(*[(0, b"x")] * 17), "limit of 16 images"),
    "no iris": (cbeff(), "holds no iris"),
    "entities": (cbeff((LEFT, b"x"), prologue=BOMB), "XML entities"),
    "outside entity": (cbeff(prologue='<!DOCTYPE BIR SYSTEM "missing.dtd">'), "XML entities"),
    "endless XML": (b"<BIR>" * 60_000, "50,000 elements"),
    "endless attributes": (b"<BIR " + b'a="" ' * 60_000 + b"/>", "50,000 attributes"),
    "cut XML": (cbeff((LEFT, b"x"))[:-9], "not valid XML"),
    "unknown encoding": (b'<?xml version="1.0" encoding="x"?><BIR/>', "not valid XML"),
    "cut passport": (passport((LEFT, b"x"))[:-1], "truncated"),
    "endless passport": (tagged("76", bytes(100_000)), "more than 64"),
    "cut type 17": (type_17((LEFT, b"x"))[:-3], "truncated"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_record_is_refused_with_its_cause(name):
    with pytest.raises(irisdex.InvalidImage, match=BAD[name][1]):
        irisdex.extract(BAD[name][0])


@settings(max_examples=1500)
@given(
    st.sampled_from(WRITERS),
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 3), st.binary(max_size=3)), min_size=1, max_size=4),
)
def test_a_damaged_record_gives_images_or_the_one_error(writer, edits):
    data = bytearray(writer((RIGHT, b"abc"), (LEFT, b"de")))
    for place, removed, added in edits:
        data[place % len(data) : place % len(data) + removed] = added
    try:
        images = read(bytes(data))
    except irisdex.InvalidImage:
        return
    assert sum(len(image.data) for image in images or ()) <= len(data)
