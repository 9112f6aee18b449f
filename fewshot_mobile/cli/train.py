"""`fsm train` and `fsm recipes`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.options import AsJson, Device
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.runtime.bundle.shipped_models import DEFAULT_MODEL

if TYPE_CHECKING:
    from fewshot_mobile.training.recipe import Recipe

app = typer.Typer()

AFRESH = "none"


@app.command()
def train(
    recipe: Annotated[str | None, typer.Argument(help="A name from `fsm recipes`, or a TOML file.")] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="An image set; repeat it for more. With none, generated toy objects."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder to write the model to.")] = Path("model"),
    episodes: Annotated[int | None, typer.Option(min=1, help="Stop after so many episodes.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the whole run into about so many minutes.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed and episodes give the same model.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")] = False,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Start from this model's weights, or with `none` afresh.",
            show_default="with --data and the default recipe, the shipped default",
        ),
    ] = None,
    backbone: Annotated[str | None, typer.Option(help="A Hugging Face name or a local folder.")] = None,
    ways: Annotated[int | None, typer.Option(min=2, help="Classes in every episode, in place of a range.")] = None,
    shots: Annotated[int | None, typer.Option(min=1, help="Context photos a class, in place of a range.")] = None,
    sets: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the sets that the recipe names lie.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="TABLE.FIELD=VALUE", help="Change any field of the recipe.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Meta-train a model on folders of images, and compare it with the model that it started from."""
    from fewshot_mobile.training.recipe import DEFAULT_RECIPE, overridden, parse_setting, read_recipe

    console.set_up()
    chosen = read_recipe(recipe or DEFAULT_RECIPE)

    from fewshot_mobile.cli.train_report import say_outcome
    from fewshot_mobile.data.sets import sets_at
    from fewshot_mobile.models.devices import choose_device
    from fewshot_mobile.training import checkpoint, runs
    from fewshot_mobile.training.workers import join_workers

    changes: list[dict[str, Any]] = []
    if episodes is not None or minutes is not None:  # Either one replaces the recipe's whole budget.
        changes.append({"training": {"episodes": episodes, "minutes": minutes}})
    if start is not None:
        changes.append({"start": None if start == AFRESH else start})
    if seed is not None:
        changes.append({"training": {"seed": seed}})
    changes += [{"episode": {name: [count, count]}} for name, count in (("ways", ways), ("shots", shots)) if count]
    changes += map(parse_setting, settings or [])

    with join_workers(choose_device(device)) as workers, status_bar(workers.leads, adds_time=False) as report:
        earlier = workers.from_leader(checkpoint.read_position(out) if resume and workers.leads else None)
        if earlier and recipe is None:
            chosen = earlier.recipe
        if backbone:  # A depth that was chosen for the recipe's backbone would not suit another.
            depth = {"trunk_blocks": None} if hasattr(chosen.model, "trunk_blocks") else {}
            changes.insert(0, {"model": {"backbone": backbone, **depth}})
        elif (
            start not in (None, AFRESH) and recipe is None and not earlier
        ):  # Nor need the default recipe's depth be the start model's.
            changes.insert(0, {"model": {"trunk_blocks": None}})
        if data:
            changes.insert(0, _on_own_sets([each for place in data for each in sets_at(place)], chosen))
        chosen = overridden(chosen, *changes)
        if data and start is None and chosen.start is None and recipe in (None, DEFAULT_RECIPE):
            chosen = _with_usual_start(chosen, earlier.recipe if earlier else None)
        sets = sets or Path(earlier.sets_folder if earlier and not data else "")
        try:
            outcome = runs.train(chosen, out, workers, sets_folder=sets, resume=resume, report=report)
        except KeyboardInterrupt:
            if (out / checkpoint.CHECKPOINT_NAME).exists():
                console.remark(f"Stopped. Go on with: fsm train --out {out} --resume")
            raise typer.Exit(130) from None
    if workers.leads:
        say_outcome(outcome, out)


def _with_usual_start(recipe: "Recipe", resumed: "Recipe | None") -> "Recipe":
    """The shipped default, unless options have asked for a model with other parts."""
    from fewshot_mobile.training.recipe import DEFAULT_RECIPE, overridden, read_recipe

    if resumed:
        return overridden(recipe, {"start": resumed.start})
    if recipe.model != read_recipe(DEFAULT_RECIPE).model:
        return recipe
    return overridden(recipe, {"start": DEFAULT_MODEL, "model": {"trunk_blocks": None}})


def _on_own_sets(sets: list[str], recipe: "Recipe") -> dict[str, Any]:
    """Changes to the recipe, after which it reads no sets but these."""
    changes: dict[str, Any] = {"train": [{"set": each} for each in sets], "validation": [], "rooms": None}
    if recipe.model.learns_from_scenes:
        # Plain photos have no outlines, so boxes are learned from packages that are printed with them.
        changes["train"] += [{"set": each, "shape": "printed"} for each in sets]
        changes["scenes"] = {"backdrops": []}
    return changes


@app.command()
def recipes(as_json: AsJson = False) -> None:
    """List the named recipes."""
    from fewshot_mobile.training.recipe import named_recipes

    named = named_recipes()
    width = max(map(len, named))
    for line in [json.dumps(named)] if as_json else [f"{name:{width}}  {about}" for name, about in named.items()]:
        console.say(line)
