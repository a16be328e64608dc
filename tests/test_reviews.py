"""The review queue, and merging."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import irisdex
from candidates import saved, twin
from eyes import jpeg, template
from irisdex.core.errors import ReviewDecided, ReviewNotFound, SubjectMerged
from irisdex.core.records import PolicyChange
from irisdex.store import packs, reviews
from irisdex.store import store as stores
from irisdex.store.moves import Move
from servers import over_rest, problem

in_a_folder = pytest.mark.parametrize("site", ["folder"], indirect=True)


@pytest.fixture
def review(gallery):
    """ada and lovelace share a left eye, and only lovelace has a right one."""
    gallery.enroll("ada", left=jpeg(0), consent="form 1")
    gallery.enroll("lovelace", left=jpeg(0, 1), right=jpeg(1), allow_duplicate=True, consent="form 2")
    gallery.enroll("ben", jpeg(2))
    assert gallery.identify(jpeg(0, 2)).decision == "review"
    (queued,) = gallery.reviews.list()
    return queued


def found(gallery):
    return [
        (result.subject or result.decision) for result in gallery.identify_many(template(eye, 2) for eye in range(3))
    ]


def test_a_merge_joins_two_subjects_and_undo_restores_both(gallery, review):
    assert (review.subjects, review.causes, review.probe_kept_until) == (("ada", "lovelace"), ("review",), None)
    before = list(gallery.subjects()), [gallery.identify(template(eye, 2)) for eye in range(3)]
    for _ in range(2):
        assert gallery.reviews.merge(review.id, "ada").kept == "ada"
    assert found(gallery) == ["ada", "ada", "ben"]
    assert gallery.verify("ada", jpeg(1, 1))
    assert [(each.subject, each.samples, each.absorbed) for each in gallery.subjects()] == [
        ("ada", {"left": 2, "right": 1}, ("lovelace",)),
        ("ben", {"unknown": 1}, ()),
    ]
    assert (gallery.subject("lovelace").merged_into, gallery.info().subjects, list(gallery.reviews.list())) == (
        "ada",
        2,
        [],
    )
    for refused in (lambda: gallery.verify("lovelace", jpeg(1)), lambda: gallery.enroll("lovelace", jpeg(3))):
        with pytest.raises(SubjectMerged):
            refused()
    with pytest.raises(irisdex.DuplicateEye):
        gallery.enroll("eve", jpeg(1, 1))
    with pytest.raises(ReviewDecided):
        gallery.reviews.merge(review.id, "lovelace")

    gallery.rekey()
    assert gallery.reviews.undo(review.id).state == "open"
    assert (list(gallery.subjects()), [gallery.identify(template(eye, 2)) for eye in range(3)]) == before


def test_a_pair_that_is_kept_apart_stays_out_of_the_queue(gallery, review):
    gallery.reviews.separate(review.id)
    assert (found(gallery), len(gallery.dedupe().pairs)) == (["review", "lovelace", "ben"], 1)
    assert list(gallery.reviews.list()) == []
    (apart,) = gallery.reviews.list("apart")
    assert (apart.sightings, apart.causes) == (3, ("recapture", "review"))
    gallery.reviews.undo(review.id)
    with pytest.raises(irisdex.InvalidArgument):
        gallery.reviews.merge(review.id, "ben")
    with pytest.raises(ReviewNotFound):
        gallery.reviews.undo(review.id + 10**6)


@pytest.mark.parametrize(
    ("erased", "samples", "left"),
    [("ada", 3, ["no_match", "no_match", "ben"]), ("lovelace", 2, ["ada", "no_match", "ben"])],
)
def test_either_id_of_a_merge_can_be_erased(gallery, review, erased, samples, left):
    gallery.reviews.merge(review.id, "ada")
    assert gallery.erase(erased).samples == samples
    assert (found(gallery), list(gallery.reviews.list("merged"))) == (left, [])
    assert (gallery.info().subjects, gallery.info().samples) == (len(set(left)) - 1, 4 - samples)
    with pytest.raises(irisdex.SubjectNotFound):
        gallery.subject("lovelace")


@in_a_folder
def test_merges_do_not_chain(gallery, review):
    gallery.enroll("countess", jpeg(0, 3), allow_duplicate=True)
    gallery.dedupe()
    by_pair = {each.subjects: each.id for each in gallery.reviews.list()}
    gallery.reviews.merge(review.id, "ada")
    assert [each.subjects for each in gallery.reviews.list()] == [("ada", "countess")]
    with pytest.raises(SubjectMerged):
        gallery.reviews.merge(by_pair["ada", "countess"], "countess")
    with pytest.raises(SubjectMerged):
        gallery.reviews.merge(by_pair["lovelace", "countess"], "countess")
    gallery.reviews.merge(by_pair["ada", "countess"], "ada")
    gallery.reviews.undo(review.id)
    assert [len(gallery.samples(name)) for name in ("ada", "lovelace", "countess")] == [2, 2, 0]


def test_no_search_misses_somebody_who_is_being_merged(gallery, review):
    stop = threading.Event()

    def search():
        seen = set()
        while not stop.is_set():
            seen.add(gallery.identify(template(1, 2)).subject)
        return seen

    with ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(search) for _ in range(3)]
        try:
            for _ in range(20):
                gallery.reviews.merge(review.id, "ada")
                gallery.reviews.undo(review.id)
        finally:
            stop.set()
    assert set().union(*(each.result() for each in searches)) == {"ada", "lovelace"}


@in_a_folder
def test_a_merge_survives_the_snapshot_and_a_change_of_recipe(site, gallery, review, monkeypatch, tmp_path):
    for module in (packs, stores):
        monkeypatch.setattr(module, "PACK_SAMPLES", 2)
    gallery._backend.purge()
    fill = Move.fill

    def merged_meanwhile(move, encoded):
        gallery.reviews.merge(review.id, "ada")
        fill(move, encoded)

    monkeypatch.setattr(Move, "fill", merged_meanwhile)
    assert gallery.recipes.promote(saved(twin("merged"), tmp_path), force=True).rollout.promoted
    with irisdex.open(site.location, gallery.name) as cold:
        assert cold.identify(jpeg(1, 1)).subject == "ada"
    gallery.reviews.undo(review.id)
    gallery.recipes.rollback()
    with irisdex.open(site.location, gallery.name) as cold:
        assert found(cold) == ["review", "lovelace", "ben"]


@in_a_folder
@pytest.mark.parametrize("end", ["decision", "erasure", "expiry", "policy", "gallery"])
def test_a_probe_is_kept_only_on_request_and_not_for_long(site, gallery, backend, review, monkeypatch, end):
    def images():
        return sum(path.is_file() for path in site.location.glob("images/*/*"))

    assert images() == 4
    backend.set_policy(gallery.name, PolicyChange(keep_probes_hours=2))
    for shot in (2, 3):
        gallery.identify(jpeg(0, shot))
    gallery.identify(jpeg(2, 1))
    assert (images(), next(gallery.reviews.list()).probe_kept_until > datetime.now(UTC)) == (5, True)
    if end == "expiry":
        monkeypatch.setattr(reviews, "now", lambda: datetime.now(UTC) + timedelta(hours=3))
    {
        "decision": lambda: gallery.reviews.separate(review.id),
        "erasure": lambda: gallery.erase("ada"),
        "expiry": backend.purge,
        "policy": lambda: backend.set_policy(gallery.name, PolicyChange(keep_probes_hours=0)),
        "gallery": lambda: backend.delete_gallery(gallery.name, force=True),
    }[end]()
    assert images() == {"erasure": 3, "gallery": 0}.get(end, 4)


@over_rest
def test_a_reviewer_sees_the_eyes_of_its_own_gallery_and_is_audited(http, gallery, review, key_with, backend):
    at, reviewer = f"/v1/galleries/{gallery.name}/reviews/{review.id}", key_with("review")
    page = http.get(f"{at}/explanation", headers=reviewer).text
    assert ("Match" in page, page.count("data:image/jpeg"), "lovelace" in page) == (True, 2, True)
    assert problem(http.get(f"/v1/galleries/default/reviews/{review.id}/explanation")) == (404, "review_not_found")
    http.post(f"{at}/merge", json={"keep": "ada"}, headers=reviewer).raise_for_status()
    assert http.get(f"{at}/explanation", headers=reviewer).text == page
    entries = backend.administration.audit(gallery.name, "lovelace", 0, 100).items
    assert [each.action for each in entries][-3:] == ["explain_review", "merge_subjects", "explain_review"]


@in_a_folder
def test_the_commands(command, site, gallery, review, tmp_path):
    here = "--store", site.location, "--gallery", gallery.name
    assert command("review", "list", *here).stdout == f"{review.id}: ada and lovelace (review): open\n"
    assert command("review", "merge", review.id, "--keep", "lovelace", *here).stdout.endswith("merged as lovelace\n")
    assert "review_decided" in command("review", "separate", review.id, *here, status=1).stderr
    assert command("review", "undo", review.id, "--json", *here).rows[0]["state"] == "open"
