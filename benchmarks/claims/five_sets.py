"""The test that every long run of CNAPs takes, and the table that pairs such runs by task."""

from collections.abc import Mapping

from markdown_tables import markdown

from claims.records import Records, beside
from fewshot_mobile.evaluation.figures import Figure

SETS = {
    "omniglot": "Omniglot",
    "grocery": "Groceries",
    "caltech101": "Caltech-101",
    "mnist": "MNIST",
    "cifar100": "CIFAR-100",
}
DATA = " ".join(f"--data {{sets}}/{name}" for name in SETS)
TEST = f"{DATA} --ways 10 --shots 3 --targets 2 --episodes 200 --per-episode"


def table(records: Records, models: Mapping[str, str]) -> str:
    """`models` has the name for each title. Each is paired with the first, and left out if it has not been run."""
    first, *others = models.items()
    plain = _accuracies(records, first[1])
    if not plain:
        return f"There is no table until {first[1]} has been run."
    cells = {first: [str(Figure.of(each)) for each in plain]}
    for title, name in others:
        if accuracies := _accuracies(records, name):
            cells[title, name] = [beside(*pair) for pair in zip(accuracies, plain, strict=True)]
    rows = [[title, records.minutes(name), *row] for (title, name), row in cells.items()]
    return markdown(["Model", "Minutes", *SETS.values(), "All"], rows)


def _accuracies(records: Records, model: str) -> list[list[float]]:
    """Of each set's tasks, and last of all the tasks together."""
    by_set = [line["accuracy_values"] for line in records.lines(model)]
    return by_set and [*by_set, [value for values in by_set for value in values]]
