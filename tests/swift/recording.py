"""Keeps the calls of a bundle's graphs, so that Swift can replay them without ONNX Runtime."""

import struct
import zlib

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

from fewshot_mobile.runtime.heads.protocol import NONE
from fewshot_mobile.runtime.learning.adapters import whole_set
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.runtime.photos.images import prepare
from fsm_export.checks import finding_task, naming_task
from fsm_export.checks.naming import check_naming_loop
from fsm_export.checks.parity import check_graph_head

# Large inputs that must be the very same bytes, so that a checksum stands for each. Replay.swift has the same list.
CHECKSUMMED = ("photo", "maps", "detail", "vectors", "layout", "views", "local", "asked_local", "local_discount")
_STEERING = ("heat", "boxes", "odds", "subject")


def recorded_input(name, value):
    if name not in CHECKSUMMED:
        return value.copy()
    return np.float32(list(zlib.crc32(value.tobytes()).to_bytes(4, "little")))


class Recorder:
    """It numbers the calls as they come, so a recogniser that it serves needs `threads=1`."""

    def __init__(self, bundle):
        self.bundle, self.calls, self._run = bundle, {}, bundle.run

    def run(self, graph, tensors):
        outputs, call = self._run(graph, tensors), f"{graph}.{len(self.calls)}"
        for spec in self.bundle.manifest.graphs[graph].inputs:
            self.calls[f"{call}.in.{spec.name}"] = recorded_input(spec.name, tensors[spec.name])
        self.calls |= {f"{call}.out.{name}": value.copy() for name, value in outputs.items()}
        return outputs

    def run_as_swift(self, graph, tensors):
        """In float64, as Swift works, or else a crop's edge that is all but a half could round the other way."""
        outputs = self.run(graph, tensors)
        steering = outputs.keys() & _STEERING if graph.startswith("finder_") else ()
        return outputs | {name: outputs[name].astype(np.float64) for name in steering}

    def trunk(self, image):
        return self.run("trunk", {"photo": prepare(image, self.bundle.manifest.photo.size)[None]})

    def record_golden(self):
        """The calls of Swift's `verify()`, apart from the finder's. Gives the golden vectors."""
        manifest = self.bundle.manifest
        golden = load_file(self.bundle.folder / manifest.golden)
        trunks = [self.trunk(Image.fromarray(photo)) for photo in [*golden["teach.photos"], *golden["ask.photos"]]]
        for maps in trunks:
            self.run("classifier", golden | maps)
        if manifest.adapter == "film":
            self.run("set_encoder", {name.removeprefix("first."): value for name, value in golden.items()})
            self.run("film_generator", golden)
        elif manifest.adapter == "set":
            shown = np.flatnonzero(golden["teach.labels"] != NONE)
            self.run("set_adapter", whole_set(manifest, len(shown), lambda place: trunks[shown[place]]))
        if manifest.head.program:
            check_graph_head("", self.run, manifest, golden)
        for mean in golden.get("answer.means", []):
            self.run("weight_generator", {"mean": mean[None]})
        return golden

    def record_finder(self, manifest):
        """The rest of those calls: of finding, and with a judge of naming. `manifest` may have another head."""
        run, golden = self.run_as_swift, load_file(self.bundle.folder / manifest.golden)
        finding_task.cells_alone(run, manifest, golden)
        finding_task.matching_alone(run, manifest, golden)
        taught = finding_task.teach(run, manifest, golden)
        finding_task.search(run, manifest, golden, taught)
        if JUDGE in manifest.graphs:
            check_naming_loop(run, manifest, golden)
            naming_task.judged(run, manifest, golden["name.places.evidence"])
            adaptation = naming_task.own_adaptation(run, manifest, golden, taught)
            naming_task.at_golden_places(run, manifest, golden, adaptation)


def plain_png(image):
    """One stored block a row, which is all that the Swift tests' codec reads."""
    rows = [b"\0" + row.tobytes() for row in np.asarray(image)]
    blocks = [struct.pack("<?Hh", at == len(rows), len(row), ~len(row)) + row for at, row in enumerate(rows, 1)]
    stream = b"\x78\x01" + b"".join(blocks) + zlib.adler32(b"".join(rows)).to_bytes(4, "big")
    chunks = [b"IHDR" + struct.pack(">II5B", *image.size, 8, 2, 0, 0, 0), b"IDAT" + stream, b"IEND"]
    framed = [(len(chunk) - 4).to_bytes(4, "big") + chunk + zlib.crc32(chunk).to_bytes(4, "big") for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def save(tensors, path):
    save_file({name: np.ascontiguousarray(value) for name, value in tensors.items()}, path)
