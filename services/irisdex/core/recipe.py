"""The models and the method that turn an image into a template."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from irisdex.core.calibration import Calibration


@dataclass(frozen=True, slots=True)
class RecipeKey:
    """What a stage needs to know of a recipe whose models are served elsewhere."""

    id: str
    method: str


@dataclass(frozen=True, eq=False)
class Recipe:
    name: str
    method: str
    """The name of a `Method`."""
    models: Mapping[str, bytes] = field(repr=False)
    """ONNX files by role."""
    calibration: Calibration = field(repr=False)
    """What a new gallery starts with. It is outside the id."""
    subjects: tuple[str, ...] = field(default=(), repr=False)
    """The ids of the people whose images trained it. They are outside the id too."""

    @property
    def key(self) -> RecipeKey:
        return RecipeKey(self.id, self.method)

    @cached_property
    def id(self) -> str:
        parts = [
            self.method,
            *(f"{role}={hashlib.sha256(self.models[role]).hexdigest()}" for role in sorted(self.models)),
        ]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
