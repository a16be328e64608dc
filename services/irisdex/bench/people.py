"""The real or rendered eyes of a benchmark."""

import io
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from irisdex.bench.fillers import Fillers
from irisdex.core.backend import outcome_of
from irisdex.core.capture import ImageFile, Purpose, best_template
from irisdex.core.errors import InvalidManifest
from irisdex.core.template import Template
from irisdex.evaluation.sample import whole_manifest
from irisdex.ingest.sources import read_image
from irisdex.parallel import in_parallel
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.rendering import Shot, render_eye
from irisdex.wiring.stages import named_ingest

_RENDERED = 96
_LEAST_EYES = 20
_MOST_IMAGES = 4000


@dataclass(frozen=True, slots=True)
class Shown:
    file: ImageFile
    template: Template


@dataclass(frozen=True)
class People:
    """Half of the people lend their codes to the fillers, and only the others are ever searched for."""

    eyes: list[list[Shown]]
    """Each has two images or more."""
    donors: list[Template]

    @classmethod
    def of(cls, manifest: str | None) -> "People":
        """Without a manifest they are rendered."""
        if manifest is None:
            wanted = [(eye, shot) for eye in range(_RENDERED) for shot in range(2 - eye % 2)]
            labelled = list(zip(((str(eye), "") for eye, _ in wanted), in_parallel(_rendered, wanted), strict=True))
        else:
            entries = whole_manifest(manifest)[:_MOST_IMAGES]
            labelled = [((entry.subject, entry.side), read_image(entry.path)) for entry in entries]
        ingest, eyes = named_ingest(DEFAULT_RECIPE)[1], defaultdict(list)

        def shown(file: ImageFile) -> Shown:
            return Shown(file, best_template(ingest.extract(file, Purpose.ENROLMENT)))

        for (eye, _), each in zip(
            labelled, in_parallel(outcome_of(shown), (file for _, file in labelled)), strict=True
        ):
            if isinstance(each, Shown):
                eyes[eye].append(each)
        lenders = set(list(dict.fromkeys(subject for (subject, _), _ in labelled))[1::2])
        own = [images for (subject, _), images in eyes.items() if subject not in lenders and len(images) > 1]
        donors = [each.template for (subject, _), images in eyes.items() if subject in lenders for each in images]
        if len(own) < _LEAST_EYES or not donors:
            raise InvalidManifest(f"{manifest}: a benchmark needs {2 * _LEAST_EYES} eyes with two usable images each")
        return cls(own, donors)

    @cached_property
    def fillers(self) -> Fillers:
        return Fillers(self.donors)

    def probes(self, count: int | None = None) -> list[Shown]:
        """Any image but an eye's first, which is the one to enrol. They come again if there are too few."""
        later = [eye[shot] for shot in range(1, max(map(len, self.eyes))) for eye in self.eyes if shot < len(eye)]
        return [later[number % len(later)] for number in range(count or len(later))]


def _rendered(wanted: tuple[int, int]) -> ImageFile:
    eye, shot = wanted
    Image.fromarray(render_eye(eye, Shot.typical(2 * eye + shot)).pixels).save(file := io.BytesIO(), "JPEG")
    return ImageFile(f"{eye}-{shot}.jpg", file.getvalue())
