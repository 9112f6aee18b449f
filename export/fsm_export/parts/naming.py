"""The `name.*` golden vectors of docs/specifications/naming.md: the host's own loop, with PyTorch for its graphs."""

from itertools import permutations, product

import numpy as np
from PIL import Image

from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.naming.namer import Namer
from fewshot_mobile.runtime.photos.images import Pixels
from fsm_export.checks import naming_task as task
from fsm_export.checks.finding_task import objects_in
from fsm_export.checks.trial import judged_answers
from fsm_export.parts.golden import TEACH, Golden
from fsm_export.parts.pictures import Placed, dimmed, scene_of

SIZE = (144, 108)
ONE_THING = [Placed(1, 15, 30, 12, 84)]
AZIMUTHS = (15, 120)


def naming_vectors(bundle: InMemoryBundle, golden: Golden) -> Golden:
    """`golden` has the vectors of the head and of the finder, which between them teach the objects."""
    known = golden | {"name.photos": _photos(bundle, golden)}
    known |= task.name(bundle.run, bundle.manifest, known)
    if "trial.photos" in golden:
        known["trial.judged"] = judged_answers(bundle.run, bundle.manifest, golden)
    return {name: np.array(value, order="C") for name, value in known.items() if name not in golden}


def _photos(bundle: InMemoryBundle, golden: Golden) -> Pixels:
    """A taught thing by lamplight, two of them together, and what was taught as "none of these"."""
    vetoed = ToyPhoto(*TEACH[-1]).open().resize(SIZE)
    return np.stack([dimmed(scene_of(ONE_THING, SIZE, seed=2)), _two_things(bundle, golden), np.asarray(vetoed)])


def _two_things(bundle: InMemoryBundle, golden: Golden) -> Pixels:
    """The first frame in which this model sees more than one place, if there is any."""
    namer = Namer(bundle.manifest, bundle.run)
    adaptation = task.golden_adaptation(bundle.run, bundle.manifest, golden)
    for azimuth, (left, right) in product(AZIMUTHS, permutations(range(objects_in(golden)), 2)):
        frame = scene_of([Placed(left, azimuth, 0, 30, 66), Placed(right, azimuth, 62, 10, 82)], SIZE, seed=3)
        _, looks = namer.examine(adaptation, Image.fromarray(frame))
        if len(looks) > 1:
            break
    return frame
