import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import irisdex
from eyes import encoded, jpeg, pixels, save
from irisdex.core.capture import ImageFile
from irisdex.core.limits import MAX_IMAGE_BYTES
from irisdex.ingest.decoding import WORKING_PIXELS, decode
from irisdex.ingest.sources import read_image

GREY = pixels(0)


def frame(source):
    return decode(read_image(source)).pixels


@pytest.mark.parametrize(
    ("format", "options"),
    [("PNG", {}), ("BMP", {}), ("TIFF", {}), ("WEBP", {"lossless": True}), ("GIF", {}), ("JPEG2000", {}), ("PPM", {})],
)
def test_lossless_formats_give_the_same_frame(format, options):
    np.testing.assert_array_equal(frame(encoded(GREY, format, **options)), GREY)


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_a_phone_format_is_read_upright(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.register_heif_opener()
    stored = Image.fromarray(GREY).convert("RGB").transpose(Image.Transpose.ROTATE_90)
    assert np.abs(frame(encoded(stored, format, quality=90, exif=exif.tobytes())).astype(int) - GREY).mean() < 2


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "CMYK", "I", "F"])
def test_pixel_layouts_give_the_same_frame(mode):
    image = Image.fromarray(GREY).convert(mode)
    np.testing.assert_array_equal(frame(image), GREY)
    np.testing.assert_array_equal(frame(encoded(image, "TIFF")), GREY)


@pytest.mark.parametrize("factor", [4, 16, 256, 257])
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_ten_to_sixteen_bits_give_the_same_frame(factor, format):
    np.testing.assert_array_equal(frame(encoded(GREY.astype(np.uint16) * factor, format)), GREY)


@pytest.mark.parametrize(
    "array",
    [
        GREY[..., None],
        np.dstack([GREY] * 3),
        np.dstack([GREY] * 4),
        GREY / 255,
        GREY * 1.0,
        GREY.astype(int),
        GREY.T.copy().T,
    ],
)
def test_arrays_give_the_same_frame(array):
    np.testing.assert_array_equal(frame(array), GREY)


def test_every_kind_of_source_gives_the_same_template(tmp_path):
    path = save(tmp_path / "é ü.png", encoded(GREY))
    with path.open("rb") as file, Image.open(path) as image:
        sources = [path, str(path), path.read_bytes(), bytearray(path.read_bytes()), file, GREY, image]
        assert len({irisdex.extract(source) for source in sources}) == 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation):
    undo = [
        None,
        "FLIP_LEFT_RIGHT",
        "ROTATE_180",
        "FLIP_TOP_BOTTOM",
        "TRANSPOSE",
        "ROTATE_90",
        "TRANSVERSE",
        "ROTATE_270",
    ]
    stored, exif = Image.fromarray(GREY), Image.Exif()
    exif[0x0112] = orientation
    if step := undo[orientation - 1]:
        stored = stored.transpose(Image.Transpose[step])
    for format in ("PNG", "TIFF"):
        np.testing.assert_array_equal(frame(encoded(stored, format, exif=exif)), GREY)
    photo = encoded(stored, "JPEG", exif=exif, quality=95)
    assert np.abs(frame(photo).astype(int) - GREY).mean() < 2
    np.testing.assert_array_equal(frame(Image.open(io.BytesIO(photo))), frame(photo))


@pytest.mark.parametrize("format", ["JPEG", "BMP"])
def test_a_large_picture_is_capped_and_still_matches(format):
    large = encoded(Image.fromarray(GREY).resize((5120, 3840), Image.Resampling.BILINEAR), format)
    assert WORKING_PIXELS / 5 < frame(large).size <= WORKING_PIXELS
    assert irisdex.compare(large, jpeg(0, 1)).decision == "match"


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (b"", "invalid_image", "empty"),
        (b"name,eye\n", "invalid_image", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "invalid_image", "not an image"),
        (jpeg(0)[:9000], "invalid_image", "truncated"),
        (png_header(10_001, 10_000), "image_too_large", "100 megapixels"),
        (png_header(60_000, 60_000), "image_too_large", "100 megapixels"),
    ],
    ids=["empty", "text", "postscript", "truncated", "just too large", "bomb"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, data, code, cause):
    with pytest.raises(irisdex.InvalidImage, match=rf"bad\.jpg: .*{cause}") as raised:
        irisdex.extract(save(tmp_path / "bad.jpg", data))
    assert raised.value.code == code


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(1000 * MAX_IMAGE_BYTES)
    for source in (tmp_path / "huge.jpg", bytes(MAX_IMAGE_BYTES + 1), io.BytesIO(bytes(MAX_IMAGE_BYTES + 1))):
        with pytest.raises(irisdex.InvalidImage, match="64 MB"):
            irisdex.extract(source)


@pytest.mark.parametrize(
    "source",
    [
        "missing.jpg",
        ".",
        "nul\0",
        None,
        7,
        io.StringIO("text"),
        np.zeros((0, 0)),
        np.zeros(9),
        np.zeros((3, 99, 99)),
        np.array([["a"]]),
    ],
)
def test_what_is_no_image_is_refused(source):
    with pytest.raises(irisdex.InvalidImage):
        irisdex.extract(source)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM"]),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=6),
    st.integers(1, 2000),
)
def test_damage_gives_a_frame_or_the_one_error(format, changes, length):
    data = bytearray(encoded(GREY[200:230, 300:330], format))
    for place, value in changes:
        data[place % len(data)] = value
    try:
        decoded = decode(ImageFile("x", bytes(data[:length]))).pixels
    except irisdex.InvalidImage:
        return
    assert (decoded.dtype, decoded.ndim) == (np.uint8, 2)
