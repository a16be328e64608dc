"""Why a capture has to be taken again."""

from enum import StrEnum


class Reason(StrEnum):
    NO_IRIS = "no_iris"
    IRIS_TOO_SMALL = "iris_too_small"
    IRIS_HIDDEN = "iris_hidden"
    NO_TEXTURE = "no_texture"
    TOO_LITTLE_OVERLAP = "too_little_overlap"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Reason.NO_IRIS: "no iris was found: look into the camera with the eye open",
    Reason.IRIS_TOO_SMALL: "the iris is too small: move closer",
    Reason.IRIS_HIDDEN: "too little of the iris shows: open the eye wide, centre it and avoid glare",
    Reason.NO_TEXTURE: "the iris shows no texture: hold still, and check the focus and the light",
    Reason.TOO_LITTLE_OVERLAP: "the two captures show different parts of the iris: open the eye wide",
}
