"""What a gallery promises, whatever serves it, and whatever its recipe."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

import irisdex
from eyes import blink, encoded, jpeg, pixels, template
from irisdex.core.errors import ConsentRequired, GalleryExists, GalleryNotEmpty
from irisdex.core.records import PolicyChange, every_item
from irisdex.rendering.video import encode
from servers import each_recipe, settled

pytestmark = each_recipe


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
    gallery.enroll("ada", *(jpeg(0, shot) for shot in range(1, 10)))
    after = gallery.identify(jpeg(0, 20)), gallery.verify("ada", jpeg(0, 20))
    assert enrolled(gallery) == {"ada": 10}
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
    settled(gallery)
    probes = [jpeg(eye, 1) for eye in range(8)] * 4
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(gallery.identify, probes)) == [gallery.identify(probe) for probe in probes]


def test_scores_are_those_of_the_library(gallery, recipe):
    gallery.enroll("ada", jpeg(0))
    expected = irisdex.similarity([template(0, 1, recipe)], [template(0, 0, recipe)])[0, 0]
    assert (
        gallery.identify(template(0, 1, recipe)).score
        == gallery.verify("ada", template(0, 1, recipe)).score
        == expected
    )
    assert gallery.identify(jpeg(0, 1)).score == pytest.approx(expected, abs=0.1)


def test_a_video_enrols_and_is_recognised(gallery):
    def video(eye, shot):
        return encode([pixels(eye, openness=0), pixels(eye, shot), pixels(eye, openness=0)], 5)

    assert gallery.enroll("ada", video(0, 0)).added == 1
    assert gallery.identify(video(0, 1)).subject == gallery.verify("ada", video(0, 1)).subject == "ada"
    assert gallery.identify(video(1, 1)).decision == "no_match"


def test_a_new_protection_key_changes_no_answer(gallery, recipe):
    def answers():
        settled(gallery)
        return [gallery.identify(template(0, 1, recipe)), gallery.verify("ada", template(0, 1, recipe).mirrored())]

    gallery.enroll("ada", jpeg(0))
    before, keys = answers(), gallery.info().protection_keys
    assert (keys, [result.subject for result in before]) == (recipe == "yolo-lbp", ["ada", "ada"])
    for more in (1, 2):
        assert gallery.rekey().protection_keys == keys + more
        assert answers() == before
    with pytest.raises(irisdex.DuplicateEye):
        gallery.enroll("eve", jpeg(0, 1))


def test_subjects_and_samples_are_listed_in_pages(gallery, backend):
    for eye in range(5):
        gallery.enroll(f"person {eye}", left=jpeg(eye))
    gallery.enroll("person 0", jpeg(0, 1))
    first = backend.subjects(gallery.name, 0, 2)
    assert [info.subject for info in first.items] == ["person 0", "person 1"]
    gallery.erase("person 1")
    rest = every_item(lambda after: backend.subjects(gallery.name, after or first.next, 2))
    assert [info.subject for info in rest] == ["person 2", "person 3", "person 4"]
    assert backend.subjects(gallery.name, 0, 4).next is None
    assert gallery.subject("person 0").samples == {"left": 1, "unknown": 1}
    assert [sample.eye for sample in gallery.samples("person 0")] == ["left", "unknown"]
    assert backend.samples(gallery.name, "person 0", 0, 1).next is not None


def test_a_gallery_is_deleted_only_when_empty_or_forced(gallery, backend, recipe):
    with pytest.raises(GalleryExists):
        backend.create_gallery(gallery.name, "default", PolicyChange())
    gallery.enroll("ada", jpeg(0))
    settled(gallery)
    assert gallery.info() in every_item(lambda after: backend.galleries(after, 50))
    with pytest.raises(GalleryNotEmpty):
        backend.delete_gallery(gallery.name, False)
    backend.delete_gallery(gallery.name, True)
    with pytest.raises(irisdex.GalleryNotFound):
        gallery.identify(jpeg(0))
    backend.create_gallery(gallery.name, recipe, PolicyChange(fpir=1e-5))
    result = gallery.identify(jpeg(0))
    assert (result.candidates, result.rate.value) == ((), 1e-5)


def test_a_gallery_can_require_consent_and_expiry(gallery, backend):
    backend.set_policy(gallery.name, PolicyChange(require_consent=True))
    assert backend.set_policy(gallery.name, PolicyChange(require_expiry=True)).policy.require_consent
    for terms in ({}, {"consent": "form 17"}, {"expires": "2999-01-01"}):
        with pytest.raises(ConsentRequired):
            gallery.enroll("ada", jpeg(0), **terms)
    for expires in ("2001-01-01", "01/02/2999", 5):
        with pytest.raises(irisdex.InvalidArgument):
            gallery.enroll("ada", jpeg(0), consent="form 17", expires=expires)
    gallery.enroll("ada", jpeg(0), consent="form 17", expires=date(2999, 1, 1))
    gallery.enroll("ada", jpeg(0, 1))
    info = gallery.update("ada", expires="2998-06-01T12:00+02:00")
    assert (info.consent, info.expires) == ("form 17", datetime(2998, 6, 1, 10, tzinfo=UTC))


def test_an_expired_subject_is_not_recognised_and_then_purged(gallery, backend):
    gallery.enroll("ada", jpeg(0))
    gallery.enroll("ben", jpeg(1), expires="2999-01-01")
    gallery.update("ada", expires=datetime.now(UTC) + timedelta(seconds=2))
    time.sleep(2)
    assert gallery.identify(jpeg(0, 1)).decision == "no_match"
    with pytest.raises(irisdex.SubjectNotFound):
        gallery.verify("ada", jpeg(0, 1))
    backend.purge()
    assert enrolled(gallery) == {"ben": 1}
