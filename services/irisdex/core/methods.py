"""What the code adds to a recipe's models. A change that alters templates needs a method with a new name."""

from dataclasses import dataclass

from irisdex.core.errors import InvalidRecipe


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    roles: tuple[str, ...]
    """Of its models, in the order in which they run."""
    classifier: bool = False
    """Its templates carry features, on which a gallery trains a classifier of its subjects."""
    protected: bool = False
    """Its galleries start with a protection key."""


LEARNED = Method("learned-code-2", ("segmenter", "encoder"))
YOLO_LBP = Method("yolo-lbp-1", ("detector",), protected=True)
KEYE = Method("keye-1", ("unet", "densenet-maps", "densenet"), classifier=True)


def method_named(name: str) -> Method:
    for method in (LEARNED, YOLO_LBP, KEYE):
        if method.name == name:
            return method
    raise InvalidRecipe(f"the recipe uses the method {name!r}, which this irisdex does not have")
