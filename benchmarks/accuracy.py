"""Measures one model's head alone, for docs/results/accuracy.md, on the test classes of the sets in a folder.

    python benchmarks/accuracy.py fast --sets SETS --shared fast-shared

Each episode is saved as it ends, so a stopped run goes on where it was. Delete the file to start again.
"""

import argparse
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from accuracy_tables import DOMAINS, RESULTS, THINGS, Row, Rows, tables

from fewshot_mobile.data.episodes import Episode, EpisodeShape
from fewshot_mobile.data.imageset import FilePhoto, Photo
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.data.tables import read_table
from fewshot_mobile.evaluation import episodic
from fewshot_mobile.models.focus.cache import TrunkCache
from fewshot_mobile.models.focus.features import Features
from fewshot_mobile.models.focus.head import FocusHead
from fewshot_mobile.models.focus.model import FocusModel, as_focus
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS

TEST_ROOMS = ("dancing_hall", "lebombo", "lythwood_room", "pine_attic", "st_fagans_interior", "vestibule")
ROOMS_IN_AN_EPISODE = 10
OTHER_TASKS = {"1 shot": (10, 1), "1 way": (1, 5), "30 ways": (30, 5)}


@dataclass(frozen=True)
class Answers:
    """For an episode's targets, and then its strangers: the likeliest class, with its score, match and box."""

    best: torch.Tensor
    scores: torch.Tensor
    match: torch.Tensor
    boxes: torch.Tensor


def adapted_features(model: FocusModel, cache: TrunkCache, episode: Episode) -> tuple[Features, Features]:
    """Of the context, and of the targets and then the strangers."""
    context = cache(episode.context)
    film = model.film(context.summary)
    return model.classify_all(context, film), model.classify_all(cache([*episode.targets, *episode.strangers]), film)


def answer_with(head: FocusHead, taught: Features, labels: Sequence[int], asked: Features) -> Answers:
    comparison = head.compare(head.fit(taught, torch.tensor(labels)), asked)
    scores, best = comparison.logits.softmax(1).max(1)
    rows = torch.arange(len(best))
    return Answers(best, scores, head.match(comparison)[rows, best], head.boxes(comparison)[rows, best])


class SameFilm:
    """A model whose FiLM is the same for every task, so that each photo's features are computed once."""

    def __init__(self, model: FocusModel, cache: TrunkCache, film: torch.Tensor) -> None:
        self.head, self._model, self._cache, self._film = model.head, model, cache, film
        self._known: dict[Photo, Features] = {}

    def features(self, photos: Sequence[Photo]) -> Features:
        if new := [photo for photo in photos if photo not in self._known]:
            batch = self._model.classify_all(self._cache(new), self._film)
            self._known |= {photo: batch.select(slice(row, row + 1)) for row, photo in enumerate(new)}
        return Features.join([self._known[photo] for photo in photos])


def ablate(name: str, head: FocusHead, episode: Episode, taught: Features, asked: Features) -> Row:
    """The accuracy with attention to the object, and with it switched off."""
    blind = FocusHead(attend=False)
    blind.load_state_dict(head.state_dict())
    row, asked = {}, asked.select(slice(len(episode.targets)))
    for key, each, trust in ((name, head, 1), (f"{name}, no attention", blind, 0)):
        context, targets = (part._replace(saliency=part.saliency * trust) for part in (taught, asked))
        answers = answer_with(each, context, episode.context_labels, targets)
        row[key] = episodic.percentages(episode, answers.best, answers.match)["accuracy"]
    return row


def located(episode: Episode, answers: Answers, folder: Path) -> float:
    """The percentage of targets that are right, with a box that overlaps the true one by half their union."""
    table = read_table((folder / "boxes.csv").read_bytes(), ("file", "x", "y", "w", "h"), folder)
    truths, hits = {folder / file: torch.tensor([*map(float, box)]) for file, *box in table}, []
    for row, (photo, label) in enumerate(zip(episode.targets, episode.target_labels, strict=True)):
        assert isinstance(photo, FilePhoto)
        box, truth = answers.boxes[row] * torch.tensor(load_photo(photo.path).size * 2), truths[photo.path]
        sides = torch.minimum(box[:2] + box[2:], truth[:2] + truth[2:]) - torch.maximum(box[:2], truth[:2])
        common = sides.relu().prod()
        hits.append(bool(answers.best[row] == label and 3 * common >= box[2:].prod() + truth[2:].prod()))
    return 100 * sum(hits) / len(hits)


