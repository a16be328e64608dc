import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irisdex
from eyes import jpeg, random_template, template
from irisdex.core.packing import pack_references, stack
from irisdex.core.protection import Protection
from irisdex.core.stages import Shard
from irisdex.matching.cohort import Cohort
from irisdex.matching.index import Index
from irisdex.recipes import find_recipe
from irisdex.store.vault import Vault
from irisdex.wiring.embedded import open_embedded

keys, seeds = st.binary(min_size=32, max_size=32), st.integers(0, 2**32)


def differing(a, b):
    return np.unpackbits(a ^ b).mean()


def test_the_paper_s_digests_of_one_eye_are_as_far_apart_as_strangers():
    """Its templates are the SHA-256 of the code. One changed bit changes half of that, so the EER is 50%."""
    whole = [[template(eye, shot, "yolo-lbp").planes for shot in range(24)] for eye in range(3)]
    codes = [[code[:8] for code in own] for own in whole]
    digests = [[np.frombuffer(hashlib.sha256(code).digest(), np.uint8) for code in own] for own in codes]

    def equal_error_rate(eyes):
        mates = np.array([differing(a, b) for own in eyes for at, a in enumerate(own) for b in own[:at]])
        strangers = np.array(
            [differing(a, b) for at, own in enumerate(eyes) for other in eyes[:at] for a in own for b in other]
        )
        return min(max((mates > limit).mean(), (strangers <= limit).mean()) for limit in mates)

    assert equal_error_rate(digests) == pytest.approx(0.5, abs=0.1)
    protection = Protection(bytes(32))
    assert equal_error_rate([[protection.apply(code)[:8] for code in own] for own in whole]) == equal_error_rate(codes)


@given(keys, seeds)
def test_it_keeps_distances_and_can_be_undone(key, seed):
    rng, protection = np.random.default_rng(seed), Protection(key)
    codes = stack([random_template(rng) for _ in range(2)])
    protected = protection.apply(codes)
    assert differing(*protected) == differing(*codes)
    assert (protection.undo(protected) == codes).all()
    assert (pack_references(protected) == pack_references(codes, protection)).all()


@given(keys, seeds, st.sampled_from([None, 1.5]))
def test_a_search_under_a_key_gives_the_same_hits(key, seed, cut):
    rng, calibration = np.random.default_rng(seed), find_recipe("default").calibration
    templates = [random_template(rng, rng.uniform(0.3, 1)) for _ in range(40)]

    def search(protection):
        index, cohort = Index(64, protection), Cohort(stack(templates), protection)
        index.add(np.arange(40), pack_references(stack(templates), protection))
        return index.search(templates[:3], 5, cut, lambda *hits: cohort.scaling(calibration, *hits))

    assert search(Protection(key)) == search(None)


def test_an_eye_under_one_key_is_a_stranger_under_another():
    plain = template(0)
    versions = [
        plain,
        *(irisdex.Template(plain.recipe, Protection(bytes([n] * 32)).apply(plain.planes).tobytes()) for n in range(20)),
    ]
    scores = irisdex.similarity(versions, versions)[~np.eye(21, dtype=bool)]
    assert scores.max() < find_recipe("default").calibration.threshold(1e-2)


def test_the_transform_of_a_key_never_changes():
    """Stored codes depend on it."""
    code = (np.arange(9 * 128) % 251).astype(np.uint8).reshape(9, 128)
    assert hashlib.sha256(Protection(bytes(range(32))).apply(code).tobytes()).hexdigest()[:16] == "a87524d6d2642f14"


def test_a_store_holds_the_transformed_code_and_forgets_old_keys(tmp_path, monkeypatch):
    sealed, seal = [], Vault.seal
    monkeypatch.setattr(
        Vault, "seal", lambda vault, plain, context: sealed.append(plain) or seal(vault, plain, context)
    )
    with irisdex.open(tmp_path, "door", create=True, recipe="yolo-lbp") as gallery:
        gallery.enroll("ada", jpeg(0))
        store, plain = gallery._backend._store, template(0, 0, "yolo-lbp")
        old = store.gallery("door")
        gallery.rekey()
        first, second = (np.frombuffer(each, np.uint8)[:1024] for each in sealed if len(each) == len(plain.code))
        for pair in ((first, second), (first, plain.planes[:8].ravel())):
            assert differing(*pair) == pytest.approx(0.5, abs=0.03)
        # A reader who saw the gallery before the change still gets the right code.
        ((_, references),) = (feed := store.feed(Shard())).samples(old)
        np.testing.assert_array_equal(references, pack_references(stack([plain]), feed.protection(old)))
    assert not [path for path in tmp_path.glob("irisdex.sqlite*") if old.sealed_protection in path.read_bytes()]


def test_searches_go_on_while_the_key_changes(tmp_path):
    other, _ = open_embedded(tmp_path)
    with irisdex.open(tmp_path) as gallery, ThreadPoolExecutor(3) as pool:
        gallery.enroll_many((str(eye), jpeg(eye)) for eye in range(3))
        changing = pool.submit(lambda: [other.rekey("default") for _ in range(30)])
        expected = gallery.identify(template(1, 1)), gallery.verify("1", template(1, 1))
        while not changing.done():
            assert (gallery.identify(template(1, 1)), gallery.verify("1", template(1, 1))) == expected
        assert (changing.result()[-1].protection_keys, expected[0].subject) == (30, "1")
    other.close()
