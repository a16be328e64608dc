"""Rewrites the golden images and templates. Run it only for a new recipe."""

from pathlib import Path

from PIL import Image

import irisdex
from irisdex.recipes import SHIPPED
from irisdex.rendering import Shot, render_eye

for name, colour in (("infrared", False), ("colour", True)):
    path = Path(__file__).with_name(f"{name}.png")
    Image.fromarray(render_eye(7, Shot(width=280, height=210, radius=70, colour=colour)).pixels).save(path)
    for recipe in SHIPPED:
        path.with_suffix(f".{recipe}.template").write_bytes(irisdex.extract(path, recipe=recipe).to_bytes())
