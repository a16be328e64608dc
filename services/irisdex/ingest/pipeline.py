"""The whole of extraction."""

from irisdex.core.capture import Capture, ImageFile, LocatedEye
from irisdex.core.stages import Encoder, Localizer, Segmenter
from irisdex.ingest.decoding import decode


class Pipeline:
    def __init__(self, segmenter: Segmenter, localizer: Localizer, encoder: Encoder) -> None:
        self._segmenter, self._localizer, self._encoder = segmenter, localizer, encoder

    def extract(self, file: ImageFile, *, mirror: bool = False) -> Capture:
        frame = decode(file)
        masks = self._segmenter.segment(frame)
        boundaries = self._localizer.localize(masks)
        return self._encoder.encode(LocatedEye(frame, masks, boundaries), mirror=mirror)
