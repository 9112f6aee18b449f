"""The protocols that only teach and ask: `fixed` and `meta-dataset`. They need no torch, so a bundle can take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from fewshot_mobile.data.answers import Answerer
from fewshot_mobile.data.episodes import META_DATASET, Episode, EpisodeShape
from fewshot_mobile.data.held_out import TARGETS, usual_shots
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.evaluation.episodic import draw_episodes, evaluate
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.evaluation.results import Request, Result, curves
from fewshot_mobile.runtime.results import Report

EPISODES = 20
META_DATASET_EPISODES = 600


@dataclass(frozen=True)
class Tasks:
    """The episodes behind one line of figures, and what that line says of them."""

    facts: Mapping[str, int]
    episodes: Sequence[Episode]


def fixed_tasks(images: ImageSet, request: Request, most_ways: int, strangers: int) -> list[Tasks]:
    """For each number of ways and of shots. `most_ways` holds only if the request names none."""
    ways = request.ways or [max(min(most_ways, len(images.classes)), 2)]
    shots = request.shots or [usual_shots(images)]
    count = request.episodes or EPISODES
    drawn = []
    for way, shot in product(sorted(set(ways)), sorted(set(shots))):
        shape = EpisodeShape((way, way), (shot, shot), request.targets or TARGETS)
        episodes = draw_episodes(images, shape, count, request.seed, bool(request.shots), strangers)
        drawn.append(Tasks({"ways": way, "shots": shot, "episodes": count}, episodes))
    return drawn


def meta_dataset_tasks(images: ImageSet, request: Request, strangers: int) -> list[Tasks]:
    count = request.episodes or META_DATASET_EPISODES
    return [Tasks({"episodes": count}, draw_episodes(images, META_DATASET, count, request.seed, strangers=strangers))]


def scored(learner: Answerer, drawn: Sequence[Tasks], request: Request, report: Report) -> Result:
    lines = [(tasks.facts, evaluate(learner, tasks.episodes, report)) for tasks in drawn]
    if "ways" not in drawn[0].facts:
        return Result(lines)
    across, other = ("ways", "shots") if len(request.ways) >= max(len(request.shots), 2) else ("shots", "ways")
    series: dict[str, dict[int, Figure]] = {}
    for facts, figures in lines:
        series.setdefault(f"{other}: {facts[other]}", {})[facts[across]] = figures["accuracy"]
    return Result(lines, curves(across, series))
