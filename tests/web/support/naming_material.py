"""Writes a small model that has a judge, and Python's answers with it: `naming_material.py STEP FOLDER`.

The steps are `export`, then `answer`, and then `answer_from_port`, once the port has written its states.
"""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image

from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.heads.protocol import NONE
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.naming.reasons import explained
from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.photos.images import decode_photo
from fewshot_mobile.runtime.results import prediction_from
from tests.runtime.bundles import edit_manifest
from tests.runtime.pictures import picture

HEADS = ("graph", "focus")
SHOTS = [3, 2, *[1] * 10]
"""Of each object. There are more objects than the judge has rows."""
NAMES = [str(row) for row in range(len(SHOTS))]
NONE_PHOTOS = [picture(None, 0), picture(20, 0)]
STRICTNESS = 1.0  # so that every answer has a reason
ASKED = {
    "plain": picture(0, 50),
    "dim": picture(1, 50).point(lambda level: level // 8),
    "last": picture(11, 0),
    "vetoed": NONE_PHOTOS[0],
    "doubted": NONE_PHOTOS[1],
    # Each pixel is doubled, so both sides reduce it to the same picture.
    "large": picture(2, 50, (600, 512)).resize((1200, 1024), Image.Resampling.NEAREST),
}


def export(out):
    """One bundle for each kind of head. They differ only in their manifests."""
    from fsm_export.bundle import export_bundle
    from tests.export.families import untrained_namer

    stored = untrained_namer("resnet")
    export_bundle(stored, "onnx", "float32", out / "graph")
    in_the_host = {
        "requires": ["adapter:film", "head:focus"],
        "head": {"kind": "focus", "settings": stored.model.head.settings()},
    }
    edit_manifest(shutil.copytree(out / "graph", out / "focus"), lambda manifest: manifest.update(in_the_host))


def answer(out):
    taught = [(row, picture(row, seed)) for row, shots in enumerate(SHOTS) for seed in range(shots)]
    taught += [(NONE, photo) for photo in NONE_PHOTOS]
    labels = [label for label, _ in taught]
    photos = np.stack([photo for _, photo in taught])
    tensors = {"labels": np.array(labels, np.int32), "taught": photos}
    tensors |= {f"asked.{name}": np.array(photo)[None] for name, photo in ASKED.items()}
    safetensors.numpy.save_file(tensors, out / "photos.safetensors")
    for head in HEADS:
        learner = Learner(Bundle.open(out / head))
        adaptation = learner.adapt(learner.describe(TeachingSet.of_pixels(photos, labels)))
        (out / f"{head}-python.safetensors").write_bytes(adaptation.encode())
        (out / f"{head}-python.json").write_text(_predictions(learner, adaptation))


def answer_from_port(out):
    for head in HEADS:
        learner = Learner(Bundle.open(out / head))
        adaptation = learner.restore((out / f"{head}-port.safetensors").read_bytes(), len(NAMES), len(NONE_PHOTOS))
        if adaptation is None:
            sys.exit(f"the port's state for head:{head} would be relearned")
        (out / f"{head}-port.json").write_text(_predictions(learner, adaptation))


def _predictions(learner, adaptation):
    predictions = {}
    for name, photo in ASKED.items():
        read = decode_photo(photo, copies.SHORT_SIDE)
        scores = learner.name(adaptation, [read.image])
        predictions[name] = explained(prediction_from(scores, NAMES, read.size, STRICTNESS), scores, read.image)
    return json.dumps(predictions, default=asdict)


if __name__ == "__main__":
    {step.__name__: step for step in (export, answer, answer_from_port)}[sys.argv[1]](Path(sys.argv[2]))
