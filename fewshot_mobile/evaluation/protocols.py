"""The protocols of `fsm evaluate`. Each checks a set at once, and gives the function that then scores a model on it."""

from collections.abc import Callable
from typing import get_args

from fewshot_mobile.data.answers import Asking
from fewshot_mobile.data.clips import clipped
from fewshot_mobile.data.held_out import STRANGERS, WAYS
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.data.layouts.public_folders import ORBIT
from fewshot_mobile.evaluation import orbit, studies
from fewshot_mobile.evaluation.episodic import evaluate
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.evaluation.learners import as_users_meet_it, learner_for
from fewshot_mobile.evaluation.results import Request, Result, Run
from fewshot_mobile.evaluation.tasks import fixed_tasks, meta_dataset_tasks, scored
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import Traits, as_classifier
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError

CLIP_FRAMES = 6
CLIP_SPOILED = 0.7
_NO_CLIPS = 'the clips protocol needs a model whose kind is "composed", such as one from the recipe v-cnaps'


def _strangers(traits: Traits) -> int:
    return STRANGERS if traits.meets_strangers else 0


def _fixed(model: Model, images: ImageSet, request: Request) -> Run:
    head = learner_for(model)
    traits = head.model.traits
    drawn = fixed_tasks(images, request, traits.most_classes or WAYS, _strangers(traits))
    return lambda report: scored(as_users_meet_it(head, request), drawn, request, report)


def _clips(model: Model, images: ImageSet, request: Request) -> Run:
    if not as_classifier(model, _NO_CLIPS).traits.takes_clips:
        raise FsmError(_NO_CLIPS)
    return _fixed(model, clipped(images, CLIP_FRAMES, CLIP_SPOILED), request)


def _transduction(model: Model, images: ImageSet, request: Request) -> Run:
    learner = learner_for(model)
    drawn = fixed_tasks(images, request, learner.model.traits.most_classes or WAYS, strangers=0)
    return lambda report: Result(
        [
            ({"asked": asking, **tasks.facts}, evaluate(learner, tasks.episodes, report, asking))
            for tasks in drawn
            for asking in get_args(Asking)
        ]
    )


def _meta_dataset(model: Model, images: ImageSet, request: Request) -> Run:
    head = learner_for(model)
    drawn = meta_dataset_tasks(images, request, _strangers(head.model.traits))
    return lambda report: scored(as_users_meet_it(head, request), drawn, request, report)


def _orbit(model: Model, images: ImageSet, request: Request) -> Run:
    head = learner_for(model)
    if images.layout != ORBIT:
        raise FsmError(f"{images.name} is in the layout of {images.layout}, and the orbit protocol needs ORBIT's")
    if head.model.traits.is_transductive:
        raise FsmError(
            "the orbit protocol is causal, and transductive batch norm would let later frames inform an answer"
        )

    def run(report: Report) -> Result:
        learner = as_users_meet_it(head, request)
        scores = orbit.score_videos(learner, images, request.episodes or orbit.TASKS, request.seed, report)
        if learner is head:
            a_frame = orbit.multiply_accumulates_a_frame(head.model)
            costs = {score.user: a_frame * score.context_frames for score in scores}
        else:
            costs = orbit.multiply_accumulates_by_user(head.model, images)
        lines = []
        for user in (*dict.fromkeys(score.user for score in scores), None):
            videos = [score for score in scores if user in (None, score.user)]
            cost = Figure.of([*{score.user: costs[score.user] for score in videos}.values()]).mean
            facts = {"user": user or "all", "videos": len(videos), "personalising_gmacs": round(cost / 1e9, 2)}
            names = ("frame_accuracy", "video_accuracy")
            lines.append((facts, {name: Figure.of([getattr(score, name) for score in videos]) for name in names}))
        return Result(lines)

    return run


PROTOCOLS: dict[str, Callable[[Model, ImageSet, Request], Run]] = {
    "fixed": _fixed,
    "meta-dataset": _meta_dataset,
    "orbit": _orbit,
    "clips": _clips,
    "transduction": _transduction,
    "continual": studies.continual_learning,
    "active": studies.active_learning,
    "views": studies.view_reconstruction,
}
OF_THE_HEAD_ALONE = ("transduction", "continual", "active")
"""These study the head itself, and adapt or ask too often for a closer look at each photo."""
