"""compare --explain and evaluate --report."""

import base64
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

import irisdex
from candidates import small
from eyes import blink, encoded, jpeg, pixels, random_template, save, template
from irisdex.core.scoring import NO_OVERLAP
from irisdex.evaluation import diagnosis
from irisdex.evaluation.report import Evaluation
from irisdex.evaluation.trials import Labelled
from irisdex.matching.alignment import aligned
from irisdex.recipes import find_recipe
from servers import each_recipe, over_rest, problem


def pictures(page):
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))) for data in re.findall(r"base64,([^\"]+)", page)]


@given(st.integers(0, 2**32), st.floats(0, 1), st.integers(-8, 8), st.booleans())
def test_an_alignment_has_the_kernels_score(seed, usable, steps, mates):
    rng = np.random.default_rng(seed)
    reference = random_template(rng, usable)
    probe = (
        irisdex.Template(reference.recipe, np.roll(reference.planes, steps, 1).tobytes())
        if mates
        else random_template(rng)
    )
    found, score = aligned(probe, reference), irisdex.similarity([probe], [reference])[0, 0]
    assert (found.score if found else NO_OVERLAP) == pytest.approx(score, abs=1e-4)
    if mates and usable > 0.3:
        mask = np.unpackbits(reference.planes[-1:, ::2], 0, bitorder="little").astype(bool)
        assert abs(found.turn - steps) <= 1  # Each sector may slip by one.
        np.testing.assert_array_equal(found.agreement, np.where(mask, 1, np.nan))


@each_recipe
def test_an_explanation_has_the_result_of_compare(recipe):
    for pair in ((jpeg(0), jpeg(0, 1)), (jpeg(0), jpeg(1)), (blink(), jpeg(0))):
        result, page = irisdex.explain(*pair, recipe=recipe, fmr=1e-5)
        assert result == irisdex.compare(*pair, recipe=recipe, fmr=1e-5)
        assert len(pictures(page)) == (3 if result.decision == "retake" else 5)


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_strips_of_a_turned_eye_line_up(mirror):
    result, page = irisdex.explain(jpeg(0, 0, rotation=-7), encoded(pixels(0, 1, rotation=8)[:, ::mirror]))
    first, second = (each[4:24, 96:288, 1].astype(float) for each in pictures(page)[2:4])
    likeness = {shift: np.corrcoef(first.ravel(), np.roll(second, shift, 1).ravel())[0, 1] for shift in range(-40, 41)}
    assert (result.mirrored, abs(max(likeness, key=likeness.get)) <= 3) == (mirror == -1, True)


@over_rest
def test_a_server_gives_the_same_page_to_a_key_that_may_see_scores(http, key_with, tmp_path):
    files = [("image", (name, jpeg(0, shot))) for shot, name in enumerate(["image", "image"])]
    assert http.post("/v1/compare/explanation", files=files).text == irisdex.explain(jpeg(0), jpeg(0, 1))[1]
    assert problem(http.post("/v1/compare/explanation", files=files, headers=key_with("compare"))) == (403, "forbidden")


def test_discarding_by_quality_and_the_worst_pairs():
    images = [Labelled(str(eye), "left", template(eye, shot), quality=80) for eye in range(5) for shot in range(2)]
    images[1] = Labelled("0", "left", template(4, 2), quality=5)
    evaluation = Evaluation(images, find_recipe("default"))
    assert diagnosis.misses_left(evaluation, 16, np.array([0, 0.1, 0.2])) == pytest.approx([1 / 5, 0.5 / 4.5, 0])
    assert diagnosis.worst_mates(evaluation, 1)[0][:2] == (0, 1)
    first, second = (set(pair[:2]) for pair in diagnosis.worst_strangers(evaluation, 2))
    assert (first in ({1, 8}, {1, 9}), second in ({1, 8}, {1, 9})) == (True, False)


@pytest.mark.xdist_group("browser")
def test_both_pages_stand_alone_in_a_browser(command, tmp_path, page, look):
    name = "<script>alert(1)<.jpg"
    for eye in range(16):
        for shot in range(3):
            save(tmp_path / f"eyes/{eye // 2}/{'LR'[eye % 2]}/{shot}.png", small(eye, shot))
    save(tmp_path / "eyes/0/L" / name, blink())
    save(tmp_path / "eyes/1/L/damaged.jpg", b"damaged")
    (figures,) = command("evaluate", "eyes", "--report", "pages/report.html", "--json").rows
    page.goto(f"file://{tmp_path}/pages/report.html")
    titles = ["DET", "ROC", "Scores", "Error versus discard", "Rank", "Open set"]
    expect(page.locator(".chart h3")).to_have_text(titles)
    expect(page.get_by_role("row", name="Equal error rate")).to_contain_text(f"{figures['eer']:.2%}")
    expect(page.locator(".failures figure")).to_contain_text([name, "cannot be read"])
    assert page.locator(".eyes img").evaluate_all("all => all.map(each => each.naturalWidth)") == [400] * 24
    assert "nan" not in "".join(
        page.locator("polyline").evaluate_all("all => all.map(each => each.getAttribute('points'))")
    )
    look("report")

    mate = save(tmp_path / "mate.jpg", jpeg(0, 1))
    assert "page.html" in command("compare", "a", "b", "--explain", mate, status=2).stderr
    command("compare", save(tmp_path / name, jpeg(0)).name, mate.name, "--explain", "page.html")
    page.goto(f"file://{tmp_path}/page.html")
    expect(page.locator(".verdict h2, .eye b")).to_have_text(["Match", name, "mate.jpg"])
    assert (tmp_path / "page.html").stat().st_mode & 0o077 == 0
    look("explanation")
