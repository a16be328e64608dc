import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import irisdex
from eyes import jpeg
from irisdex.recipes import find_recipe, save_recipe
from servers import each_recipe

GOLDEN = Path(__file__).parent / "golden"


@each_recipe
def test_templates_do_not_drift_under_one_recipe_id(recipe):
    """After training a new recipe: python tests/golden/update.py"""
    images = sorted(GOLDEN.glob("*.png"))
    assert len(images) == 2
    for image in images:
        golden = irisdex.Template.from_bytes(image.with_suffix(f".{recipe}.template").read_bytes())
        now = irisdex.extract(image, recipe=recipe)
        assert now.recipe == golden.recipe
        # CPUs round differently, which flips the few bits that lie at zero.
        assert np.unpackbits(now.planes ^ golden.planes).mean() < 0.01
        np.testing.assert_allclose(*(np.frombuffer(each.features, "<f2") for each in (now, golden)), atol=0.2)


@each_recipe
def test_the_shipped_models_are_small_and_load_on_old_runtimes(recipe):
    models = find_recipe(recipe).models.values()
    assert sum(map(len, models)) <= 10**7
    for model in map(onnx.load_from_string, models):
        assert [opset.version for opset in model.opset_import] == [17]
        assert model.ir_version <= 8
        kinds = {weights.data_type for weights in model.graph.initializer if len(weights.raw_data) > 10_000}
        assert recipe == "default" or kinds <= {onnx.TensorProto.FLOAT16}


def test_the_recipe_is_chosen_when_a_gallery_is_made(tmp_path, command):
    (made,) = command("gallery", "create", "door", "--recipe", "yolo-lbp", "--store", "store", "--json").rows
    with irisdex.open(tmp_path / "store", "door") as gallery:
        assert gallery.info().recipe == made["recipe"] == find_recipe("yolo-lbp").id
        with pytest.raises(irisdex.RecipeMismatch):
            gallery.identify(irisdex.extract(jpeg(0)))
    assert command("gallery", "rekey", "door", "--store", "store", "--json").rows[0]["protection_keys"] == 2
    for arguments in ({"gallery": "door"}, {"create": True}):
        with pytest.raises(irisdex.InvalidArgument, match="create=True"):
            irisdex.open(tmp_path / "store", recipe="keye", **arguments)


def test_a_recipe_folder_works_wherever_a_name_does(tmp_path):
    save_recipe(find_recipe("default"), tmp_path)
    assert irisdex.extract(jpeg(0), recipe=tmp_path) == irisdex.extract(jpeg(0))


@pytest.mark.parametrize("damage", ["model", "description", "calibration", "missing"])
def test_a_damaged_recipe_is_refused(tmp_path, damage):
    save_recipe(find_recipe("default"), tmp_path)
    fields = json.loads((tmp_path / "recipe.json").read_text())
    fields["calibration"]["thresholds"].reverse()
    name, data = {
        "model": ("encoder.onnx", "junk"),
        "description": ("recipe.json", "{"),
        "calibration": ("recipe.json", json.dumps(fields)),
        "missing": ("recipe.json", None),
    }[damage]
    (tmp_path / name).write_text(data) if data else (tmp_path / name).unlink()
    with pytest.raises(irisdex.IrisdexError) as raised:
        irisdex.extract(jpeg(0), recipe=tmp_path)
    assert raised.value.code == "invalid_recipe"
