"""Opens a model or a bundle to be taught and asked. Only a model that is run in PyTorch loads torch."""

import importlib.util
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewshot_mobile.data.answers import Answerer
from fewshot_mobile.data.bundle_learner import BundleLearner
from fewshot_mobile.data.held_out import STRANGERS, WAYS
from fewshot_mobile.evaluation.history import History
from fewshot_mobile.evaluation.results import Request
from fewshot_mobile.runtime.bundle.manifest import MANIFEST_NAME
from fewshot_mobile.runtime.bundle.model_lookup import find_model, resolve_bundle
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.bundle.shipped_models import CONFIG_NAME, DEFAULT_MODEL, shipped_models
from fewshot_mobile.support.errors import FsmError


@dataclass(frozen=True)
class Contender:
    learner: Answerer
    history: History
    most_ways: int = WAYS
    strangers: int = STRANGERS


def runs_as_bundle(model: str | None) -> bool:
    """A bundle does, and so does a shipped model where there is no PyTorch."""
    folder = find_model(model)
    if (folder / MANIFEST_NAME).is_file():
        return True
    return folder in shipped_models().values() and importlib.util.find_spec("torch") is None


def open_contenders(models: Sequence[str | None], request: Request, device: str) -> list[Contender]:
    names = [model or DEFAULT_MODEL for model in models]
    bundles = [name for name in names if runs_as_bundle(name)]
    if bundles and request.head_alone:
        raise FsmError(f"--head-alone needs a model's folder and PyTorch, and {bundles[0]} runs as a bundle")
    opened = {name: _as_bundle(name) for name in bundles}
    if in_pytorch := [name for name in names if name not in bundles]:
        opened |= _in_pytorch(in_pytorch, request, device)
    return [opened[name] for name in names]


def _as_bundle(name: str) -> Contender:
    bundle = Bundle.open(resolve_bundle(name))
    model = bundle.manifest.model
    shipped = shipped_models().get(model.name)
    training = _training_of(shipped) if shipped else None
    return Contender(BundleLearner(bundle), History(name, model.backbone, training))


def _training_of(folder: Path) -> dict[str, object]:
    training: dict[str, object] = json.loads((folder / CONFIG_NAME).read_bytes())["training"]
    return training


def _in_pytorch(names: Sequence[str], request: Request, device: str) -> dict[str, Contender]:
    from fewshot_mobile.evaluation.learners import as_users_meet_it, learner_for
    from fewshot_mobile.models.devices import choose_device
    from fewshot_mobile.models.remembering import Memory
    from fewshot_mobile.models.store import load_model

    memory = Memory()
    opened = {}
    for name in names:
        stored = load_model(name)
        head = learner_for(stored.model.to(choose_device(device)))
        traits = head.model.traits
        opened[name] = Contender(
            learner=as_users_meet_it(head, request, memory),
            history=History(name, stored.record.model.pretrained_backbone, stored.record.training),
            most_ways=traits.most_classes or WAYS,
            strangers=STRANGERS if traits.meets_strangers else 0,
        )
    return opened
