"""One graph of a bundle, loaded into ONNX Runtime when it first runs."""

import threading
from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle.manifest import GraphSpec
from fewshot_mobile.support.errors import FsmError

Tensors = dict[str, NDArray[Any]]

beside_others = ContextVar("beside_others", default=False)
"""Set on a thread whose calls share the cores with others. Each of them then takes one thread."""


class Graph:
    """May be called from several threads."""

    def __init__(self, folder: Path, spec: GraphSpec, bundle_hash: str, threads: int) -> None:
        self._path = folder / spec.path
        self._content_id = f"{bundle_hash} {spec.path}"
        self._inputs = [each.name for each in spec.inputs]
        self._shapes = spec.output_shapes
        self._threads = threads
        self._opened_as = self._version()
        self._sessions: dict[int, Any] = {}  # by their threads
        self._loading = threading.Lock()

    def __call__(self, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        """Runs on those of `tensors` that the graph takes, and gives its outputs by name."""
        inputs = {name: tensors[name] for name in self._inputs}
        try:
            outputs = dict(zip(self._shapes, self._loaded().run(list(self._shapes), inputs), strict=True))
        except (FsmError, ImportError):
            raise
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise self._failure(error) from None
        for name, value in outputs.items():
            if value.shape != self._shapes[name]:
                raise self._failure(f"its {name} is {list(value.shape)}, not {list(self._shapes[name])}")
        return outputs

    def _loaded(self) -> Any:
        threads = 1 if beside_others.get() else self._threads
        with self._loading:
            if threads not in self._sessions:
                from fewshot_mobile.runtime.bundle.sessions import start_session

                self._check_unchanged()
                self._sessions[threads] = start_session(self._path, self._content_id, threads, self._check_unchanged)
            return self._sessions[threads]

    def _version(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        """A bundle that is exported again while in use would otherwise mix the graphs of two models."""
        if self._version() != self._opened_as:
            raise FsmError(f"{self._path} has changed since its bundle was opened; open it again")

    def _failure(self, reason: object) -> FsmError:
        return FsmError(
            f"ONNX Runtime cannot run {self._path}: {' '.join(str(reason).split())}; "
            "upgrade onnxruntime, or export the bundle again"
        )
