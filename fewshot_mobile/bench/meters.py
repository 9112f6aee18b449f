"""Measures the time, the memory and the multiply-accumulates of teaching."""

import ctypes
import gc
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from fewshot_mobile.bench.method import CUDA_GRAPH, PYTORCH, Method, Photos, Predictor


@dataclass(frozen=True)
class Reading:
    seconds: float
    megabytes: float | None
    """The most memory in use beyond what was in use before. Known for CUDA, and for the CPU on Linux."""


def timed(method: Method, photos: Photos, labels: Sequence[int], device: torch.device) -> tuple[Predictor, Reading]:
    on_cuda = device.type == "cuda" and method.runtime == PYTORCH
    gc.collect()
    if on_cuda:
        torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device) if on_cuda else _reset_resident_peak()
    _wait_for(device)
    start = time.perf_counter()
    predictor = method(photos, labels)
    _wait_for(device)
    seconds = time.perf_counter() - start
    if before is None or method.runtime == CUDA_GRAPH:  # A graph took its memory when it was recorded.
        return predictor, Reading(seconds, None)
    peak = torch.cuda.max_memory_allocated(device) if on_cuda else _resident("VmHWM")
    return predictor, Reading(seconds, max(peak - before, 0) / 1e6)


def multiply_accumulates(method: Method, photos: Photos, labels: Sequence[int]) -> float:
    """For each photo, in convolutions and matrix products. Every step costs the same, so at most two are run."""

    def count(steps: int) -> float:
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            replace(method, steps=steps)(photos, labels)
        return int(counter.get_total_flops()) / 2 / len(photos)

    if method.steps < 2:
        return count(method.steps)
    first = count(1)
    return first + (method.steps - 1) * (count(2) - first)


def _wait_for(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def _reset_resident_peak() -> int | None:
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # Or memory that an earlier method freed would hide this one's.
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _resident("VmRSS")


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
