"""Writes `graph_head/`: a tiny `head:graph`, and every call that Python makes of its graphs on its golden task.

The answers are those of the focus head in NumPy. Run it as `python -m tests.conformance.make_graph_head`.
"""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
from safetensors.numpy import save

from fewshot_mobile.models.focus.head_graphs import Sizes
from fewshot_mobile.runtime.bundle.manifest import FileSpec
from fewshot_mobile.runtime.heads import focus
from fsm_export.checks.parity import check_graph_head
from tests.runtime.graph_heads import GraphsInTorch, made_up_features, made_up_settings

FOLDER = Path(__file__).parent / "graph_head"
SIZES = Sizes(whole=7, cells=4, local=5, block=3)
LABELS = [0, 0, 1, 1, 1, focus.NONE]  # Two full blocks of photos, and one of rows.
MANY_PICKS = [0, 1, 2, 3, 4, 5, 0, 2, 5, 1, 3]
MANY_LABELS = [0, 0, 0, 0, 1, 2, 2, 3, 3, focus.NONE, focus.NONE]


def golden_task(settings):
    rng = np.random.default_rng(0)
    taught, asked = made_up_features(rng, SIZES, len(LABELS)), made_up_features(rng, SIZES, 2)
    golden = {"teach.labels": LABELS, "many.picks": MANY_PICKS, "many.labels": MANY_LABELS}
    golden = {name: np.int32(values) for name, values in golden.items()}
    for part, photos in (("teach", taught), ("ask", asked)):
        golden[f"{part}.photos"] = np.zeros((len(photos), 1, 1, 3), np.uint8)
        golden |= {f"{part}.{name}": np.concatenate([photo[name] for photo in photos]) for name in photos[0]}
    for prefix, picks, labels in (("answer", range(len(LABELS)), LABELS), ("many", MANY_PICKS, MANY_LABELS)):
        state = focus.fit([taught[place] for place in picks], labels, settings)
        answers = [focus.score(state, photo, settings) for photo in asked]
        for part, field in (("scores", "probabilities"), ("match", "match"), ("boxes", "boxes")):
            golden[f"{prefix}.{part}"] = np.float32([getattr(answer, field) for answer in answers])
    return golden


def main():
    settings = made_up_settings()
    graphs, golden = GraphsInTorch(settings, SIZES), golden_task(settings)
    streams = {"calls.inputs": [], "calls.outputs": []}

    def recorded(graph, tensors):
        spec, outputs = graphs.manifest.graphs[graph], graphs.run(graph, tensors)
        streams["calls.inputs"] += [tensors[name].ravel() for name in spec.input_shapes]
        streams["calls.outputs"] += [outputs[name].ravel() for name in spec.output_shapes]
        return outputs

    assert check_graph_head("PyTorch", recorded, graphs.manifest, golden).passed
    data = save(golden | {name: np.concatenate(values) for name, values in streams.items()})
    files = graphs.manifest.files | {graphs.manifest.golden: FileSpec(hashlib.sha256(data).hexdigest(), len(data))}
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / graphs.manifest.golden).write_bytes(data)
    manifest = msgspec.to_builtins(msgspec.structs.replace(graphs.manifest, files=files))
    del manifest["finder"]
    (FOLDER / "manifest.json").write_bytes(msgspec.json.encode(manifest) + b"\n")


if __name__ == "__main__":
    main()
