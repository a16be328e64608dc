"""The whole of extraction."""

import threading

from irisdex.core.capture import Capture, ImageFile, LocatedEye
from irisdex.core.stages import Encoder, Localizer, Segmenter
from irisdex.ingest.decoding import decode
from irisdex.parallel import cores


class Pipeline:
    def __init__(self, segmenter: Segmenter, localizer: Localizer, encoder: Encoder) -> None:
        self._segmenter, self._localizer, self._encoder = segmenter, localizer, encoder
        # A large image takes hundreds of megabytes to decode, and more of them at once than cores gains nothing.
        self._decoding = threading.Semaphore(cores())

    def extract(self, file: ImageFile, *, mirror: bool = False) -> Capture:
        with self._decoding:
            frame = decode(file)
        masks = self._segmenter.segment(frame)
        boundaries = self._localizer.localize(masks)
        return self._encoder.encode(LocatedEye(frame, masks, boundaries), mirror=mirror)
