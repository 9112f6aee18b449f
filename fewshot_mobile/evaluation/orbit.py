"""ORBIT's protocol (Massiceti et al., 2021): teach all of one user's objects, then answer their clutter videos."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from fewshot_mobile.data.imageset import ImageClass, ImageSet, Photo
from fewshot_mobile.models.classifier import AnyClassifier
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.learners import Learner, RuntimeLearner
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError

TASKS = 50
FEWEST_FRAMES = 50
MOST_FRAMES = 200
CONTEXT_FRAMES = 8


@dataclass(frozen=True)
class VideoScore:
    """Means over the tasks, as percentages."""

    user: str
    frame_accuracy: float
    video_accuracy: float
    """How often the commonest answer was right."""
    context_frames: int


def score_videos(learner: Learner, images: ImageSet, tasks: int, seed: int, report: Report) -> list[VideoScore]:
    users = _objects_by_user(images)
    scores = []
    for number, (user, objects) in enumerate(users.items()):
        runs = []
        for task in range(tasks):
            report(f"user {user}", (number + task / tasks) / len(users))
            runs.append(list(_run_task(learner, objects, random.Random(f"{seed} {user} {task}"))))
        for video in zip(*runs, strict=True):
            frames, whole, context = (sum(column) / tasks for column in zip(*video, strict=True))
            scores.append(VideoScore(user, frames, whole, round(context)))
    if not scores:
        raise FsmError(f"{images.name} has no clutter video with {FEWEST_FRAMES} frames that show their object")
    return scores


@torch.no_grad()
def multiply_accumulates_a_frame(model: AnyClassifier) -> int:
    """What personalising costs for each context frame, with nothing cached."""
    photo = torch.zeros(1, model.config.size, model.config.size, 3, device=model.device)
    label = torch.zeros(1, dtype=torch.long, device=model.device)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model.adapt(model.from_pixels(photo), label)
    return int(counter.get_total_flops()) // 2


def multiply_accumulates_by_user(model: AnyClassifier, images: ImageSet) -> dict[str, int]:
    """What the runtime's teaching costs each user. It is not the same for every frame, so a whole task is counted."""
    costs = {}
    for user, objects in _objects_by_user(images).items():
        learner = RuntimeLearner(InMemoryBundle(model))
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            learner.adapt(*zip(*_context(objects, random.Random(0)), strict=True))
        costs[user] = int(counter.get_total_flops()) // 2
    return costs


def _objects_by_user(images: ImageSet) -> dict[str, list[ImageClass]]:
    users: dict[str, list[ImageClass]] = defaultdict(list)
    for image_class in images.classes:
        users[image_class.group].append(image_class)
    return users


def _some(frames: Sequence[Photo], count: int, rng: random.Random) -> list[Photo]:
    return rng.sample(frames, min(count, len(frames)))


def _context(objects: Sequence[ImageClass], rng: random.Random) -> list[tuple[Photo, int]]:
    return [
        (photo, label)
        for label, each in enumerate(objects)
        for video in each.recordings
        for photo in _some(video, CONTEXT_FRAMES, rng)
    ]


def _run_task(
    learner: Learner, objects: Sequence[ImageClass], rng: random.Random
) -> Iterator[tuple[float, float, int]]:
    """Each frame is answered alone, so no later frame can inform it."""
    context = _context(objects, rng)
    adaptation = learner.adapt(*zip(*context, strict=True))
    for label, image_class in enumerate(objects):
        for video in (video for video in image_class.target_recordings if len(video) >= FEWEST_FRAMES):
            answers = learner.predict(adaptation, _some(video, MOST_FRAMES, rng)).logits.argmax(1).tolist()
            commonest = Counter(answers).most_common(1)[0][0]
            yield 100 * answers.count(label) / len(answers), 100 * (commonest == label), len(context)
