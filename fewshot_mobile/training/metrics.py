"""The log of a run, one JSON object a line, and the picture of its learning curves."""

import importlib.util
import json
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_mobile.support.picture_files import save_figure

LOG_NAME = "metrics.jsonl"
CURVES_NAME = "learning-curve.png"
CURVES = ("loss", "accuracy", "variance", "beta")


def read_log(folder: Path) -> dict[str, list[dict[str, Any]]]:
    """The records of the run in this folder, under "train" and "validation"."""
    records = [json.loads(line) for line in (folder / LOG_NAME).read_bytes().splitlines()]
    return {kind: [each for each in records if each["kind"] == kind] for kind in ("train", "validation")}


class MetricsLog:
    def __init__(self, folder: Path, keep_bytes: int, episodes: int) -> None:
        """Drops what a killed run wrote after its last checkpoint."""
        self._path = folder / LOG_NAME
        with self._path.open("ab") as file:
            file.truncate(min(keep_bytes, file.tell()))
        self._board = None
        if importlib.util.find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=episodes + 1)

    @property
    def size(self) -> int:
        return self._path.stat().st_size

    def write(self, kind: str, **values: Any) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"kind": kind, **values}) + "\n")
        if self._board:
            for name in (name for name in CURVES if values.get(name) is not None):
                self._board.add_scalar(f"{kind}/{name}", values[name], values["episodes"])

    def close(self) -> None:
        if self._board:
            self._board.close()

    def draw(self) -> None:
        from matplotlib.figure import Figure

        records = read_log(self._path.parent)
        train = records["train"]
        validation = records["validation"]
        names = [name for name in CURVES if any(each.get(name) is not None for each in train[:1] + validation[:1])]
        figure = Figure(figsize=(5 * len(names), 3.8), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            if train:
                window = max(len(train) // 10, 1) if name in validation[0] else 1
                sums = np.cumsum([0, *(each[name] for each in train)])
                episodes = [each["episodes"] for each in train[window - 1 :]]
                label = "training, smoothed" if window > 1 else "training"
                axes.plot(episodes, (sums[window:] - sums[:-window]) / window, label=label)
            if name in validation[0]:
                episodes = [each["episodes"] for each in validation]
                axes.plot(episodes, [each[name] for each in validation], "o-", color="C1", label="validation")
            axes.set(xlabel="episodes", ylabel=name, yscale="log" if name == "variance" else "linear")
            axes.grid(alpha=0.3)
            axes.legend()
        save_figure(figure, self._path.with_name(CURVES_NAME))
