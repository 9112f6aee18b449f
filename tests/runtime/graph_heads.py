"""The focus head's graphs at any size, run by PyTorch, and made-up features for them."""

import msgspec
import numpy as np
import torch

from fewshot_mobile.models.focus import head_graphs
from fewshot_mobile.models.graphs import specs_of
from fewshot_mobile.runtime.bundle.manifest import FileSpec, GraphSpec, TensorSpec
from fewshot_mobile.runtime.bundle.opening import read_manifest
from fewshot_mobile.runtime.heads import focus
from tests.conftest import ROOT


class GraphsInTorch:
    """`manifest` is the tiny bundle's, with this head and a classifier to fit it. Its files do not exist."""

    def __init__(self, settings, sizes):
        self._plans = {plan.name: plan for plan in head_graphs.graph_plans(settings, sizes, torch.device("cpu"))}
        tiny = read_manifest(ROOT / "tests" / "fixtures" / "format1" / "bundle")
        outputs = tuple(TensorSpec(name, "float32", shape) for name, shape in _shapes(sizes).items())
        graphs = tiny.graphs | {"classifier": msgspec.structs.replace(tiny.graphs["classifier"], outputs=outputs)}
        for name, plan in self._plans.items():
            results = dict(zip(plan.outputs, plan.function(None, *plan.examples.values()), strict=True))
            graphs[name] = GraphSpec(f"{name}.onnx", specs_of(plan.examples), specs_of(results))
        self.manifest = msgspec.structs.replace(
            tiny,
            requires=("adapter:film", "head:graph"),
            graphs=graphs,
            head=head_graphs.head_spec(settings, sizes),
            files=tiny.files | {f"{name}.onnx": FileSpec("0" * 64, 0) for name in self._plans},
        )

    def run(self, graph, tensors):
        plan = self._plans[graph]
        assert {name: tensors[name].shape for name in plan.inputs} == self.manifest.graphs[graph].input_shapes
        outputs = plan.function(None, *(torch.tensor(tensors[name]) for name in plan.inputs))
        assert all(value.isfinite().all() for value in outputs), "a host may refuse these, even in the padding"
        return {name: value.numpy() for name, value in zip(plan.outputs, outputs, strict=True)}


def made_up_settings():
    """None is zero, and the matches stay far from 0 and 1, where an error would not show."""
    rng = np.random.default_rng(1)
    settings = {
        name: rng.uniform(-0.4, 0.4) if name.startswith(("match_", "few_")) else rng.uniform(0.3, 0.9)
        for name in focus.SETTINGS
    }
    return settings | {"teach_focus": 4.0, "ask_focus": 3.0, "temperature": 2.0, "veto": 2.0}


def made_up_features(rng, sizes, photos):
    def photo():
        features = {name: rng.normal(0.3, 1, shape).astype(np.float32) for name, shape in _shapes(sizes).items()}
        features["local"] /= np.linalg.norm(features["local"], axis=-1, keepdims=True)
        return features | {"balance": np.float32([[0.35]])}

    return [photo() for _ in range(photos)]


def _shapes(sizes):
    cells = sizes.cells
    return {"whole": (1, sizes.whole), "local": (1, cells, sizes.local), "saliency": (1, cells), "balance": (1, 1)}
