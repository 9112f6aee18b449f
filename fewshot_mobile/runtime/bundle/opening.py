"""Opens a bundle, checks it against its manifest, and runs its graphs with ONNX Runtime."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle import onnx_file
from fewshot_mobile.runtime.bundle.graph import Graph, beside_others
from fewshot_mobile.runtime.bundle.graph import Tensors as Tensors
from fewshot_mobile.runtime.bundle.manifest import MANIFEST_NAME, GraphSpec, Manifest
from fewshot_mobile.runtime.bundle.manifest_checks import REMEDY, parse_manifest
from fewshot_mobile.support import limits
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.prefetch import on_threads, usable_cores

_MOST_SIDE_BY_SIDE = 8  # Each call has working memory of its own.


def read_manifest(folder: str | os.PathLike[str]) -> Manifest:
    """The manifest of an ONNX or Core ML bundle, once every file has been checked against it."""
    folder = Path(folder)
    manifest = parse_manifest(_manifest_bytes(folder), folder / MANIFEST_NAME)
    for name in manifest.files:
        _check_file(folder, manifest, name)
    return manifest


class Bundle:
    """An ONNX bundle. A graph is loaded when it first runs, so that recognising loads only what it needs."""

    def __init__(self, folder: Path, manifest: Manifest, manifest_hash: str, threads: int) -> None:
        self.folder = folder
        self.manifest = manifest
        self.hash = manifest_hash
        self.threads = threads
        self._graphs = {name: Graph(folder, spec, manifest_hash, threads) for name, spec in manifest.graphs.items()}
        self._workers = min(threads or usable_cores(), _MOST_SIDE_BY_SIDE)
        self._turns = threading.Semaphore(self._workers)  # One `run_each` may feed another.

    @classmethod
    def open(cls, folder: str | os.PathLike[str], threads: int | None = None) -> Self:
        """`threads` defaults to the variable FSM_THREADS, and then to the cores that this process may use."""
        folder = Path(folder).absolute()
        text = _manifest_bytes(folder)
        manifest = parse_manifest(text, folder / MANIFEST_NAME)
        if manifest.target != "onnx":
            raise FsmError(
                f"{folder} is a Core ML bundle, which only the Swift package runs; "
                "use the model itself, or a bundle from `fsm export --target onnx`"
            )
        # Made first, so that a graph notices any change to its file from before it is checked.
        bundle = cls(folder, manifest, hashlib.sha256(text).hexdigest(), _thread_count(threads))
        for name in manifest.files:
            _check_file(folder, manifest, name)
        for graph in manifest.graphs.values():
            _check_graph(folder / graph.path, graph)
        return bundle

    def run(self, graph_name: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        """Runs one graph on those of `tensors` that it takes, and gives its outputs by name."""
        return self._graphs[graph_name](tensors)

    def run_each(self, graph_name: str, inputs: Iterable[Mapping[str, NDArray[Any]]]) -> Iterator[Tensors]:
        """As `run`, for each input in turn. No tensors give no outputs, which lets a caller leave a place out.

        A core for each call is quicker than all the cores for one call after another.
        """

        def run(tensors: Mapping[str, NDArray[Any]]) -> Tensors:
            if self._workers > 1:
                beside_others.set(True)
            with self._turns:
                return self.run(graph_name, tensors) if tensors else {}

        return on_threads(run, inputs, self._workers)


def _thread_count(threads: int | None) -> int:
    asked = os.environ.get("FSM_THREADS", "") if threads is None else str(threads)
    if asked:
        if not asked.isdecimal() or not 1 <= int(asked) <= 1024:
            raise FsmError(f"{'FSM_THREADS' if threads is None else 'threads'} is {asked!r}; give 1 to 1024")
        return int(asked)
    # Left to itself (0), ONNX Runtime takes every physical core, even one that this process may not use.
    return 0 if usable_cores() == os.cpu_count() else usable_cores()


def _manifest_bytes(folder: Path) -> bytes:
    path = folder / MANIFEST_NAME
    if not path.is_file():
        raise FsmError(f"{folder} is not a bundle: it has no {MANIFEST_NAME}; make one with `fsm export`")
    if path.stat().st_size > limits.JSON_BYTES:
        raise FsmError(f"{path} is past the limit of {limits.JSON_BYTES >> 20} MiB; {REMEDY}")
    return path.read_bytes()


def _check_file(folder: Path, manifest: Manifest, name: str) -> None:
    path, spec = folder / name, manifest.files[name]
    try:
        if not path.is_file():
            raise FsmError(f"{path} is missing; {REMEDY}")
        if not path.resolve().is_relative_to(folder.resolve()):
            raise FsmError(f"{path} is a link that leaves the bundle; put the file itself there")
        with path.open("rb") as file:
            if path.stat().st_size != spec.bytes or hashlib.file_digest(file, "sha256").hexdigest() != spec.sha256:
                raise FsmError(f"{path} does not match the bundle's manifest; {REMEDY}")
    except OSError as error:
        raise FsmError(f"cannot read {path}: {error.strerror}") from None


def _check_graph(path: Path, graph: GraphSpec) -> None:
    try:
        found = onnx_file.signatures(onnx_file.mapped(path))
    except ValueError as error:
        raise FsmError(f"{path} is not an ONNX graph: {error}; {REMEDY}") from None
    for side, specs, actual in zip(("inputs", "outputs"), (graph.inputs, graph.outputs), found, strict=True):
        listed = {spec.name: (spec.dtype, spec.shape) for spec in specs}
        if listed != actual:
            raise FsmError(f"{path} has the {side} {actual}, but the manifest says {listed}; {REMEDY}")
