"""Real records, videos and re-saved images, from IRISDEX_DATA."""

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

import irisdex
from eyes import encoded
from irisdex.core.capture import Purpose
from irisdex.evaluation.trials import Population
from irisdex.ingest.sources import read_image
from irisdex.liveness.reflex import constrictions
from irisdex.parallel import in_parallel
from research import CAMERAS, DATA, INGEST, entries, images

pytestmark = pytest.mark.usefixtures("research_data")

SIDES = {
    "ansi-nist/type-17-iris.an2": ["left"],
    "ansi-nist/type-10-14-17-piv-index-iris.an2": ["left"],
    "jmrtd/Datagroup4.bin": ["left", "right"],
    "jmrtd/sample-39794-6-ed-1-v1.der": ["right"],
    "mosip-bio-utils/Sample_IRIS.iso": ["left"],
    "mosip-bio-utils/cbeff-sample.xml": ["left", "right"],
    "mosip-bio-utils/info_left_auth.iso": ["left"],
    "mosip-bio-utils/info_left_auth.jp2": ["unknown"],
    "mosip-bio-utils/info_right_registration.iso": ["right"],
    "mosip-bio-utils/info_right_registration.jp2": ["unknown"],
}


@pytest.mark.parametrize("name", SIDES)
def test_a_real_record_gives_its_eyes(name):
    assert sorted(eye.side for eye in irisdex.quality(DATA / "formats" / name).eyes if eye.usable) == SIDES[name]


def test_the_other_real_records_are_refused_by_cause():
    for name, cause in [
        ("nist-biomdi/IREX-Sample.raw", "version '015'"),
        ("nist-biomdi/Sample-2Eyes.raw", "version '013'"),
        ("mosip-bio-utils/createCbeffLatest.xml", "saved as text"),
    ]:
        with pytest.raises(irisdex.InvalidImage, match=cause):
            irisdex.extract(DATA / "formats" / name)
    (thumbnail,) = irisdex.quality(DATA / "formats/nist-biomdi/iris01.iso2011").eyes
    assert (thumbnail.side, thumbnail.reasons) == ("left", ("iris_too_small",))


def test_probes_rewritten_as_type_7_lose_at_most_a_point():
    population, plain = Population(images("interval")), [image.template for image in images("interval")]
    masked = list(
        in_parallel(lambda e: irisdex.extract(irisdex.iso_record(e.path, kind=7, ratio=15)), entries("interval"))
    )
    mates = (population.eye[:, None] == population.eye) & ~np.eye(len(plain), dtype=bool)
    before, after = (
        (scores[mates] <= np.quantile(scores[population.person[:, None] != population.person], 1 - 1e-4)).mean()
        for scores in (irisdex.similarity(plain, plain), irisdex.similarity(masked, plain))
    )
    print(f"FNMR at FMR 1e-4: {before:.2%}, and as type 7 {after:.2%}")
    assert after - before <= 0.01


def pasted(image, zoom):
    canvas = Image.fromarray(np.random.default_rng(0).integers(30, 200, (9, 12), np.uint8)).resize((4000, 3000))
    canvas.paste(image.resize((round(image.width * zoom), round(image.height * zoom))), (2500, 700))
    return encoded(canvas, "JPEG", quality=90)


RESAVED = {
    **{
        name: lambda i, name=name: encoded(i, name)
        for name in ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "JPEG2000")
    },
    "HEIC": lambda image: encoded(image, "HEIF"),
    "chat app": lambda image: encoded(image.resize((400, 300)).convert("RGB"), "JPEG", quality=60),
    "CMYK": lambda image: encoded(image.convert("CMYK"), "JPEG"),
    "12 bits": lambda image: encoded(np.asarray(image).astype(np.uint16) * 16),
    "12 megapixels": lambda image: encoded(image.resize((4000, 3000)), "JPEG"),
    "pasted": lambda image: pasted(image, 1),
    "pasted small": lambda image: pasted(image, 0.45),
}


@pytest.mark.parametrize("name", RESAVED)
def test_a_resaved_image_matches_its_mate(name):
    pillow_heif.register_heif_opener()
    listed = entries("thousand")
    pairs = [(a, b) for a, b in zip(listed[::397], listed[1::397], strict=False) if irisdex.compare(a.path, b.path)]
    assert len(pairs) >= 8
    assert [a.input for a, b in pairs if not irisdex.compare(RESAVED[name](Image.open(a.path)), b.path)] == []


@pytest.mark.parametrize("name", ["eyeloop/short_human_3blink.mp4", "deepvog/demo.mp4"])
def test_no_blink_is_chosen(name):
    """A blink hides the pupil, which is the darkest thing in these videos."""
    with av.open(DATA / "video" / name) as video:
        seconds, black = np.transpose(
            [
                (frame.time, (cv2.blur(frame.to_ndarray(format="gray"), (15, 15)) < 45).sum())
                for frame in video.decode(video=0)
            ]
        )
    assert black.min() < 0.5 * np.median(black)
    for capture in INGEST.extract(read_image(DATA / "video" / name), Purpose.PROBE):
        assert capture.template
        assert np.interp(capture.seconds, seconds - seconds[0], black) > 0.7 * np.median(black)


def test_the_tracker_finds_a_real_constriction_in_both_eyes():
    track = INGEST.extract(read_image(DATA / "video/ocular-data-systems/example_video.mp4"), Purpose.TRACK)
    traces = (
        [(each.seconds, each.dilation) for each in track if each.template and each.side == side]
        for side in ("left", "right")
    )
    left, right = (max(constrictions(*np.transpose(trace)), key=lambda each: each.depth) for trace in traces)
    print(left, right)
    assert left.seconds == pytest.approx(right.seconds, abs=0.1)
    assert min(left.depth, right.depth) > 0.15


def test_the_lowest_scores_hold_the_failed_matches():
    scores = np.array(list(in_parallel(lambda entry: irisdex.quality(entry.path).score, entries("thousand"))))
    everybody, missed = Population(images("thousand")), []
    threshold = np.sort(everybody.impostor_pairs().scores)[-8]
    for share in (0, 0.005, 0.01, 0.02, 0.05):
        kept = np.sort(np.argsort(scores, kind="stable")[round(share * len(scores)) :])
        missed.append((Population([images("thousand")[n] for n in kept]).genuine_pairs().scores <= threshold).mean())
        print(f"Without the lowest {share:.1%}: FNMR {missed[-1]:.2%} at FMR 1e-6")
    assert missed[3] <= missed[0] / 2


@pytest.mark.parametrize("camera", CAMERAS)
def test_the_probe_gate_refuses_few(camera):
    assert np.mean([image.template is None for image in images(camera)]) < 0.005
