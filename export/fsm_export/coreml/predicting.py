"""Core ML itself, in a process of its own, so that its crashes cannot end the export. It has never run on a Mac.

`core_ml` is the caller's side. Run as a program, this file is the other: it answers pickled requests until they end.
"""

import contextlib
import functools
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.parity import RunGraph, Tensors


@contextlib.contextmanager
def core_ml(folder: Path, manifest: Manifest, units: str) -> Iterator[RunGraph]:
    """`units` names a member of coremltools' `ComputeUnit`. A graph that fails or crashes raises `FsmError`."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, units],  # -P keeps the working folder's files from being imported.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )

    def run(name: str, tensors: Tensors) -> Tensors:
        graph = manifest.graphs[name]
        assert process.stdin and process.stdout
        try:
            _send((str(folder / graph.path), {each: tensors[each] for each in graph.input_shapes}), process.stdin)
            reply: Tensors | str = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            process.communicate()
            raise FsmError(f"it crashed ({_ending(process.returncode)}) while it ran {graph.path}") from None
        if isinstance(reply, str):
            raise FsmError(f"it cannot run {graph.path}: {reply}")
        if {output: value.shape for output, value in reply.items()} != graph.output_shapes:
            raise FsmError(f"the outputs that it gives for {graph.path} are not those in the manifest")
        return reply

    # It is left to end by itself, since only then does it delete the models that it compiled.
    with contextlib.suppress(BrokenPipeError), process:
        yield run


def _ending(status: int) -> str:
    return (signal.strsignal(-status) if status < 0 else None) or f"status {status}"


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class _Package:
    def __init__(self, path: str, units: str) -> None:
        import coremltools

        self._model = coremltools.models.MLModel(path, compute_units=coremltools.ComputeUnit[units])
        # Core ML lets go of an input later, on a thread of its own. If that frees the array, coremltools 9 crashes.
        # So each input has one array, which every call fills again.
        self._arrays: dict[str, NDArray[np.float32]] = {}

    def predict(self, tensors: Tensors) -> Tensors:
        inputs = {name: self._input(name, value) for name, value in tensors.items()}
        return {name: np.array(value, np.float32) for name, value in self._model.predict(inputs).items()}

    def _input(self, name: str, value: NDArray[Any]) -> Image.Image | NDArray[np.float32]:
        if value.dtype == np.uint8:
            return Image.fromarray(value[0])
        array = self._arrays.setdefault(name, np.empty(value.shape, np.float32))
        array[...] = value
        return array


def _serve(units: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What Core ML prints must not get among the replies.
    package = functools.cache(lambda path: _Package(path, units))
    with contextlib.suppress(EOFError):
        while True:
            path, tensors = pickle.load(sys.stdin.buffer)
            reply: Tensors | str
            try:
                reply = package(path).predict(tensors)
            except Exception as error:  # coremltools raises plain exceptions.
                reply = " ".join(str(error).split())
            _send(reply, replies)


if __name__ == "__main__":
    _serve(sys.argv[1])