def measure(
    model: FocusModel,
    cache: TrunkCache,
    episode: Episode,
    rooms: list[Photo],
    rivals: dict[str, SameFilm],
    folder: Path,
) -> Row:
    known, asked_about = len(episode.targets), len(episode.targets) + len(episode.strangers)
    taught, asked = adapted_features(model, cache, replace(episode, strangers=[*episode.strangers, *rooms]))
    answers = answer_with(model.head, taught, episode.context_labels, asked.select(slice(asked_about)))
    row = episodic.percentages(episode, answers.best, answers.match)
    if rooms:
        empty = answer_with(model.head, taught, episode.context_labels, asked.select(slice(asked_about, None)))
        row["rooms"] = 100 * float((empty.match >= DEFAULT_STRICTNESS).float().mean())
    if (folder / "boxes.csv").exists():
        row["located"] = located(episode, answers, folder)
    gaps = answers.scores[:known] - (answers.best[:known] == torch.tensor(episode.target_labels)).float()
    bins = torch.zeros(10).index_add(0, (10 * answers.scores[:known]).long().clamp_max(9), gaps)
    row |= {f"gap {number}": 100 * gap / known for number, gap in enumerate(bins.tolist())}
    for name, rival in rivals.items():
        row |= ablate(name, rival.head, episode, rival.features(episode.context), rival.features(episode.targets))
    return row | (ablate("amortized", model.head, episode, taught, asked) if rivals else {})


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--sets", type=Path, required=True, help="the folder that holds the sets")
    parser.add_argument("--shared", required=True, help="the same recipe trained with --set model.film=shared")
    parser.add_argument("--things", type=int, default=20, help="episodes of each set of things")
    parser.add_argument("--domains", type=int, default=20, help="episodes of each other domain")
    parser.add_argument("--others", type=int, default=10, help="episodes with 1 shot, 1 way and 30 ways")
    parser.add_argument("--cache-gb", type=float, default=10)
    parser.add_argument("--out", type=Path, help="by default, a file in benchmarks/results")
    options = parser.parse_args()
    model = as_focus(load_model(options.model).model)
    shared = as_focus(load_model(options.shared).model)
    cache, film = TrunkCache(model, options.cache_gb), shared.film_generator.shared
    rooms: list[Photo] = [
        FilePhoto(path) for room in TEST_ROOMS for path in sorted(options.sets.glob(f"backgrounds/ph_{room}_y*"))
    ]
    out = options.out or RESULTS / f"accuracy-{Path(options.model).name}.jsonl"
    results: Rows = {}
    for record in map(json.loads, out.read_text().splitlines() if out.exists() else []):
        results.setdefault((record.pop("set"), record.pop("task")), []).append(record)

    plan = [(name, "", 10, 5, options.things if name in THINGS else options.domains) for name in THINGS + DOMAINS]
    plan += [(name, task, *size, options.others) for task, size in OTHER_TASKS.items() for name in THINGS]
    for name, task, ways, shots, count in plan:
        images, done = open_set(options.sets / name).only("test"), results.setdefault((name, task), [])
        if len(images.classes) < ways:
            continue
        rivals = {} if task else {"off": SameFilm(model, cache, 0 * film), "shared": SameFilm(shared, cache, film)}
        shape = EpisodeShape((ways, ways), (shots, shots), 5 if ways <= 10 else 2)
        for episode in episodic.draw_episodes(images, shape, count, seed=0)[len(done) :]:
            empty = random.Random(f"{name} {len(done)}").sample(rooms, ROOMS_IN_AN_EPISODE) if name in THINGS else []
            row = measure(model, cache, episode, empty, rivals, options.sets / name)
            done.append({key: round(value, 2) for key, value in row.items() if value or not key.startswith("gap")})
            with out.open("a") as file:
                file.write(json.dumps({"set": name, "task": task, **done[-1]}) + "\n")
    print(tables(results))


if __name__ == "__main__":
    main()
