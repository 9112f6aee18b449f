"""Does FiLM beat parallel adapters, and do two stages of training beat one (thesis, tables A.1 and A.2)?"""

from pathlib import Path

from markdown_tables import markdown

from claims.five_sets import DATA, SETS, TEST, table
from claims.records import Records, Runs, figure_of

SHORT = "{recipes}/cnaps-short.toml --sets {sets}"
JOINT = "{recipes}/cnaps-joint.toml --sets {sets}"
FIRST_STAGE = "scratch-first-stage"
ASKED_APART = "scratch-joint:apart"
"""The joint model's norm reads all of a task's targets, which an app with one photo cannot give it."""
PRETRAINED = {
    "hub-film": ("FiLM, on the frozen backbone", SHORT),
    # FiLM's step size for `r` suits these too: 50 beat 15, 150 and 500 on validation, in runs of 600 episodes.
    "hub-parallel": ("Parallel adapters", f"{SHORT} --set model.adapter=residual"),
    "hub-joint": ("FiLM and the backbone jointly", f"{SHORT} --set model.train_backbone=true"),
}
UNTRAINED = {
    "scratch-second-stage": ("Two stages", f"{SHORT} --backbone {{models}}/{FIRST_STAGE}"),
    "scratch-joint": ("Jointly", JOINT),
}
"""The title and the training of each."""

RUNS: Runs = {
    FIRST_STAGE: ("{recipes}/first-stage.toml --sets {sets}", []),
    **{name: (training, [TEST]) for name, (_, training) in (PRETRAINED | UNTRAINED).items()},
    ASKED_APART: (JOINT, [f"{DATA} --protocol transduction --ways 10 --shots 3 --targets 2 --episodes 40"]),
}


def report(records: Records, pictures: Path) -> str:
    groups = [{title: name for name, (title, _) in group.items()} for group in (PRETRAINED, UNTRAINED)]
    return "\n\n".join([*(table(records, models) for models in groups), _asked_apart(records)])


def _asked_apart(records: Records) -> str:
    rows: dict[str, list[str]] = {}
    for line in records.lines(ASKED_APART):
        rows.setdefault(line["asked"].capitalize(), []).append(str(figure_of(line, "accuracy", 1)))
    if not rows:
        return f"There is no table until {ASKED_APART} has been run."
    return markdown(["Targets asked", *SETS.values()], [[asked, *cells] for asked, cells in rows.items()])
