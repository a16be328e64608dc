"""A live stream: frames are screened as they come, until one is good enough."""

from dataclasses import replace

from irisdex.core.capture import ImageFile, Purpose
from irisdex.core.limits import MAX_STREAM_FRAMES
from irisdex.core.quality import GOOD_QUALITY, Quality
from irisdex.core.stages import Ingest
from irisdex.ingest.grading import report

_PATIENCE = 30
"""Frames that are fit to use, but not good, after which the best of them will do: some eyes never score higher."""


class Screening:
    def __init__(self, ingest: Ingest, *, enrolment: bool) -> None:
        self._ingest, self._enrolment = ingest, enrolment
        self._frames = self._fit = 0
        self._worth = (False, -1, False)
        self.best: ImageFile | None = None

    def offer(self, frame: ImageFile) -> Quality:
        quality = report(self._ingest.extract(frame, Purpose.REPORT))
        fit = quality.fit_to_enrol if self._enrolment else bool(quality)
        self._frames, self._fit = self._frames + 1, self._fit + fit
        if (worth := (fit, quality.score, bool(quality.eyes[0].measures))) > self._worth:
            self._worth, self.best = worth, frame
        return quality if fit else replace(quality, decision="retake")

    @property
    def done(self) -> bool:
        return self._worth >= (True, GOOD_QUALITY) or self._fit >= _PATIENCE or self._frames >= MAX_STREAM_FRAMES
