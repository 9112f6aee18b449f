"""Does VERSA draw an unseen object's views better than copying the nearest one given (thesis, section 3.6.3)?"""

from pathlib import Path
from statistics import fmean

from markdown_tables import markdown

from claims.records import Line, Records, Runs, beside

TRAINING = "{recipes}/views.toml --sets {sets}"
BRIEF = f"{TRAINING} --episodes 4000 --set training.validations=4"
TEST = "--protocol views --data toys --data {sets}/eth80 --data {sets}/coil20 --per-episode"
MODELS = {
    "views": ("VERSA", TRAINING, TEST),
    "views-turning": ("VERSA with a turning code", f"{TRAINING} --set model.turning_code=true", TEST),
    "views-brief": ("VERSA", BRIEF, TEST),
    "views-brief-cvae": ("Conditional VAE", f"{BRIEF} --set model.method=cvae", f"{TEST} --shots 1"),
}
"""The title, the training and the test of each."""
SCORES = {"mse": 4, "ssim": 2}
"""With their decimals."""

RUNS: Runs = {name: (training, [test]) for name, (_, training, test) in MODELS.items()}


def report(records: Records, pictures: Path) -> str:
    """In brackets is the difference from copying, with an interval over the objects."""
    rows = []
    for name, (title, _, _) in MODELS.items():
        for line in records.lines(name):
            cells = [
                beside(_by_object(line, score), _by_object(line, f"nearest_view_{score}"), decimals)
                for score, decimals in SCORES.items()
            ]
            rows.append([title, records.minutes(name), line["set"], line["shots"], *cells])
    return markdown(["Method", "Minutes", "Set", "Views given", "MSE", "SSIM"], rows)


def _by_object(line: Line, score: str) -> list[float]:
    """A set's tasks go through its objects in turn."""
    objects = line["objects"]
    return [fmean(line[f"{score}_values"][number::objects]) for number in range(objects)]
