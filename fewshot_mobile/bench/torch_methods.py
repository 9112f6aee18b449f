"""Amortized teaching and its rivals in PyTorch.

The rivals start from the same model with FiLM at the identity, so they have its pooling and projections. Those that
tune the backbone minimise the loss of docs/specifications/fine-tuning.md, and then get its head as well.
"""

import copy
import importlib.util
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fewshot_mobile.bench import whole_model
from fewshot_mobile.bench.batched_bundle import BatchedBundle
from fewshot_mobile.bench.batches import Batched, Lesson, Teaching
from fewshot_mobile.bench.cuda_graphs import Replayed
from fewshot_mobile.bench.method import (
    AMORTIZED,
    CUDA_GRAPH,
    FILM_BEHIND_TRUNK,
    HEAD_ALONE,
    PYTORCH,
    Method,
    Photos,
    Pixels,
    Predictor,
)
from fewshot_mobile.bench.replayed_bundle import ReplayedBundle
from fewshot_mobile.models.focus.features import Features, TrunkOutput
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.layers.film import NORMS
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.runtime.learning.film_descent import LEARNING_RATE
from fsm_export.parts.gradient import SHARPNESS, direction_from

HEAD_STEPS = 50
LOSS_SCALE = 64.0
"""In float16. PyTorch's own first scale would overflow, and the steps that it skipped would be lost to a rival."""
_EASYFSL = "easyfsl SimpleShot"
_EVERY_LAYER = "FiLM in every layer"


def torch_methods(model: FocusModel, steps: Sequence[int], share_trunks: bool = False) -> list[Method]:
    """With `share_trunks`, the trunk runs once for all the methods, which spoils their timings."""
    methods = [
        Method(name, PYTORCH, partial(_launched, teaching, model.device), count, rate)
        for name, teaching, count, rate in _teachings(Batched(model, share_trunks), steps)
    ]
    return _and_closer_looks(methods, BatchedBundle(model)) if isinstance(model, NamerModel) else methods


def cuda_graph_methods(model: FocusModel, steps: Sequence[int]) -> list[Method]:
    """The same methods, but for easyfsl, whose code waits for the GPU."""
    pool = torch.cuda.graph_pool_handle()
    methods = [
        Method(name, CUDA_GRAPH, Replayed(teaching, model.device, pool), count, rate)
        for name, teaching, count, rate in _teachings(Batched(model), steps)
        if name != _EASYFSL
    ]
    return _and_closer_looks(methods, ReplayedBundle(model)) if isinstance(model, NamerModel) else methods


def _and_closer_looks(methods: Sequence[Method], bundle: BatchedBundle) -> list[Method]:
    whole = Method(AMORTIZED, methods[0].runtime, partial(whole_model.amortized, bundle))
    closer_look = partial(_with_closer_look, bundle)
    return [whole, *methods, *(replace(each, closer_look=closer_look) for each in methods if each.name == _EVERY_LAYER)]


def _teachings(batched: Batched, steps: Sequence[int]) -> Iterator[tuple[str, Teaching, int, float]]:
    """Each with its name, its steps and its usual rate."""
    yield HEAD_ALONE if isinstance(batched.model, NamerModel) else AMORTIZED, partial(_head_alone, batched), 0, 0
    yield "frozen prototypes", partial(_tuned_head, batched), 0, 0
    yield "head on cached features", partial(_tuned_head, batched), HEAD_STEPS, 1e-3
    if importlib.util.find_spec("easyfsl"):
        yield _EASYFSL, partial(_easyfsl, batched, plain_network(batched.model)), 0, 0
    for name, parameters, rate, counts in (
        (FILM_BEHIND_TRUNK, None, LEARNING_RATE, steps),
        (_EVERY_LAYER, _norm_parameters, 3e-3, steps),
        ("whole network", nn.Module.parameters, 1e-4, steps and [statistics.median_high(steps)]),
    ):
        yield from ((name, partial(_fine_tuned, batched, parameters), count, rate) for count in counts)


def _launched(
    teaching: Teaching, device: torch.device, photos: Photos, labels: Sequence[int], stops: Sequence[int], rate: float
) -> Iterator[Predictor]:
    return teaching(Lesson.of(photos.pixels, labels, device), stops, rate)


def _adam(parameters: Sequence[Tensor], rate: float) -> torch.optim.Adam:
    on_cuda = parameters[0].is_cuda
    return torch.optim.Adam([each.requires_grad_() for each in parameters], rate, fused=on_cuda, capturable=on_cuda)


def plain_network(model: FocusModel) -> nn.Module:
    """The backbone as it is published: normalised pixels in, one pooled vector out."""
    network: nn.Module = model.pretrained.network(model.config.size).to(model.device)
    return network


def _directions(features: Features) -> Tensor:
    directions: Tensor = torch.vmap(direction_from)(Features(*(part[:, None] for part in features)))
    return directions[:, 0]


def _predictor(logits: Callable[[Pixels], Tensor]) -> Predictor:
    return torch.no_grad()(lambda asked: logits(asked.pixels).softmax(1).cpu().numpy())


