"""The processes that share a run. Under `torchrun` there are several; otherwise each method does nothing."""

import contextlib
import datetime
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed

from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)

Value = TypeVar("Value")

_PATIENCE = datetime.timedelta(hours=2)  # The others wait while the leader validates.


@dataclass(frozen=True)
class Workers:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """One process validates, and reads and writes the model's folder."""
        return self.rank == 0

    def from_leader(self, value: Value) -> Value:
        box = [value]
        if self.count > 1:
            _together(distributed.broadcast_object_list, box)
        return box[0]

    def gather(self, values: list[Value]) -> list[Value]:
        if self.count == 1:
            return values
        parts: list[list[Value]] = [[] for _ in range(self.count)]
        _together(distributed.all_gather_object, parts, values)
        return [value for part in parts for value in part]

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replaces each tensor with its sum over the processes."""
        if self.count > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            _together(distributed.all_reduce, flat)
            for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view_as(tensor))

    def average(self, tensors: Sequence[Tensor]) -> None:
        if self.count > 1 and tensors:
            self.add_up(tensors)
            for tensor in tensors:
                tensor /= self.count


def _together(call: Callable[..., object], *arguments: object) -> None:
    try:
        call(*arguments)
    except RuntimeError as error:  # gloo has no class of its own for a lost connection.
        cause = str(error).partition("\n")[0]
        raise FsmError(f"lost another process of this run ({cause}); start them all again with --resume") from None


def own_device(device: torch.device) -> torch.device:
    """Where this process computes, when there are several."""
    rank = int(os.environ.get("LOCAL_RANK", 0))
    if device.type == "mps":  # Neither gloo nor NCCL can send its tensors.
        if rank == 0:
            log.warning("several processes cannot share MPS, so they use the CPU; to use MPS, run without torchrun")
        return torch.device("cpu")
    if device.type != "cuda":
        return device
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", rank + 1))
    if processes > (present := torch.cuda.device_count()):
        raise FsmError(
            f"each of {processes} processes needs a CUDA device of its own, and this machine has {present}; "
            "lower --nproc-per-node, or add --device cpu"
        )
    return torch.device("cuda", rank)


@contextlib.contextmanager
def join_workers(device: torch.device) -> Iterator[Workers]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Workers(device)
        return
    device = own_device(device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Workers(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
