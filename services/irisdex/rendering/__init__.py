"""Synthetic eyes with exact labels, for the demo, the tests and segmenter training. No accuracy claim rests on them."""

from irisdex.rendering.eye import RenderedEye, render_eye
from irisdex.rendering.shot import Shot

__all__ = ["RenderedEye", "Shot", "render_eye"]
