"""Why a capture has to be taken again."""

from enum import StrEnum


class Reason(StrEnum):
    NO_IRIS = "no_iris"
    NO_PUPIL = "no_pupil"
    IRIS_TOO_SMALL = "iris_too_small"
    IRIS_HIDDEN = "iris_hidden"
    OFF_CENTRE = "off_centre"
    LOOKING_AWAY = "looking_away"
    BLURRED = "blurred"
    GLARE = "glare"
    TOO_DARK = "too_dark"
    NO_TEXTURE = "no_texture"
    SEVERAL_PEOPLE = "several_people"
    TOO_LITTLE_OVERLAP = "too_little_overlap"
    IMAGE_REQUIRED = "image_required"
    LIVENESS_REQUIRED = "liveness_required"
    NOT_LIVE = "not_live"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Reason.NO_IRIS: "no iris was found: look into the camera with the eye open",
    Reason.NO_PUPIL: "the pupil cannot be told from the iris: add light, or use an infrared camera",
    Reason.IRIS_TOO_SMALL: "the iris is too small: move closer",
    Reason.IRIS_HIDDEN: "too little of the iris shows: open the eye wide",
    Reason.OFF_CENTRE: "the iris is cut off by the edge of the picture: centre the eye",
    Reason.LOOKING_AWAY: "the eye is turned away: look into the camera",
    Reason.BLURRED: "the picture is blurred: hold still, and check the focus",
    Reason.GLARE: "light washes out the iris: avoid glare, and take off glasses",
    Reason.TOO_DARK: "the iris is too dark: add light",
    Reason.NO_TEXTURE: "the iris shows too little texture: hold still, and check the focus and the light",
    Reason.SEVERAL_PEOPLE: "the picture shows the eyes of more than one person: show one person at a time",
    Reason.TOO_LITTLE_OVERLAP: "the two captures show different parts of the iris: open the eye wide",
    Reason.IMAGE_REQUIRED: "some subjects are searched under an earlier recipe: send an image, and not a template",
    Reason.LIVENESS_REQUIRED: "this gallery checks liveness: ask for a challenge, and film the eye while it is shown",
    Reason.NOT_LIVE: "the pupil did not follow the light: keep one eye open and in view, and try a new challenge",
}
