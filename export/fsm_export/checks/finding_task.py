"""The golden task of finding: level some pictures, teach the golden photos, and search one scene. It needs no torch."""

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding.blocks import blocks_of
from fewshot_mobile.runtime.finding.finder import Finder
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fewshot_mobile.runtime.finding.views import ViewMaker
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.learning.trunk import Trunk
from fewshot_mobile.runtime.photos.levelling import levelled, levelled_pixels
from fewshot_mobile.runtime.results import no_progress
from fsm_export.checks.guiding import Found, Guide, RunBy, Stage, in_use, prefixed
from fsm_export.checks.parity import RunGraph, Tensors


def level(golden: Tensors) -> Found:
    return {"find.level.after": np.stack([levelled_pixels(picture) for picture in golden["find.level.before"]])}


def cells_alone(run: RunGraph, manifest: Manifest, golden: Tensors) -> Found:
    """Of the first teaching photo, from PyTorch's trunk."""
    outputs = run(CELLS, {name: golden[f"first.{name}"] for name in manifest.graphs[CELLS].input_shapes})
    return prefixed("find.cells", outputs)


def matching_alone(run: RunGraph, manifest: Manifest, golden: Tensors) -> Found:
    """The two graphs that compare, on PyTorch's cells and views."""
    cells = {name: golden[f"find.cells.{name}"] for name in manifest.graphs[CELLS].output_shapes}
    return matching(run, manifest, cells, golden)


def matching(run: RunGraph, manifest: Manifest, cells: Tensors, golden: Tensors) -> Found:
    state = state_in(golden)
    rows = len(state["counts"])
    block = blocks_of(state, range(rows), manifest.graphs[LOCATE].input_shapes)[0]
    found: Found = {}
    for graph in (LOCATE, VERIFY):
        outputs = run(graph, {**cells, **block.tensors})
        used = {name: value[in_use(graph, rows)] for name, value in outputs.items()}
        found |= prefixed(f"find.{graph.removeprefix('finder_')}", used)
    return found


def teach(run: RunGraph, manifest: Manifest, golden: Tensors) -> Found:
    """What the graphs say of each photo's subject, the boxes that PyTorch's answers lead to, and the finder's state."""
    stages = {
        CELLS: Stage("find.guess", ("subject", "subject_view")),
        LOCATE: Stage("find.seek", ("heat", "boxes"), objects=1),
    }
    guide = Guide(run, golden, stages)
    maker = ViewMaker(RunBy(guide.run, manifest), Trunk(RunBy(run, manifest)))
    teaching_set = TeachingSet.of_pixels(golden["find.photos"], golden["teach.labels"].tolist())
    subjects = [box for photos in maker.rows_of(teaching_set) for box in maker.subjects.of(photos)]
    found = guide.finish() | {"find.subjects": np.array(subjects, np.float32)}
    return found | prefixed("find.state", maker.state(teaching_set, no_progress))


def search(run: RunGraph, manifest: Manifest, golden: Tensors, taught: Tensors) -> Found:
    """What each call of the two comparing graphs gave, and the hits. `taught` is as `teach` gives it."""
    state = state_in(taught)
    objects = objects_in(golden)
    stages = {
        LOCATE: Stage("find.scan", ("heat", "boxes"), objects),
        VERIFY: Stage("find.look", ("odds", "boxes"), len(state["counts"])),
    }
    guide = Guide(run, golden, stages)
    hits = Finder(manifest, guide.run, state, range(objects)).find(levelled(Image.fromarray(golden["find.scene"])))
    return guide.finish() | {
        "find.hits.labels": np.array([hit.label for hit in hits], np.int32),
        "find.hits.odds": np.array([hit.odds for hit in hits], np.float32),
        "find.hits.boxes": np.array([hit.box for hit in hits], np.float32),
    }


def state_in(taught: Tensors) -> Found:
    return {name: taught[f"find.state.{name}"] for name in ("views", "portraits", "counts")}


def objects_in(golden: Tensors) -> int:
    return int(golden["teach.labels"].max()) + 1
