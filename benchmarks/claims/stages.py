"""Does FiLM beat parallel adapters, and do two stages of training beat one (thesis, tables A.1 and A.2)?"""

from pathlib import Path

from claims.five_sets import TEST, table
from claims.records import Records, Runs

SHORT = "{recipes}/cnaps-short.toml --sets {sets}"
FIRST_STAGE = "scratch-first-stage"
PRETRAINED = {
    "hub-film": ("FiLM, on the frozen backbone", SHORT),
    "hub-parallel": ("Parallel adapters", f"{SHORT} --set model.adapter=residual"),
    "hub-joint": ("FiLM and the backbone jointly", f"{SHORT} --set model.train_backbone=true"),
}
UNTRAINED = {
    "scratch-second-stage": ("Two stages", f"{SHORT} --backbone {{models}}/{FIRST_STAGE}"),
    "scratch-joint": ("Jointly", "{recipes}/cnaps-joint.toml --sets {sets}"),
}
"""The title and the training of each."""

RUNS: Runs = {
    FIRST_STAGE: ("{recipes}/first-stage.toml --sets {sets}", []),
    **{name: (training, [TEST]) for name, (_, training) in (PRETRAINED | UNTRAINED).items()},
}


def report(records: Records, pictures: Path) -> str:
    groups = [{title: name for name, (title, _) in group.items()} for group in (PRETRAINED, UNTRAINED)]
    return "\n\n".join(table(records, models) for models in groups)
