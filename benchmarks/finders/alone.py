"""Each object in a profile of its own, so that no other taught thing competes for a place."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.evaluation.scenes import Find, taught
from fewshot_mobile.runtime.bundle.opening import Bundle, Tensors
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS, Found
from finders.trials import Photos, Results, Task, figures_at, rounded, run_task

PICTURES_KEPT = 64


def measure(bundle: Bundle, tasks: Sequence[Task]) -> Results:
    runs = {}
    for task in tasks:
        with _shared_trunk(bundle), each_alone(bundle, task.scene_set.teach) as find:
            runs[task.scene_set.name] = run_task(find, task)
    figures = {name: rounded(row, 1) for name, row in figures_at(runs, DEFAULT_STRICTNESS).items()}
    return {"default strictness": figures}


@contextmanager
def each_alone(bundle: Bundle, photos: Photos) -> Iterator[Find]:
    with ExitStack() as profiles:
        recognizers = [profiles.enter_context(taught(bundle, {name: own})) for name, own in photos.items()]

        def find(photo: Path) -> list[Found]:
            return [found for each in recognizers for found in each.find(photo, strictness=0)]

        yield find


@contextmanager
def _shared_trunk(bundle: Bundle) -> Iterator[None]:
    """Every profile scans the same tiles, so the trunk need see them only once."""
    run = Bundle.run
    side = bundle.manifest.photo.size

    @lru_cache(PICTURES_KEPT)
    def trunk(pixels: bytes) -> Tensors:
        return run(bundle, "trunk", {"photo": np.frombuffer(pixels, np.uint8).reshape(1, side, side, 3)})

    def run_shared(own: Bundle, graph_name: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        return trunk(tensors["photo"].tobytes()) if graph_name == "trunk" else run(own, graph_name, tensors)

    with mock.patch.object(Bundle, "run", run_shared):
        yield
