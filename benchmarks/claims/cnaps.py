"""Which parts of CNAPs help (thesis, tables 4.1 and 5.3, and Bateni et al., 2020)?"""

from functools import partial
from pathlib import Path

from claims.five_sets import DATA, TEST, table
from claims.learning_curves import draw_learning
from claims.records import Records, Runs
from claims.tasknorm import ON_FIRST_STAGE
from fewshot_mobile.cli.pictures import save_panels

MODEL = "cnaps-long"
TRAINING = "{recipes}/cnaps-long.toml --sets {sets}"
VARIANTS = {
    MODEL: ("CNAPs", ""),
    f"{MODEL}-unadapted": ("Without FiLM", "--set model.adapter=none"),
    f"{MODEL}-ar": ("With z_AR", "--set model.adapter=film-ar"),
    f"{MODEL}-mahalanobis": ("With the Mahalanobis head", "--set model.head=mahalanobis"),
    f"{MODEL}-tasknorm": ("With TaskNorm-I", "--set model.norm=tasknorm-i"),
}
"""The title and the options of each."""
AFTER_FIRST_STAGE = {
    f"{MODEL}-first-stage": ("After a first stage at 84 px", ON_FIRST_STAGE),
    f"{MODEL}-tasknorm-first-stage": ("The same with TaskNorm-I", f"--set model.norm=tasknorm-i {ON_FIRST_STAGE}"),
}
"""That stage changes the backbone under either norm, so these are paired with each other."""
LARGER_TEST = f"{DATA} --ways 10 --shots 15 --targets 2 --episodes 100 --per-episode"
"""TaskNorm takes its moments from the context, so it may need a larger one."""

RUNS: Runs = {
    **{name: (f"{TRAINING} {options}".strip(), [TEST]) for name, (_, options) in VARIANTS.items()},
    **{
        name + study: (f"{TRAINING} {options}", [test])
        for name, (_, options) in AFTER_FIRST_STAGE.items()
        for study, test in (("", TEST), (":larger", LARGER_TEST))
    },
}


def report(records: Records, pictures: Path) -> str:
    """Of the variants that have been run."""
    models, staged = ({title: name for name, (title, _) in group.items()} for group in (VARIANTS, AFTER_FIRST_STAGE))
    larger = {f"{title}, at 15 shots": f"{name}:larger" for title, name in staged.items()}
    curves = {title: [records.curves(name)] for title, name in models.items() if records.lines(name)}
    panels = {
        "Accuracy on validation": partial(draw_learning, curves, "validation", "accuracy"),
        "Negative log-likelihood on validation": partial(draw_learning, curves, "validation", "loss"),
    }
    if curves:
        save_panels(panels, pictures / "cnaps.png")
    return "\n\n".join(table(records, group) for group in (models, staged, larger))