@dataclass(frozen=True)
class _WithHead:
    """A recogniser, and the model and film that it came from."""

    predictor: Predictor
    model: FocusModel
    film: Tensor

    def __call__(self, asked: Photos) -> NDArray[np.float32]:
        return self.predictor(asked)


def _with_closer_look(bundle: BatchedBundle, tuned: Predictor, photos: Photos, labels: Sequence[int]) -> Predictor:
    """The finder and the judge read the tuned backbone too."""
    assert isinstance(tuned, _WithHead)
    return whole_model.taught(bundle.on(tuned.model), photos, labels, tuned.film.cpu().numpy())


@torch.no_grad()
def _with_head(batched: Batched, trunks: Sequence[TrunkOutput], lesson: Lesson, film: Tensor) -> Predictor:
    head = batched.model.head
    taught = batched.features(trunks, film)
    state = head.fit_sorted(taught, lesson.labels, lesson.objects, others=taught.select(slice(0)))
    predictor = _predictor(lambda asked: head.compare(state, batched.features(batched.trunks(asked), film)).logits)
    return _WithHead(predictor, batched.model, film)


@torch.no_grad()
def _head_alone(batched: Batched, lesson: Lesson, stops: Sequence[int], rate: float) -> Iterator[Predictor]:
    trunks = batched.trunks(lesson.photos)
    yield _with_head(batched, trunks, lesson, batched.model.film(torch.cat([each.summary for each in trunks])))


def _tuned_head(batched: Batched, lesson: Lesson, stops: Sequence[int], rate: float) -> Iterator[Predictor]:
    """A linear head that starts at the prototypes, which is what it is after no steps."""
    identity = torch.zeros_like(batched.model.film_generator.shared)

    @torch.no_grad()
    def describe(pixels: Pixels | Tensor) -> Tensor:
        return _directions(batched.features(batched.trunks(pixels), identity))

    rows = describe(lesson.photos)
    weights = functional.normalize(lesson.members().T @ rows)
    optimiser = _adam([weights], rate)
    for step in range(stops[-1] + 1):
        if step:
            optimiser.zero_grad()
            functional.cross_entropy(SHARPNESS * rows @ weights.T, lesson.labels).backward()
            optimiser.step()
        if step in stops:
            yield _predictor(lambda asked: SHARPNESS * describe(asked) @ weights.T)


@torch.no_grad()
def _easyfsl(
    batched: Batched, network: nn.Module, lesson: Lesson, stops: Sequence[int], rate: float
) -> Iterator[Predictor]:
    from easyfsl.methods import SimpleShot

    def describe(pixels: Pixels | Tensor) -> Tensor:
        trunk = batched.model.trunk
        with batched.mixed_precision():
            return torch.cat([network((each / 255 - trunk.mean) / trunk.std) for each in batched.split(pixels)]).float()

    classifier = SimpleShot()
    classifier.process_support_set(describe(lesson.photos), lesson.labels)
    yield _predictor(lambda asked: classifier(describe(asked)))


def _norm_parameters(backbone: nn.Module) -> Iterator[Tensor]:
    """Tuning a norm's own scale and shift is the same as tuning FiLM after it."""
    return (parameter for each in backbone.modules() if isinstance(each, NORMS) for parameter in each.parameters())


def _fine_tuned(
    batched: Batched,
    parameters_of: Callable[[nn.Module], Iterator[Tensor]] | None,
    lesson: Lesson,
    stops: Sequence[int],
    rate: float,
) -> Iterator[Predictor]:
    """Full-batch Adam on those parameters of the backbone, or with None on `film` behind a trunk that runs once."""
    model = batched.model
    photos = lesson.photos
    trunks = batched.trunks(photos)
    film = torch.zeros_like(model.film_generator.shared)
    members = lesson.members()
    with torch.no_grad():
        directions = _directions(batched.features(trunks, film))
    if parameters_of:
        batched = Batched(model := copy.deepcopy(model, {id(model.pretrained): model.pretrained}))
    parameters = [*parameters_of(model.trunk.backbone)] if parameters_of else [film]
    optimiser = _adam(parameters, rate)
    scaler = torch.GradScaler("cuda", LOSS_SCALE, enabled=film.is_cuda)
    for step in range(1, stops[-1] + 1):
        optimiser.zero_grad()
        sums = members.T @ directions
        start = 0
        for trunk in map(batched.trunk, batched.split(photos)) if parameters_of else trunks:
            rows = slice(start, start := start + len(trunk.maps))
            now = _directions(batched.features([trunk], film))
            left_out = members[rows] * (members.sum(0) > 1)  # A photo is compared with its object's other photos.
            prototypes = functional.normalize(sums - left_out[..., None] * directions[rows, None], dim=2)
            logits = SHARPNESS * (prototypes @ now[..., None])[..., 0]
            loss = functional.cross_entropy(logits, lesson.labels[rows], reduction="sum")
            scaler.scale(loss).backward(inputs=parameters)
            directions[rows] = now.detach()
        scaler.step(optimiser)
        scaler.update()
        if step in stops:
            yield _with_head(batched, batched.trunks(photos) if parameters_of else trunks, lesson, film.detach())
