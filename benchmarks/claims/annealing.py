"""Do cyclical annealing and MMD help VERSA (Hayashi and Suzuki, 2020)?"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from markdown_tables import markdown

from claims.learning_curves import draw_learning
from claims.records import OMNIGLOT, Records, Runs, over_seeds_and_tasks, signed
from fewshot_mobile.cli.pictures import save_panels


class Study(NamedTuple):
    data: str
    ways: int
    variants: Sequence[str]


SEEDS = range(3)
KL = "--set objective.regulariser=kl"
VARIANTS = {
    "plain": ("VERSA", ""),
    "constant": ("Constant KL", f"{KL} --set objective.annealing=constant"),
    "monotonic": ("Monotonic KL", f"{KL} --set objective.annealing=monotonic"),
    "cyclical": ("Cyclical KL", KL),
    "mmd": ("Cyclical MMD", "--set objective.regulariser=mmd"),
}
"""The title and the options of each."""
STUDIES = {
    "annealing": Study(OMNIGLOT, 20, tuple(VARIANTS)),
    "annealing-cifar": Study("--data {sets}/cifar100", 5, ("plain", "cyclical")),
}
"""By the name of the recipe. CIFAR-100 has the two variants that did best on Omniglot's validation classes."""
TEST = "--shots 1 --targets 5 --episodes 600 --per-episode"

RUNS: Runs = {
    f"{name}-{variant}-{seed}": (
        f"{{recipes}}/{name}.toml {study.data} --seed {seed} {VARIANTS[variant][1]}",
        [f"{study.data} --ways {study.ways} {TEST}"],
    )
    for name, study in STUDIES.items()
    for seed in SEEDS
    for variant in study.variants
}


def report(records: Records, pictures: Path) -> str:
    return "\n\n".join(_study(records, pictures, name, study.variants) for name, study in STUDIES.items())


def _study(records: Records, pictures: Path, prefix: str, variants: Sequence[str]) -> str:
    """Of the seeds for which every variant has been run."""
    seeds = [seed for seed in SEEDS if all(records.lines(f"{prefix}-{variant}-{seed}") for variant in variants)]
    if not seeds:
        return f"The runs named {prefix} have no table until every variant of one seed has been run."
    models = {VARIANTS[variant][0]: [f"{prefix}-{variant}-{seed}" for seed in seeds] for variant in variants}
    curves = {title: [records.curves(name) for name in names] for title, names in models.items()}
    panels = {
        "The regulariser's weight": partial(draw_learning, curves, "train", "beta"),
        "The posterior's variance": partial(draw_learning, curves, "train", "variance"),
        "Negative log-likelihood on validation": partial(draw_learning, curves, "validation", "loss"),
    }
    save_panels(panels, pictures / f"{prefix}.png")
    return _table(records, models)


def _table(records: Records, models: Mapping[str, Sequence[str]]) -> str:
    """Each is paired with the first, by seed and by task."""
    plain = next(iter(models.values()))

    def values(names: Sequence[str], key: str) -> Any:
        return np.array([np.atleast_1d(records.lines(name)[0][key]) for name in names])

    def cell(names: Sequence[str], key: str, decimals: int) -> str:
        mean = f"{values(names, key).mean():.{decimals}f}"
        change = over_seeds_and_tasks(values(names, key) - values(plain, key), decimals)
        return mean if names is plain else f"{mean} ({signed(change)})"

    rows = []
    for title, names in models.items():
        variance = fmean(records.curves(name)["train"]["variance"][-1] for name in names)
        cells = cell(names, "accuracy_values", 2), cell(names, "nll_values", 3), cell(names, "calibration_error", 2)
        rows.append([title, len(names), *cells, f"{variance:.2g}"])
    return markdown(["Variant", "Seeds", "Accuracy", "Negative log-likelihood", "Calibration error", "Variance"], rows)
