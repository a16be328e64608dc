"""The index that a matcher loads from packs is the one that it would build from the rows."""

from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import select

import irisdex
from candidates import saved, twin
from eyes import jpeg, random_template
from irisdex.core.errors import StoreError
from irisdex.core.packing import pack_references, stack
from irisdex.core.stages import Shard
from irisdex.store import packs, tables
from irisdex.store import store as stores
from irisdex.wiring.cluster import cluster_store
from irisdex.wiring.embedded import open_embedded

SIZE = 8
CODES = stack([random_template(np.random.default_rng(seed)) for seed in range(30)])


@pytest.fixture(params=["folder", "stack"])
def site(request):
    return request.param


@pytest.fixture
def store(site, tmp_path, monkeypatch, request):
    for module in (packs, stores):
        monkeypatch.setattr(module, "PACK_SAMPLES", SIZE)
    if site == "stack":
        for name, value in request.getfixturevalue("stack").settings.items():
            monkeypatch.setenv(name, value)
    with closing(cluster_store() if site == "stack" else open_embedded(tmp_path / "store")[0]._store) as opened:
        yield opened


def contents(batches):
    return sorted((subject, row.tobytes()) for batch in batches for subject, row in zip(*batch, strict=True))


def sealed_packs(store, gallery):
    with store._database.statements() as connection:
        own = select(tables.packs.c.sealed).where(tables.packs.c.gallery_id == gallery.key)
        return connection.scalars(own.order_by(tables.packs.c.last)).all()


def test_packs_follow_enrolment_erasure_and_rekeying(store, tmp_path):
    default = store.gallery("default")
    gallery, other = (
        store.create_gallery(f"{name}-{tmp_path.name[-20:]}", store.recipe(default.recipe), default.policy)
        for name in "ab"
    )

    def check(view=None):
        view = view or store.gallery(gallery.key)
        for shard in (Shard(), Shard(1, 2)):
            assert contents(store.feed(shard).everything(view)) == contents(store.feed(shard).samples(view))
        return [sealed is not None for sealed in sealed_packs(store, gallery)]

    store.fill(gallery, CODES[:12])
    early = store.gallery(gallery.key)
    store.fill(other, CODES[:4])
    store.fill(gallery, CODES[12:])
    assert check() == check(early) == [True] * 3
    assert len(contents(store.feed(Shard()).everything(early))) == 12
    assert not any(pack_references(CODES[:1])[0, :4].tobytes() in sealed for sealed in sealed_packs(store, gallery))
    with store.subjects(gallery) as subjects:
        store.erase(gallery, subjects.page(0, 10, False).items[5].subject)
    assert check() == [True, False, True]
    store.mend_packs()
    before = store.gallery(gallery.key)
    store.rekey(before)
    assert check() == check(before) == [True] * 3
    assert len(contents(store.feed(Shard()).everything(store.gallery(gallery.key)))) == 28
    for each in (gallery, other):
        store.delete_gallery(each, force=True)
    assert sealed_packs(store, gallery) == []


@pytest.mark.parametrize("site", ["folder"])
def test_enrolment_and_rollouts_make_packs_and_a_damaged_one_is_an_error(store, tmp_path):
    with irisdex.open(tmp_path / "store") as gallery:
        gallery.enroll_many([(f"p{eye}", jpeg(eye)) for eye in range(SIZE + 1)])
        gallery.recipes.promote(saved(twin("next"), tmp_path), force=True)
        assert len(sealed_packs(store, store.gallery("default"))) == 2
        gallery.recipes.retire("default")
    assert len(sealed_packs(store, store.gallery("default"))) == 1
    with irisdex.open(tmp_path / "store") as gallery:
        assert [gallery.identify(jpeg(eye, 1)).subject for eye in (0, SIZE)] == ["p0", f"p{SIZE}"]
    with store._database.statements() as connection:
        connection.execute(tables.packs.update().values(sealed=bytes(100)))
    with irisdex.open(tmp_path / "store") as gallery, pytest.raises(StoreError, match="damaged"):
        gallery.identify(jpeg(0, 1))
