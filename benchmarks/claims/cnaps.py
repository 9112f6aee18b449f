"""Which parts of CNAPs help (thesis, tables 4.1 and 5.3, and Bateni et al., 2020)?"""

from functools import partial
from pathlib import Path

from markdown_tables import markdown

from claims.learning_curves import draw_learning
from claims.records import Line, Records, Runs, beside, figure_of
from fewshot_mobile.cli.pictures import save_panels
from fewshot_mobile.evaluation.figures import Figure

MODEL = "cnaps-long"
SETS = {
    "omniglot": "Omniglot",
    "grocery": "Groceries",
    "caltech101": "Caltech-101",
    "mnist": "MNIST",
    "cifar100": "CIFAR-100",
}
VARIANTS = {
    MODEL: ("CNAPs", ""),
    f"{MODEL}-unadapted": ("Without FiLM", "--set model.adapter=none"),
    f"{MODEL}-ar": ("With z_AR", "--set model.adapter=film-ar"),
    f"{MODEL}-mahalanobis": ("With the Mahalanobis head", "--set model.head=mahalanobis"),
    f"{MODEL}-tasknorm": ("With TaskNorm-I", "--set model.norm=tasknorm-i"),
}
"""The title and the options of each."""
DATA = " ".join(f"--data {{sets}}/{name}" for name in SETS)
TEST = f"{DATA} --ways 10 --shots 3 --targets 2 --episodes 200 --per-episode"

RUNS: Runs = {
    name: (f"{{recipes}}/cnaps-long.toml --sets {{sets}} {options}".strip(), [TEST])
    for name, (_, options) in VARIANTS.items()
}


def report(records: Records, pictures: Path) -> str:
    """Of the variants that have been run."""
    if not records.lines(MODEL):
        return f"CNAPs' variants have no table until {MODEL} has been run."
    models = {title: name for name, (title, _) in VARIANTS.items() if records.lines(name)}
    curves = {title: [records.training(name)["curves"]] for title, name in models.items()}
    panels = {
        "Accuracy on validation": partial(draw_learning, curves, "validation", "accuracy"),
        "Negative log-likelihood on validation": partial(draw_learning, curves, "validation", "loss"),
    }
    save_panels(panels, pictures / "cnaps.png")
    plain = _by_set(records, MODEL)
    rows = []
    for title, name in models.items():
        minutes = round(records.training(name)["cpu_seconds"] / 60)
        if name == MODEL:
            cells = [str(figure_of(line, "accuracy", 1)) for line in plain]
        else:
            cells = [beside(*pair, "accuracy") for pair in zip(_by_set(records, name), plain, strict=True)]
        rows.append([title, minutes, *cells])
    return markdown(["Model", "Minutes", *SETS.values(), "All"], rows)


def _by_set(records: Records, model: str) -> list[Line]:
    """And last, all their tasks together."""
    lines = records.lines(model)
    values = [value for line in lines for value in line["accuracy_values"]]
    overall = Figure.of(values)
    return [*lines, {"accuracy": overall.mean, "accuracy_interval": overall.interval, "accuracy_values": values}]
