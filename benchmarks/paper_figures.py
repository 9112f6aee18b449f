"""Draws the pictures of docs/results/research.md, from the models that papers.py trained. Runs the toy experiment.

python benchmarks/paper_figures.py --sets SETS --models FOLDER
"""

import argparse
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from claims.learning_curves import draw_learning
from claims.records import curves_of
from PIL import Image

from fewshot_mobile.cli.pictures import save_panels
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.data.turntables import with_angles
from fewshot_mobile.evaluation.inspection import panels_of
from fewshot_mobile.evaluation.views import comparison
from fewshot_mobile.models.classifier import AnyClassifier, as_classifier
from fewshot_mobile.models.research.views import as_view_generator
from fewshot_mobile.models.store import load_model
from fewshot_mobile.training.research import toy_gaussian

PICTURES = Path(__file__).parent.parent / "docs" / "pictures"


def toy(shots: int, axes: Any) -> None:
    context = toy_gaussian.draw_tasks(1000, shots, torch.Generator().manual_seed(1))
    exact, places = toy_gaussian.exact_posterior(context), torch.linspace(-3, 3, 300)
    posteriors = {"exact": exact}
    for name, jointly in (("equation 3.5", False), ("equation 3.15", True)):
        found = toy_gaussian.amortized_posterior(toy_gaussian.train_inference(shots, jointly), context)
        posteriors[f"{name}: mean KL {float(exact.divergence(found).mean()):.3f}"] = found
    print(f"{shots} shots:", *posteriors, sep="\n  ")
    shown = exact.mean[:, 0].argsort()[[80, 500, 920]]
    for number, (name, (mean, log_variance)) in enumerate(posteriors.items()):
        densities = (
            torch.distributions.Normal(mean[shown], (log_variance[shown] / 2).exp(), False).log_prob(places).exp()
        )
        axes.plot(places, densities.T, color=f"C{number}", linestyle=("-", "--", ":")[number])[0].set_label(name)
    axes.set(xlabel="the task's mean", ylabel="density", ylim=(0, 2.8))
    axes.legend(fontsize="small")


def classifier(folder: Path) -> AnyClassifier:
    return as_classifier(load_model(folder).model, f"{folder} is not a classifier")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=Path, required=True)
    parser.add_argument("--models", type=Path, required=True)
    options = parser.parse_args()
    models, omniglot = options.models, open_set(options.sets / "omniglot")
    save_panels({f"{shots} shots": partial(toy, shots) for shots in (5, 10)}, PICTURES / "toy-gaussian.png")

    norms = {norm: [curves_of(models / f"maml-{norm}")] for norm in ("tasknorm-i", "cbn", "tbn")}
    sets = [
        omniglot.only("test"),
        *(open_set(options.sets / name).only("test") for name in ("grocery", "quickdraw", "mnist")),
    ]
    inside = panels_of(classifier(models / "cnaps-long-tasknorm"), sets)
    save_panels({"MAML on Omniglot": partial(draw_learning, norms, "validation", "accuracy")}, PICTURES / "norms.png")
    save_panels({name: inside[name] for name in ("TaskNorm's alpha", "Task embeddings")}, PICTURES / "tasknorm.png")

    for name in ("active.png", "annealing.png", "annealing-cifar.png", "cnaps.png", "versa.png"):
        shutil.copyfile(models / name, PICTURES / name)

    generator = as_view_generator(load_model(models / "views-turning").model, "the model of views is a classifier")
    views = comparison(generator, with_angles(open_set("toys")).only("test"), seed=0, objects=4)
    Image.fromarray((255 * views).byte().numpy().repeat(2, 0).repeat(2, 1).astype(np.uint8)).save(
        PICTURES / "views.png"
    )


if __name__ == "__main__":
    main()
