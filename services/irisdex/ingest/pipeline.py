"""The whole of extraction: from a still, a record or a video to its eyes."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from PIL.Image import Transpose

from irisdex import records
from irisdex.core.capture import Capture, Frame, ImageFile, LocatedEye, Masks, Purpose
from irisdex.core.errors import InvalidImage, UnusableCapture
from irisdex.core.geometry import Window
from irisdex.core.observing import stage
from irisdex.core.quality import ENROLMENT_QUALITY, PROBE_QUALITY
from irisdex.core.reasons import Reason
from irisdex.core.sides import Side
from irisdex.core.stages import Describer, Encoder, Localizer, Segmenter
from irisdex.ingest import pictures, video
from irisdex.ingest.decoding import Picture
from irisdex.ingest.grading import grade
from irisdex.ingest.measures import Examination
from irisdex.parallel import cores, in_parallel

_BEST_FRAMES = 3
_FRAMES_APART = 0.25
"""Seconds. Frames nearer than this are the same picture."""
_NEARLY_AS_GOOD = 0.8

Seen = tuple[Capture, LocatedEye | None]


class Pipeline:
    def __init__(
        self, segmenter: Segmenter, localizer: Localizer, encoder: Encoder, describer: Describer | None = None
    ) -> None:
        """With a describer, templates carry features, and pictures keep their colour."""
        self._describer, self._colour = describer, describer is not None
        self._segmenter, self._localizer, self._encoder = segmenter, localizer, encoder
        # A large image takes hundreds of megabytes to decode, and more of them at once than cores gains nothing.
        # Videos take turns apart, or stills would wait seconds behind them.
        self._decoding, self._playing = threading.Semaphore(cores()), threading.Semaphore(cores())

    def extract(self, file: ImageFile, purpose: Purpose) -> list[Capture]:
        return [capture for capture, _ in self.eyes(file, purpose)]

    def eyes(self, file: ImageFile, purpose: Purpose) -> list[Seen]:
        """As `extract`, and with each capture the eye that it was made from."""
        alone = False
        if (images := records.representations(file)) is not None:
            seen = [each for image in images for each in self._representation(file, image, purpose)]
        elif (frames := video.frames(file, tracking=purpose is Purpose.TRACK, colour=self._colour)) is not None:
            with self._playing:
                seen = self._clip(frames, purpose)
            if not seen:
                raise InvalidImage(f"{file.name}: the video is damaged or truncated (it has no frames)")
        else:
            with self._picture(file) as picture:
                seen = self._still(picture, purpose)
            alone = len(seen) == 1
        if purpose is Purpose.TRACK:
            return seen
        # A caller who names a side, of a file that has both, means that eye.
        seen = [each for each in seen if each[0].side is file.side is not Side.UNKNOWN] or seen
        return [(self._finished(*each, purpose, alone), each[1]) for each in sorted(seen, key=_worth, reverse=True)]

    @contextmanager
    def _picture(self, file: ImageFile, *turns: Transpose) -> Iterator[Picture]:
        with ExitStack() as turn:
            turn.enter_context(self._decoding)
            with stage("decoding"):
                picture = Picture.read(file, *turns, colour=self._colour)
            if picture.frame.shrunk == 1:
                turn.close()
            yield picture

    def _representation(self, file: ImageFile, image: records.Representation, purpose: Purpose) -> list[Seen]:
        turns = [Transpose.FLIP_LEFT_RIGHT] * (not image.left_to_right)
        turns += [Transpose.FLIP_TOP_BOTTOM] * (not image.top_to_bottom)
        with self._picture(ImageFile(f"{file.name}: an image in the record", image.data), *turns) as picture:
            capture, eye = max(self._still(picture, purpose), key=_worth)
        return [(replace(capture, side=image.side), eye)]

    def _clip(self, frames: Iterable[video.Timed], purpose: Purpose) -> list[Seen]:
        def look(timed: video.Timed) -> list[Seen]:
            return [(replace(capture, seconds=timed[0]), eye) for capture, eye in self._still(timed[1], purpose)]

        if purpose is Purpose.TRACK:
            return [(capture, None) for seen in in_parallel(look, frames) for capture, _ in seen]
        best: list[list[Seen]] = []
        faults: Counter[tuple[Reason, ...]] = Counter()
        for seen in in_parallel(look, frames):
            best = _best_frames([*best, seen])
            faults.update(capture.reasons for capture, _ in seen)
        if best and not any(capture.template for capture, _ in best[0]):
            capture, eye = best[0][0]
            return [(replace(capture, reasons=faults.most_common(1)[0][0]), eye)]
        least = _NEARLY_AS_GOOD * max((capture.quality for seen in best[:1] for capture, _ in seen), default=0)
        return [
            each for seen in best for each in seen if seen is best[0] or (each[0].template and each[0].quality >= least)
        ]

    def _still(self, picture: Picture, purpose: Purpose) -> list[Seen]:
        try:
            with stage("segmentation"):
                found = self._segmenter.segment(picture.frame)
        except UnusableCapture as unusable:
            shown = pictures.thumbnail(picture.frame) if purpose is Purpose.EXPLANATION else None
            return [(Capture(None, reasons=unusable.reasons, picture=shown), None)]
        seen = [self._eye(*self._closer(picture, masks), purpose) for masks in found]
        return [(replace(capture, side=side), eye) for (capture, eye), side in zip(seen, _sides(found), strict=True)]

    def _closer(self, picture: Picture, masks: Masks) -> tuple[Frame, Masks]:
        """An iris that is small in a shrunken frame is outlined again, in the file's own pixels."""
        if detail := picture.detail(Window.around(*masks.window.centre, 1.5 * masks.window.side)):
            with suppress(UnusableCapture), stage("segmentation"):
                return detail, self._segmenter.segment(detail)[0]
        return picture.frame, masks

    def _eye(self, frame: Frame, masks: Masks, purpose: Purpose) -> Seen:
        eye = None
        try:
            with stage("localization"):
                eye = LocatedEye(frame, masks, self._localizer.localize(masks))
            with stage("encoding"):
                template = self._encoder.encode(eye)
        except UnusableCapture as unusable:
            shown = pictures.thumbnail(frame) if purpose is Purpose.EXPLANATION else None
            return Capture(None, reasons=unusable.reasons, picture=shown), eye
        quality, dilation = grade(eye, template), eye.boundaries.pupil.radius / eye.boundaries.iris.radius
        if quality < (ENROLMENT_QUALITY if purpose is Purpose.ENROLMENT else PROBE_QUALITY):
            return Capture(None, quality, (Reason.NO_TEXTURE,)), eye
        return Capture(template, quality, dilation=dilation), eye

    def _finished(self, capture: Capture, eye: LocatedEye | None, purpose: Purpose, alone: bool) -> Capture:
        """What takes time, and is wanted of the chosen eyes only."""
        if eye and purpose is Purpose.EXPLANATION:
            capture = replace(capture, picture=pictures.outlined(eye), strip=pictures.unwrapped(eye))
        if eye and (purpose is Purpose.REPORT or not capture.template):
            examination = Examination(eye)
            measures = examination.measures()
            return replace(capture, measures=measures, reasons=examination.faults(measures) or capture.reasons)
        if eye and capture.template and self._describer and purpose in (Purpose.SEARCH, Purpose.TRAINING):
            features = self._describer.describe(eye, turns=purpose is Purpose.TRAINING)
            capture = replace(capture, template=replace(capture.template, features=features))
        if eye and purpose is Purpose.ENROLMENT and not alone:
            capture = replace(capture, picture=pictures.eye_alone(eye))
        return capture


def _worth(seen: Seen) -> tuple[bool, int, bool]:
    return bool(seen[0].template), seen[0].quality, bool(seen[1])


def _best_frames(frames: Sequence[list[Seen]]) -> list[list[Seen]]:
    kept: list[list[Seen]] = []
    for seen in sorted(frames, key=lambda each: max(map(_worth, each)), reverse=True):
        if all(abs((seen[0][0].seconds or 0) - (other[0][0].seconds or 0)) >= _FRAMES_APART for other in kept):
            kept.append(seen)
    return kept[:_BEST_FRAMES]


def _sides(found: Sequence[Masks]) -> list[Side]:
    """Of two eyes that are about level, the one on the left of the picture is the person's right."""
    if len(found) == 2:
        (x, y), (other_x, other_y) = (masks.window.centre for masks in found)
        if abs(y - other_y) < abs(x - other_x):
            return [Side.RIGHT, Side.LEFT] if x < other_x else [Side.LEFT, Side.RIGHT]
    return [Side.UNKNOWN] * len(found)
