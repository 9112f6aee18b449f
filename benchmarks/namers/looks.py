"""Answers a task with the runtime's own naming. The closer looks are kept, since no judge alters them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from fewshot_mobile.models.learners import RuntimeLearner
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.remembering import RememberingBundle
from fewshot_mobile.models.store import write_whole
from fewshot_mobile.runtime.finding.candidates import HeatMap
from fewshot_mobile.runtime.heads.protocol import Scores
from fewshot_mobile.runtime.naming.head_evidence import HeadEvidence
from fewshot_mobile.runtime.naming.namer import Glance, Look, Namer
from fewshot_mobile.training.namer.trials import evidence_key
from namers.tasks import Task

_PARTS = ("place", "shortlist", "evidence", "boxes", "kept")


class Answerer:
    def __init__(self, model: NamerModel, folder: Path) -> None:
        bundle = RememberingBundle(model)
        self._learner = RuntimeLearner(bundle)
        self._namer = Namer(bundle.manifest, bundle.run)
        self._folder = folder / evidence_key(model)[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    def answers(self, task: Task) -> Iterator[Scores]:
        """Only the best object's box counts: the others' come from a glance, which is not kept."""
        kept = load_file(self.examined(task))
        objects = kept["kept"].shape[1]
        nothing = np.zeros((objects, 1), np.float32)
        glance = Glance(HeadEvidence(nothing, nothing, nothing), 0, HeatMap(nothing, nothing[..., None].repeat(4, 2)))
        for number in range(len(task.questions)):
            rows = np.flatnonzero(kept["question"] == number)
            yield self._namer.decide(glance, [Look(*(kept[part][row] for part in _PARTS)) for row in rows])

    def examined(self, task: Task) -> Path:
        path = self._folder / f"{task.set} {task.title} {task.number}.safetensors"
        if not path.exists():
            adaptation = self._learner.adapt(task.episode.context, task.episode.context_labels)
            looks = [self._namer.examine(adaptation, question.open())[1] for question in task.questions]
            kept = {part: np.stack([getattr(look, part) for own in looks for look in own]) for part in _PARTS}
            write_whole(path, save(kept | {"question": np.arange(len(looks)).repeat([len(own) for own in looks])}))
        return path
