"""Keeps a host's loop on PyTorch's path while a bundle's graphs are measured.

A loop rounds crops to whole pixels and picks peaks by thresholds, so a tiny error can send it another way. A check
therefore keeps what a graph answers, but lets the loop go on from PyTorch's answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding.graphs import VERIFY
from fsm_export.checks.parity import RunGraph, Tensors

Found = dict[str, NDArray[Any]]
"""Results, under their golden names."""


@dataclass(frozen=True)
class Stage:
    """What the golden vectors hold of one graph's calls: `<prefix>.<output>`, stacked in order."""

    prefix: str
    outputs: tuple[str, ...]
    objects: int | None = None
    """How many rows of the block are in use, for a graph that takes one."""


class Guide:
    """`stages` are by graph. Where `golden` lacks a call's outputs, as while it is made, the graph's own stand."""

    def __init__(self, run: RunGraph, golden: Tensors, stages: Mapping[str, Stage]) -> None:
        self._run = run
        self._golden = golden
        self._stages = dict(stages)
        self._calls: dict[str, list[NDArray[Any]]] = {}

    def run(self, graph: str, tensors: Tensors) -> Tensors:
        outputs = dict(self._run(graph, tensors))
        stage = self._stages.get(graph)
        if stage is None:
            return outputs
        used = in_use(graph, stage.objects)
        for name in stage.outputs:
            key = f"{stage.prefix}.{name}"
            own = outputs[name][used].copy()
            number = len(self._calls.setdefault(key, []))
            self._calls[key].append(own)
            if number < len(self._golden.get(key, ())) and self._golden[key][number].shape == own.shape:
                outputs[name] = outputs[name].copy()
                outputs[name][used] = self._golden[key][number]
        return outputs

    def finish(self) -> Found:
        """What the graphs themselves gave. Later calls are neither kept nor guided."""
        self._stages = {}
        return {key: np.stack(values) for key, values in self._calls.items()}


class RunBy(Bundle):
    """A bundle with no files, for the runtime's code that wants one."""

    def __init__(self, run: RunGraph, manifest: Manifest) -> None:
        super().__init__(Path(), manifest, manifest_hash="", threads=1)
        self._run = run

    def run(self, graph_name: str, tensors: Tensors) -> Found:
        return dict(self._run(graph_name, tensors))


def blank_graphs(manifest: Manifest) -> RunGraph:
    """They give zeros, so a guided loop has nothing but the golden outputs to go on."""

    def run(graph: str, tensors: Tensors) -> Tensors:
        return {name: np.zeros(shape, np.float32) for name, shape in manifest.graphs[graph].output_shapes.items()}

    return run


def in_use(graph: str, objects: int | None) -> tuple[slice, ...]:
    """Picks the first objects of a block from any output of the graph. The rest are padding."""
    return (slice(None), slice(objects)) if graph == VERIFY else (slice(objects),)


def prefixed(prefix: str, tensors: Tensors) -> Found:
    return {f"{prefix}.{name}": value for name, value in tensors.items()}
