"""The protocols that are not plain episodes: continual learning, active learning and view reconstruction."""

import random
from collections import defaultdict
from itertools import product
from typing import Any

from fewshot_mobile.data.episodes import EpisodeShape, check_sizes
from fewshot_mobile.data.imageset import ImageClass, ImageSet
from fewshot_mobile.evaluation import active, continual, views
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.evaluation.learners import learner_for
from fewshot_mobile.evaluation.results import Request, Result, Run, curves
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.learners import Learner
from fewshot_mobile.models.research.views import as_view_generator
from fewshot_mobile.runtime.coaching.suggestions import ACQUISITIONS
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError

CONTINUAL_RUNS = 30
CONTINUAL_SHOTS = (1, 10, 100)
CONTINUAL_TARGETS = 1000
ACTIVE_RUNS = 20
ACTIVE_SHOTS = 5
ACTIVE_TARGETS = 5
ACTIVE_WAYS = 20
VIEW_TASKS = 200


def continual_learning(model: Model, images: ImageSet, request: Request) -> Run:
    """Classes arrive in the set's order: in pairs for ten or fewer, as in Split MNIST, and otherwise in tens."""
    learner = learner_for(model)
    ways = _one(request.ways, "--ways") or (2 if len(images.classes) <= 10 else 10)
    fewest = min(each.size for each in images.classes)
    all_shots = request.shots or [shots for shots in CONTINUAL_SHOTS if shots < max(fewest, 2)]
    check_sizes(images, EpisodeShape((ways, ways), (max(all_shots),) * 2), "test")
    methods = continual.methods_of(learner)
    runs = request.episodes or CONTINUAL_RUNS
    targets = request.targets or CONTINUAL_TARGETS

    def run(report: Report) -> Result:
        lines = []
        series = {}
        for shots, method in product(all_shots, methods):
            results = []
            for number in range(runs):
                report(f"{method}, {shots} shots", number / runs)
                rng = random.Random(f"{request.seed} {number}")
                results.append(
                    continual.run_sequence(learner, images, methods[method], ways, shots, targets, rng, request.plot)
                )
            heads = {
                name: [Figure.of([each[column] for each in stage]) for stage in zip(*results, strict=True)]
                for column, name in enumerate(("single_head", "multi_head"))
            }
            lines.append(({"method": method, "shots": shots, "runs": runs}, {name: heads[name][-1] for name in heads}))
            series[f"{method}, {shots} shots, single head"] = dict(enumerate(heads["single_head"], 1))
        return Result(lines, curves("tasks seen", series))

    return run


def active_learning(model: Model, images: ImageSet, request: Request) -> Run:
    """The groups of classes, such as alphabets, take turns."""
    learner = learner_for(model)
    ways = _one(request.ways, "--ways") or ACTIVE_WAYS
    shots = _one(request.shots, "--shots") or ACTIVE_SHOTS
    targets = request.targets or ACTIVE_TARGETS
    if request.keep_film and not learner.model.traits.fits_head_alone:
        raise FsmError("MAML has no head to fit apart from its backbone; leave out --keep-film")
    check_sizes(images, EpisodeShape(), "test")
    if small := [each for each in images.classes if each.size <= shots + targets]:
        raise FsmError(
            f"the class {small[0].name} of {images.name} has {small[0].size} photos, and {shots} shots, {targets} "
            f"targets and a pool need {shots + targets + 1}; lower --shots or --targets"
        )
    by_group: dict[str, list[ImageClass]] = defaultdict(list)
    for image_class in images.classes:
        by_group[image_class.group].append(image_class)
    groups = [group for group in by_group.values() if len(group) > 1] or [list(images.classes)]
    runs = request.episodes or ACTIVE_RUNS

    def run(report: Report) -> Result:
        measured: dict[str, list[list[float]]] = defaultdict(list)
        for number in range(runs):
            report("choosing photos", number / runs)
            rng = random.Random(f"{request.seed} {number}")
            group = groups[number % len(groups)]
            task = active.Task.draw(rng.sample(group, min(ways, len(group))), shots, targets, rng)
            chooser: Learner = active.with_fixed_film(learner, task) if request.keep_film else learner
            for acquisition in (None, *ACQUISITIONS):
                measured[acquisition or "random"].append(active.learning_curve(chooser, task, acquisition))
        lines = []
        for name, rows in measured.items():
            figures = {"first": Figure.of([row[0] for row in rows]), "last": Figure.of([row[-1] for row in rows])}
            if name != "random":
                figures["gain_over_random"] = Figure.of(
                    [a[-1] - b[-1] for a, b in zip(rows, measured["random"], strict=True)]
                )
            facts: dict[str, object] = {"acquisition": name, "shots": shots, "runs": runs}
            if request.per_episode:
                facts["curves"] = [[round(value, 2) for value in row] for row in rows]
            lines.append((facts, figures))
        # As gains, since groups differ far more in their accuracy than in what new labels add to it.
        gains = {name: ([value - row[0] for value in row] for row in rows) for name, rows in measured.items()}
        series = {name: dict(enumerate(map(Figure.of, zip(*rows, strict=False)))) for name, rows in gains.items()}
        return Result(lines, curves("photos labelled", series, "accuracy gained, points"))

    return run


def view_reconstruction(model: Model, images: ImageSet, request: Request) -> Run:
    generator = as_view_generator(
        model, "the views protocol needs a view generator; train one with the recipe versa-views"
    )
    all_shots = request.shots or (1, 5)
    tasks = request.episodes or VIEW_TASKS
    check_sizes(images, EpisodeShape((1, 1), (max(all_shots),) * 2), "test")

    def draw(axes: Any) -> None:
        picture = views.comparison(generator, images, request.seed, shots=all_shots)
        axes.imshow(picture.cpu().numpy(), cmap="gray", vmin=0, vmax=1)
        counts = " and ".join(map(str, all_shots))
        axes.set(xticks=[], yticks=[], xlabel=f"left: views given\nright: true views, above those drawn from {counts}")

    def run(report: Report) -> Result:
        lines = []
        for number, shots in enumerate(all_shots):
            report("generating views", number / len(all_shots))
            facts = {"shots": shots, "tasks": tasks, "objects": min(tasks, len(images.classes))}
            lines.append((facts, views.score_views(generator, images, shots, tasks, request.seed)))
        return Result(lines, draw)

    return run


def _one(values: Any, option: str) -> int | None:
    if len(values) > 1:
        raise FsmError(f"this protocol takes {option} only once")
    return next(iter(values), None)
