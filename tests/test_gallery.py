"""What a gallery promises, whatever serves it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import irisdex
from eyes import blink, encoded, jpeg, pixels


@pytest.fixture
def gallery(tmp_path):
    with irisdex.open(tmp_path / "store") as opened:
        yield opened


def enrolled(gallery):
    return {info.subject: sum(info.samples.values()) for info in gallery.subjects()}


def test_an_empty_gallery_matches_nobody(gallery):
    result = gallery.identify(jpeg(0))
    assert (result.decision, result.subject, result.candidates, bool(result)) == ("no_match", None, (), False)
    assert gallery.identify(blink()).decision == "retake"


def test_enrol_identify_verify_erase(gallery):
    assert gallery.enroll("ada", left=jpeg(0), right=jpeg(1)) == irisdex.Enrolment("enrolled", "ada", 2)
    gallery.enroll("ben", jpeg(2))

    result = gallery.identify(jpeg(1, 1))
    assert (result.decision, result.subject, result.liveness) == ("match", "ada", "not_checked")
    assert [candidate.subject for candidate in result.candidates] == ["ada", "ben"]
    assert result.score == result.candidates[0].score > result.threshold > result.candidates[1].score
    assert (result.rate.kind, result.rate.value) == ("fpir", 1e-3)
    assert (gallery.identify(jpeg(3)).decision, gallery.identify(jpeg(3)).subject) == ("no_match", None)

    assert gallery.verify("ada", jpeg(0, 1)).subject == "ada"
    assert gallery.verify("ben", jpeg(0, 1)).decision == "no_match"
    assert gallery.verify("ben", blink()).decision == "retake"

    receipt = gallery.erase("ada")
    assert (receipt.subject, receipt.samples) == ("ada", 2)
    assert [candidate.subject for candidate in gallery.identify(jpeg(1, 1)).candidates] == ["ben"]
    assert (gallery.info().subjects, gallery.info().samples) == (1, 1)
    for gone in (lambda: gallery.verify("ada", jpeg(0)), lambda: gallery.erase("ada")):
        with pytest.raises(irisdex.SubjectNotFound):
            gone()
    assert gallery.enroll("cleo", jpeg(0)).decision == "enrolled"


def test_samples_add_up_to_one_candidate_and_a_higher_threshold(gallery):
    gallery.enroll("ada", jpeg(0))
    before = gallery.identify(jpeg(0, 20)), gallery.verify("ada", jpeg(0, 20))
    gallery.enroll("ada", *(jpeg(0, shot) for shot in range(1, 9)))
    after = gallery.identify(jpeg(0, 20)), gallery.verify("ada", jpeg(0, 20))
    assert enrolled(gallery) == {"ada": 9}
    for earlier, later in zip(before, after, strict=True):
        assert (later.decision, len(later.candidates)) == ("match", 1)
        assert later.threshold > earlier.threshold


def test_the_caller_chooses_the_rate(gallery):
    gallery.enroll("ada", jpeg(0))
    assert gallery.identify(jpeg(0), fpir=1e-9).threshold > gallery.identify(jpeg(0)).threshold
    assert gallery.identify(jpeg(0), fpir=1e-9).rate.basis == "extrapolated"
    assert gallery.verify("ada", jpeg(0), fmr=1e-3).rate.value == 1e-3
    with pytest.raises(irisdex.InvalidArgument):
        gallery.identify(jpeg(0), fpir=2)


def test_an_image_is_stored_once(gallery):
    assert [gallery.enroll("ada", jpeg(0), jpeg(0)).added for _ in range(2)] == [1, 0]
    assert enrolled(gallery) == {"ada": 1}


@pytest.mark.parametrize("copy", [jpeg(0), jpeg(0, 1), encoded(pixels(0, 1)[:, ::-1])], ids=["same", "new", "mirrored"])
def test_an_eye_is_refused_under_a_second_id(gallery, copy):
    gallery.enroll("ada", left=jpeg(0))
    with pytest.raises(irisdex.DuplicateEye) as raised:
        gallery.enroll("eve", left=jpeg(5), right=copy)
    assert (raised.value.code, raised.value.subject) == ("duplicate_eye", "ada")
    assert enrolled(gallery) == {"ada": 1}


def test_two_subjects_over_the_threshold_give_review(gallery):
    gallery.enroll("ada", jpeg(0))
    gallery.enroll("ben", jpeg(2))
    assert gallery.identify(left=jpeg(0, 1), right=jpeg(2, 1)).decision == "review"
    gallery.enroll("eve", jpeg(0, 1), allow_duplicate=True)
    result = gallery.identify(jpeg(0, 2))
    assert (result.decision, result.subject, bool(result)) == ("review", None, False)
    assert {candidate.subject for candidate in result.candidates[:2]} == {"ada", "eve"}


def test_eyes_that_contradict_the_subject_are_refused(gallery):
    for same in (jpeg(0), jpeg(0, 1)):
        with pytest.raises(irisdex.ConflictingEye, match="same eye"):
            gallery.enroll("ada", left=jpeg(0), right=same)
    gallery.enroll("ada", left=jpeg(0))
    with pytest.raises(irisdex.ConflictingEye, match="not the left eye"):
        gallery.enroll("ada", left=jpeg(1))
    gallery.enroll("ada", jpeg(1))
    for third in ({"right": jpeg(2)}, {"left": jpeg(2)}):
        with pytest.raises(irisdex.ConflictingEye):
            gallery.enroll("ada", **third)
    with pytest.raises(irisdex.ConflictingEye, match="neither"):
        gallery.enroll("ada", jpeg(2))
    gallery.enroll("ada", jpeg(0, 2), right=jpeg(1, 2))
    assert enrolled(gallery) == {"ada": 4}


def test_one_bad_image_enrols_nothing(gallery):
    result = gallery.enroll("ada", left=jpeg(0), right=blink())
    assert (result.decision, result.added, bool(result), result.reasons) == ("retake", 0, False, ("no_iris",))
    with pytest.raises(irisdex.InvalidImage):
        gallery.enroll("ada", left=jpeg(0), right=b"junk")
    assert enrolled(gallery) == {}


def test_one_usable_eye_can_match_but_cannot_rule_out(gallery):
    gallery.enroll("ada", left=jpeg(0))
    assert gallery.identify(left=blink(), right=jpeg(0, 1)).subject == "ada"
    assert gallery.identify(left=blink(), right=jpeg(1)).decision == "retake"


def test_a_batch_goes_on_past_bad_rows(gallery):
    rows = [
        ("ada", jpeg(0), "left"),
        ("ben", b""),
        ("ben", blink()),
        ("eve", jpeg(0, 1)),
        ("", jpeg(3)),
        ("ben", jpeg(1)),
    ]
    outcomes = [getattr(outcome, "code", None) or outcome.decision for outcome in gallery.enroll_many(rows)]
    assert outcomes == ["enrolled", "invalid_image", "retake", "duplicate_eye", "invalid_argument", "enrolled"]
    found = list(gallery.identify_many([jpeg(1, 1), "missing.jpg", blink(), jpeg(3), jpeg(0, 2)] * 15))
    expected = ["ben", "invalid_image", "retake", "no_match", "ada"] * 15
    assert [getattr(outcome, "code", None) or outcome.subject or outcome.decision for outcome in found] == expected


@pytest.mark.parametrize(
    "name", ["../../etc", "..", "a/b?c#d%2F", "'; DROP TABLE subjects; --", "<b>=1+1", "张 伟", "007"]
)
def test_an_id_is_only_text(gallery, name):
    gallery.enroll(name, jpeg(0))
    assert gallery.identify(jpeg(0, 1)).subject == gallery.verify(name, jpeg(0, 1)).subject == name
    assert gallery.erase(name).subject == name


def test_an_id_is_the_same_however_its_accents_were_typed(gallery):
    gallery.enroll("Zoe\u0308", jpeg(0))
    assert gallery.verify(" Zo\u00eb", jpeg(0, 1)).subject == "Zo\u00eb"


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "a\0", "\x1b[2J", "x" * 257, "\udcff", None, 7])
def test_a_wrong_id_is_refused(gallery, name):
    with pytest.raises(irisdex.InvalidArgument):
        gallery.enroll(name, jpeg(0))


def test_simultaneous_enrolments_of_one_eye_make_one_subject(gallery):
    def enrol(number):
        try:
            return gallery.enroll(f"id {number}", jpeg(0, number % 4)).decision
        except irisdex.DuplicateEye as error:
            return error.code

    with ThreadPoolExecutor(20) as pool:
        assert sorted(pool.map(enrol, range(20))) == ["duplicate_eye"] * 19 + ["enrolled"]
    assert len(enrolled(gallery)) == 1


def test_parallel_searches_equal_serial_ones(gallery):
    for eye in range(4):
        gallery.enroll(str(eye), jpeg(eye))
    probes = [jpeg(eye, 1) for eye in range(8)] * 4
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(gallery.identify, probes)) == [gallery.identify(probe) for probe in probes]
