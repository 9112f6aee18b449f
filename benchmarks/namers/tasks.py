"""What is taught and what is asked, from classes and rooms that no model was trained on."""

import functools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from accuracy_tables import DOMAINS, THINGS
from finders.trials import TEST_SETS, rooms_for
from PIL import Image

from fewshot_mobile.data.episodes import Episode, EpisodeShape
from fewshot_mobile.data.imageset import FilePhoto, ImageSet, Photo
from fewshot_mobile.data.scenes.snapshots import Snapshot
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.evaluation.conditions import CONDITIONS, altered
from fewshot_mobile.evaluation.episodic import draw_episodes
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE

TASKS = 20
ROOMS = 5
UNLIKE = {1: (20, 5), 3: (20, 5), 10: (20, 3), 30: (10, 2), 100: (5, 1)}
"""By the number of objects: the tasks, and the photos of each object that are asked about."""
EMPTIED = {1: 30, 10: 10}
"""By the number of objects: the tasks."""
STRANGER = -1
AS_TAKEN = "as taken"
ROOM = "room"
PLACE = "place"


@dataclass(frozen=True)
class Question:
    kind: str
    """`AS_TAKEN`, one of `CONDITIONS`, `ROOM` or `PLACE`."""
    label: int
    photo: Photo
    open: Callable[[], Image.Image]


@dataclass(frozen=True)
class Task:
    set: str
    title: str
    number: int
    episode: Episode
    questions: Sequence[Question]


def _things(sets: Path) -> Iterator[Task]:
    rooms = _test_rooms(sets)
    for name in THINGS:
        for task in _tasks(open_set(sets / name).only("test"), "5 shots", 10, 5, 5, TASKS):
            yield _with_faults_and_rooms(task, rooms)


def _places(sets: Path) -> Iterator[Task]:
    cut_outs = open_set(sets / "objects").only("validation")
    rooms = _test_rooms(sets)
    for objects, count in EMPTIED.items():
        yield from (_emptied(cut_outs, objects, number, rooms) for number in range(count))


def _one_photo(sets: Path) -> Iterator[Task]:
    for name in THINGS:
        yield from _tasks(open_set(sets / name).only("test"), "1 shot", 10, 1, 5, TASKS)


def _unlike(sets: Path) -> Iterator[Task]:
    everything = ImageSet("unlike", open_set(sets / "instre").classes + open_set(sets / "dreambooth").classes)
    tests = everything.only("test")
    for objects, (count, asked) in UNLIKE.items():
        # There are only 75 test classes, so the largest tasks take INSTRE's validation classes too.
        yield from _tasks(
            tests if objects < len(tests.classes) else everything, f"{objects} unlike", objects, 5, asked, count
        )


def _domains(sets: Path) -> Iterator[Task]:
    for name in DOMAINS:
        yield from _tasks(open_set(sets / name).only("test"), "5 shots", 10, 5, 5, TASKS)


PARTS = {"things": _things, "places": _places, "one-photo": _one_photo, "unlike": _unlike, "domains": _domains}


def _test_rooms(sets: Path) -> list[Photo]:
    return [FilePhoto(path) for path in rooms_for(sets, TEST_SETS)]


def _plain(kind: str, label: int, photo: Photo) -> Question:
    return Question(kind, label, photo, functools.partial(photo.open, SHORT_SIDE))


def _tasks(images: ImageSet, title: str, ways: int, shots: int, asked: int, count: int) -> Iterator[Task]:
    shape = EpisodeShape((ways, ways), (shots, shots), asked)
    for number, episode in enumerate(draw_episodes(images, shape, count, seed=0)):
        questions = [_plain(AS_TAKEN, *pair) for pair in zip(episode.target_labels, episode.targets, strict=True)]
        questions += [_plain(AS_TAKEN, STRANGER, photo) for photo in episode.strangers]
        yield Task(images.name, title, number, episode, questions)


def _with_faults_and_rooms(task: Task, rooms: Sequence[Photo]) -> Task:
    """Each photo is asked about again, under the conditions in turn."""
    seed = f"{task.set} {task.number}"

    def spoiled(place: int, question: Question) -> Question:
        kind = CONDITIONS[(place + task.number) % len(CONDITIONS)]
        return replace(
            question, kind=kind, open=lambda: altered(question.open(), kind, rooms, random.Random(f"{seed} {place}"))
        )

    again = [spoiled(place, question) for place, question in enumerate(task.questions)]
    empty = [_plain(ROOM, STRANGER, photo) for photo in random.Random(seed).sample(rooms, ROOMS)]
    return replace(task, questions=[*task.questions, *again, *empty])


def _emptied(cut_outs: ImageSet, objects: int, number: int, rooms: Sequence[Photo]) -> Task:
    """Each rendered thing is taught in one place of a room, and that place is then shown without it."""
    rng = random.Random(f"emptied {objects} {number}")
    context: list[Snapshot] = []
    labels = []
    questions = []
    for label, each in enumerate(rng.sample(cut_outs.classes, objects)):
        first = Snapshot(tuple(each.photos), label, None, 0, rng.choice(rooms), (), place=rng.getrandbits(48))
        *taught, later = (replace(first, seed=rng.getrandbits(48)) for _ in range(6))
        context += taught
        labels += [label] * len(taught)
        questions.append(_plain(PLACE, STRANGER, replace(later, is_gone=True)))
    return Task("objects", f"{objects} emptied", number, Episode(context, labels, (), ()), questions)
