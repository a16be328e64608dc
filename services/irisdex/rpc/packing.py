"""Values <-> messages."""

from dataclasses import asdict

import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.capture import Frame, Masks
from irisdex.core.errors import InvalidArgument
from irisdex.core.geometry import Boundaries, Ellipse, Window
from irisdex.core.recipe import RecipeKey
from irisdex.core.template import Template
from irisdex.rpc.v1 import values_pb2 as wire


def pack_recipe(recipe: RecipeKey) -> wire.Recipe:
    return wire.Recipe(id=recipe.id, method=recipe.method)


def unpack_recipe(message: wire.Recipe) -> RecipeKey:
    return RecipeKey(message.id, message.method)


def pack_picture(pixels: Bytes) -> wire.Picture:
    return wire.Picture(height=pixels.shape[0], width=pixels.shape[1], pixels=pixels.tobytes())


def unpack_picture(message: wire.Picture) -> Bytes:
    pixels = np.frombuffer(message.pixels, np.uint8)
    if not 0 < len(pixels) == message.height * message.width:
        raise InvalidArgument("a picture's pixels do not fill its height and width")
    return pixels.reshape(message.height, message.width)


def pack_frame(frame: Frame) -> wire.Frame:
    colour = b"" if frame.colour is None else frame.colour.tobytes()
    return wire.Frame(pixels=pack_picture(frame.pixels), shrunk=frame.shrunk, colour=colour)


def unpack_frame(message: wire.Frame) -> Frame:
    pixels, colour = unpack_picture(message.pixels), np.frombuffer(message.colour, np.uint8)
    if colour.size not in (0, 3 * pixels.size):
        raise InvalidArgument("a frame's colours do not fill its height and width")
    return Frame(pixels, max(message.shrunk, 1), colour.reshape(*pixels.shape, 3) if colour.size else None)


def pack_masks(masks: Masks) -> wire.Masks:
    pupil, iris, visible = map(pack_picture, (masks.pupil, masks.iris, masks.visible))
    return wire.Masks(**asdict(masks.window), pupil=pupil, iris=iris, visible=visible)


def unpack_masks(message: wire.Masks) -> Masks:
    window = Window(message.left, message.top, message.side)
    return Masks(window, *map(unpack_picture, (message.pupil, message.iris, message.visible)))


def pack_boundaries(boundaries: Boundaries) -> wire.Boundaries:
    return wire.Boundaries(**asdict(boundaries))


def unpack_boundaries(message: wire.Boundaries) -> Boundaries:
    return Boundaries(*(Ellipse(each.x, each.y, each.xx, each.xy, each.yy) for each in (message.pupil, message.iris)))


def pack_template(template: Template) -> wire.Template:
    return wire.Template(recipe=template.recipe, code=template.code, features=template.features)


def unpack_template(message: wire.Template) -> Template:
    return Template(message.recipe, message.code, message.features)
