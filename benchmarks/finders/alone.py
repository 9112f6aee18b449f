"""Each object in a profile of its own, so that no other taught thing competes for a place."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from shared_trunk import shared_trunk

from fewshot_mobile.evaluation.scenes import Find, taught
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS, Found
from finders.trials import Photos, Results, Task, figures_at, rounded, run_task

PICTURES_KEPT = 64
"""Every profile scans the same tiles, so the trunk need see them only once."""


def measure(bundle: Bundle, tasks: Sequence[Task]) -> Results:
    runs = {}
    for task in tasks:
        with shared_trunk(bundle, PICTURES_KEPT), each_alone(bundle, task.scene_set.teach) as find:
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
