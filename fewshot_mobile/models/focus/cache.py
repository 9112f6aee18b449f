"""The trunk's output for each photo, computed once and kept in memory and on disk, within a limit for each."""

import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from fewshot_mobile._version import __version__
from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.models.backbones.hub import Pretrained
from fewshot_mobile.models.focus.features import Trunk, TrunkOutput
from fewshot_mobile.runtime.photos.images import prepare
from fewshot_mobile.support.disk_cache import DiskCache
from fewshot_mobile.support.prefetch import prefetched
from fewshot_mobile.support.user_folders import cache_folder

MEMORY_BYTES = 1 << 30
DISK_GB = 10.0
_GPU_BATCH = 32
_HALF_MAX = torch.finfo(torch.float16).max


class HasTrunk(Protocol):
    config: Any
    pretrained: Pretrained
    trunk: Trunk

    @property
    def device(self) -> torch.device: ...


def trunk_key(model: HasTrunk) -> str:
    """Stands for all that the trunk's outputs depend on, apart from the photo."""
    depth = model.trunk.backbone.trunk_blocks
    statistics = [model.pretrained.statistic(name) for name in ("mean", "std")]
    return f"{__version__} {model.pretrained.sha256()} {statistics} {model.config.size} {depth} {model.device.type}"


class TrunkCache:
    """Outputs are rounded to float16 whether or not they are kept, so the cache never changes a result.

    An entry is named by its photo, the backbone's weights, the photo size, the trunk's depth and the kind of device.
    A change to any of them makes new entries, and the old ones are the first to go.
    """

    def __init__(self, model: HasTrunk, disk_gb: float = DISK_GB, memory_bytes: int = MEMORY_BYTES) -> None:
        self._model = model
        self._memory_room = memory_bytes
        self._salt = trunk_key(model)
        self._memory: dict[str, TrunkOutput] = {}
        self._disk = DiskCache(cache_folder() / "trunk", round(disk_gb * (1 << 30)))

    def __call__(self, photos: Sequence[Photo]) -> TrunkOutput:
        """The photos' outputs as one float32 batch on the model's device."""
        names = [hashlib.sha256(f"{self._salt} {photo.key()}".encode()).hexdigest()[:32] for photo in photos]
        found = {name: output for name in set(names) if (output := self._recall(name))}
        missing = {name: photo for name, photo in zip(names, photos, strict=True) if name not in found}
        for name, output in zip(missing, self._compute(list(missing.values())), strict=True):
            found[name] = output
            self._remember(name, output)
            self._disk.write(name, save(output._asdict()))
        columns = zip(*(found[name] for name in names), strict=True)
        return TrunkOutput(*(torch.stack(column).to(self._model.device).float() for column in columns))

    def _recall(self, name: str) -> TrunkOutput | None:
        if name in self._memory:
            return self._memory[name]
        try:
            output = TrunkOutput(**load(self._disk.read(name)))
        except (OSError, SafetensorError, TypeError):
            return None
        self._remember(name, output)
        return output

    def _remember(self, name: str, output: TrunkOutput) -> None:
        if (size := sum(part.nbytes for part in output)) <= self._memory_room:
            self._memory[name] = output
            self._memory_room -= size

    @torch.no_grad()
    def _compute(self, photos: list[Photo]) -> list[TrunkOutput]:
        size = self._model.config.size
        device = self._model.device
        # Rounding depends on the batch's size, so that is fixed and a short batch is padded.
        batch = np.zeros((1 if device.type == "cpu" else _GPU_BATCH, size, size, 3), np.uint8)
        outputs = []
        for number, pixels in enumerate(prefetched(lambda photo: prepare(photo.open(2 * size), size), photos)):
            row = number % len(batch)
            batch[row] = pixels
            if row == len(batch) - 1 or number == len(photos) - 1:
                with torch.autocast(device.type, enabled=False):
                    parts = self._model.trunk(torch.from_numpy(batch).to(device).permute(0, 3, 1, 2).float())
                parts = [part.clamp(-_HALF_MAX, _HALF_MAX).half().cpu().contiguous() for part in parts]
                outputs += [TrunkOutput(*(part[each].clone() for part in parts)) for each in range(row + 1)]
        return outputs
