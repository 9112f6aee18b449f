"""Sets a new model's projections and anchors from training photos, so that it is useful before the first step."""

import random

import torch

from fewshot_mobile.models.focus.adapter import ANCHORS
from fewshot_mobile.models.focus.cache import TrunkCache
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.training.sources import TrainingData

PHOTOS_IN_A_SET = 96
PHOTOS_IN_A_CLASS = 4


@torch.no_grad()
def initialise(model: FocusModel, data: TrainingData, cache: TrunkCache, seed: int, progress: Progress) -> None:
    rng = random.Random(seed)
    sets = []
    for sampler in data.samplers:
        classes = sampler.images.sampled(PHOTOS_IN_A_SET // PHOTOS_IN_A_CLASS, None).classes
        sets.append([rng.sample(each.lazy_photos, min(PHOTOS_IN_A_CLASS, each.size)) for each in classes])
    total = sum(map(len, sets))
    batches = []
    for photos in (photos for classes in sets for photos in classes):
        batches.append(cache(photos))
        progress("Preparing", len(batches), total)
    model.readout.initialise(model.trunk.backbone, batches, torch.zeros_like(model.film_generator.shared))
    model.set_encoder.initialise(torch.cat([batch.summary for batch in batches]))

    # The anchors are tasks made of those same photos, so they cost no further pass through the trunk.
    embeddings = iter(model.set_encoder(batch.summary) for batch in batches)
    by_set = [[next(embeddings) for _ in classes] for classes in sets]
    tasks = []
    for number in range(ANCHORS):
        choices = by_set[number % len(by_set)]
        tasks.append(torch.cat(rng.sample(choices, min(rng.randint(2, 8), len(choices)))).mean(0))
    model.film_generator.initialise(torch.stack(tasks))
