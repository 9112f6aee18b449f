"""The golden vectors of docs/specifications/formats.md: a small task of generated pictures, as PyTorch does it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.classifier import AnyClassifier
from fewshot_mobile.models.graphs import GoldenTask
from fewshot_mobile.runtime.heads.focus import NONE
from fewshot_mobile.runtime.photos.images import prepare
from fewshot_mobile.runtime.photos.levelling import levelled_pixels
from fsm_export.checks.trial import pack, unpack

GOLDEN_NAME = "golden.safetensors"
# Uneven shots, an object with one photo and a photo of "none of these" reach every branch of a head.
TEACH = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 0), (3, 0)]
LABELS = [0, 0, 0, 1, 1, 2, NONE]
ASK = [(0, 11), (1, 11), (4, 0)]
PHOTO_SIZE = (112, 84)
TRIAL_TOYS = range(500_000, 500_010)  # They are in no split.
TRIAL_SHOTS = 5
TRIAL_ASKED = 10

Golden = dict[str, NDArray[Any]]


@torch.no_grad()
def golden_vectors(model: AnyClassifier) -> Golden:
    teach = pictures(TEACH)
    ask = pictures(ASK)
    if model.bundle_plan().finder:  # So that the head's task is the same whether or not a port levels its photos.
        teach = np.stack([levelled_pixels(photo) for photo in teach])
        ask = np.stack([levelled_pixels(photo) for photo in ask])
    task = GoldenTask(resized(teach, model.config.size), torch.tensor(LABELS), resized(ask, model.config.size))
    tensors = {
        "teach.photos": torch.from_numpy(teach),
        "ask.photos": torch.from_numpy(ask),
        "teach.labels": task.labels.int(),
        "first.photo": task.teach[:1],
        **model.golden_tensors(task),
    }
    return {name: np.array(value.numpy(), order="C") for name, value in tensors.items()}


@torch.no_grad()
def trial_vectors(model: AnyClassifier) -> Golden:
    """The task of `trial.py`, and PyTorch's answers to it."""
    views = [(toy, view) for view in range(TRIAL_SHOTS + TRIAL_ASKED) for toy in TRIAL_TOYS]
    packed = pack([ToyPhoto(*view).open() for view in views])
    labels = torch.arange(len(TRIAL_TOYS)).repeat(TRIAL_SHOTS)
    teach, *ask = np.split(unpack(packed), range(len(labels), len(views), len(TRIAL_TOYS)))
    adaptation = model.adapt(inputs_of(model, teach), labels)
    best = torch.cat([model.predict(adaptation, inputs_of(model, batch)).logits.argmax(1) for batch in ask])
    return {"trial.photos": packed, "trial.labels": labels.int().numpy(), "trial.best": best.int().numpy()}


@torch.no_grad()
def inputs_of(model: AnyClassifier, photos: NDArray[np.uint8]) -> Any:
    return model.from_pixels(resized(photos, model.config.size))


def resized(photos: NDArray[np.uint8], size: int) -> torch.Tensor:
    return torch.from_numpy(np.stack([prepare(Image.fromarray(photo), size) for photo in photos]))


def pictures(views: list[tuple[int, int]]) -> NDArray[np.uint8]:
    return np.stack([np.asarray(ToyPhoto(*view).open().resize(PHOTO_SIZE)) for view in views])
