"""A camera on this machine."""

import time
from collections.abc import Iterator
from typing import cast

import cv2

from irisdex.core.arrays import Bytes
from irisdex.core.errors import InvalidImage
from irisdex.core.limits import MAX_VIDEO_SECONDS

_WANTED = {cv2.CAP_PROP_FRAME_WIDTH: 1920, cv2.CAP_PROP_FRAME_HEIGHT: 1080, cv2.CAP_PROP_BUFFERSIZE: 1}
"""A webcam starts at a size in which an iris is too small."""


def camera_frames(device: str) -> Iterator[Bytes]:
    """`device` is a number from 0, or whatever else OpenCV opens. It gives up after a minute."""
    camera = cv2.VideoCapture(int(device) if device.isdecimal() and len(device) < 4 else device)
    try:
        for setting, value in _WANTED.items():
            camera.set(setting, value)
        deadline, (delivered, frame) = time.monotonic() + MAX_VIDEO_SECONDS, camera.read()
        if not delivered:
            raise InvalidImage(
                f"camera {device}: gives no picture; check that it is connected, permitted and not in use"
            )
        while delivered and time.monotonic() < deadline:
            yield cast(Bytes, frame[..., -1] if frame.ndim == 3 else frame)  # Red, which OpenCV puts last.
            delivered, frame = camera.read()
    finally:
        camera.release()
