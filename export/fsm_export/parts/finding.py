"""The `find.*` golden vectors of docs/specifications/finder.md: the host's own loop, with PyTorch for its graphs."""

import numpy as np

from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.photos.images import Pixels
from fsm_export.checks import finding_task as task
from fsm_export.parts.golden import PHOTO_SIZE, Golden
from fsm_export.parts.pictures import LAMPLIGHT, Placed, dimmed, scene_of

SCENE_SIZE = (144, 108)
# Two taught toys, one of them twice, and a stranger. The third taught toy is absent.
SCENE = [Placed(0, 15, 0, 2, 62), Placed(1, 15, 82, 0, 56), Placed(0, 45, 94, 58, 48), Placed(4, 0, 36, 56, 50)]
# The first toy, beside a stranger that looks more like the subject.
MISLEADING = [Placed(5, 0, 14, 10, 64), Placed(0, 30, 68, 38, 44)]
LIGHTS = [
    (1.0, 1.0, 1.0),  # left as it is
    (0.68, 0.62, 0.5),  # just dim, so that little of its tint is removed
    LAMPLIGHT,
    (0.1, 0.07, 0.02),  # past the most gain and the most tint
    (0.0, 0.0, 0.0),
]
_SWATCH = (12, 16, 3)


def finding_vectors(bundle: InMemoryBundle, golden: Golden) -> Golden:
    """`golden` has the head's vectors, whose objects and labels these share."""
    run = bundle.run
    manifest = bundle.manifest
    known = golden | {
        "find.level.before": _swatches(),
        "find.photos": _teaching_photos(golden["teach.photos"]),
        "find.scene": scene_of(SCENE, SCENE_SIZE),
    }
    known |= task.level(known)
    known |= task.teach(run, manifest, known)
    known |= task.cells_alone(run, manifest, known)
    known |= task.matching_alone(run, manifest, known)
    known |= task.search(run, manifest, known, taught=known)
    return {name: np.array(value, order="C") for name, value in known.items() if name not in golden}


def _swatches() -> Pixels:
    noise = np.random.default_rng(0).integers(256, size=_SWATCH, dtype=np.uint8)
    return np.stack([dimmed(noise, light) for light in LIGHTS])


def _teaching_photos(plain: Pixels) -> Pixels:
    photos = plain.copy()
    photos[2] = scene_of(MISLEADING, PHOTO_SIZE, seed=1)
    photos[1] = dimmed(photos[1])
    return photos
