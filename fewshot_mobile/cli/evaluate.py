"""`fsm evaluate`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fewshot_mobile.cli import console, pictures
from fewshot_mobile.cli.options import AsJson, Device, Model
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS
from fewshot_mobile.support.errors import FsmError

if TYPE_CHECKING:
    from fewshot_mobile.data.imageset import ImageSet
    from fewshot_mobile.evaluation.figures import Figure
    from fewshot_mobile.models.store import StoredModel

app = typer.Typer()

Protocol = Literal["fixed", "meta-dataset", "orbit", "clips", "transduction", "continual", "active", "views"]
Split = Literal["train", "validation", "test", "all"]
_TAKEN_BY = {
    "--ways": ("fixed", "clips", "transduction", "continual", "active"),
    "--shots": ("fixed", "clips", "transduction", "continual", "active", "views"),
    "--targets": ("fixed", "clips", "transduction", "continual", "active"),
    "--plot": ("fixed", "clips", "continual", "active", "views"),
    "--keep-film": ("active",),
    "--head-alone": ("fixed", "meta-dataset", "orbit"),
}


@app.command()
def evaluate(
    data: Annotated[
        list[str], typer.Option(metavar="DIR", help="An image set, a scene set, or toys. Repeat it for more.")
    ],
    model: Model = None,
    protocol: Annotated[Protocol, typer.Option(help="How tasks are drawn and scored.")] = "fixed",
    split: Annotated[Split, typer.Option(help="Which classes or scenes to use, where the set has splits.")] = "test",
    episodes: Annotated[int | None, typer.Option(min=1, show_default="by protocol; 20 for fixed")] = None,
    ways: Annotated[list[int] | None, typer.Option(min=1, help="Repeat it to sweep.", show_default="up to 10")] = None,
    shots: Annotated[list[int] | None, typer.Option(min=1, help="Repeat it to sweep.", show_default="up to 5")] = None,
    targets: Annotated[int | None, typer.Option(min=1, help="Photos of each class to ask about.")] = None,
    keep_film: Annotated[
        bool, typer.Option("--keep-film", help="For active: after each new label, fit only the head again.")
    ] = False,
    head_alone: Annotated[
        bool,
        typer.Option("--head-alone", help="Leave out levelling and the closer look, which users get. It is faster."),
    ] = False,
    scenes: Annotated[
        int | None, typer.Option(min=1, help="For scene sets: the most scenes of each.", show_default="all")
    ] = None,
    absent: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="For scene sets: photos that show none of the objects.")
    ] = None,
    strictness: Annotated[
        float | None,
        typer.Option(help="For scene sets: the least match that is announced.", show_default=str(DEFAULT_STRICTNESS)),
    ] = None,
    seed: int = 0,
    device: Device = "auto",
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the results.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model's accuracy on each image set, or its finding on each scene set, with 95% intervals."""
    from fewshot_mobile.data.scene_sets import is_scene_set
    from fewshot_mobile.data.sets import open_set, sets_at

    console.set_up()
    given = {
        "--ways": ways,
        "--shots": shots,
        "--targets": targets,
        "--plot": plot,
        "--keep-film": keep_film,
        "--head-alone": head_alone,
    }
    if scene_sets := [place for place in data if is_scene_set(place)]:
        from fewshot_mobile.cli.evaluate_scenes import SceneRequest, evaluate_scenes

        if others := [place for place in data if place not in scene_sets]:
            raise FsmError(f"{scene_sets[0]} is a scene set and {others[0]} is not; evaluate them one after the other")
        for_image_sets = given | {"--shots": None, "--episodes": episodes, "--protocol": protocol != "fixed"}
        _refuse([option for option, value in for_image_sets.items() if value], "a scene set")
        strictness = DEFAULT_STRICTNESS if strictness is None else strictness
        if not 0 <= strictness <= 1:
            raise FsmError(f"--strictness is {strictness}; give a number from 0 to 1")
        evaluate_scenes(model, data, SceneRequest(split, shots or (), scenes, absent or (), strictness), as_json)
        return
    for option, value in given.items():
        if value and protocol not in _TAKEN_BY[option]:
            raise FsmError(f"the {protocol} protocol has no use for {option}; leave it out")
    if plot:
        pictures.check_path(plot, "--plot")
    sets = [open_set(each) for place in data for each in sets_at(place)]
    for_scene_sets = {"--scenes": scenes, "--absent": absent or None, "--strictness": strictness}
    _refuse([option for option, value in for_scene_sets.items() if value is not None], "an image set")

    from fewshot_mobile.evaluation.protocols import OF_THE_HEAD_ALONE, PROTOCOLS
    from fewshot_mobile.evaluation.results import Request
    from fewshot_mobile.models.devices import choose_device
    from fewshot_mobile.models.learners import does_more_than_its_head
    from fewshot_mobile.models.store import load_model

    stored = load_model(model)
    stored.model.to(choose_device(device))
    sets = chosen_classes(stored, sets, split)
    request = Request(episodes, ways or (), shots or (), targets, seed, keep_film, bool(plot), head_alone)
    runs = [PROTOCOLS[protocol](stored.model, images, request) for images in sets]  # Checks all before any is run.
    is_partial = does_more_than_its_head(stored.model) and (head_alone or protocol in OF_THE_HEAD_ALONE)
    caveat = {"measures": "the head alone"} if is_partial else {}
    panels = {}
    for images, run in zip(sets, runs, strict=True):
        with status_bar() as report:
            result = run(report)
        for facts, figures in result.lines:
            console.say((_as_json if as_json else _as_text)(images.name, {**facts, **caveat}, figures))
        if result.draw:
            panels[images.name] = result.draw
    if plot:
        pictures.save_panels(panels, plot)


def _refuse(options: Sequence[str], kind: str) -> None:
    if options:
        raise FsmError(f"{kind} has no use for {options[0]}; leave it out")


def chosen_classes(stored: "StoredModel", sets: Sequence["ImageSet"], split: Split) -> list["ImageSet"]:
    """That split of each set, as the model's recipe divided it."""
    from fewshot_mobile.data.omniglot import as_published
    from fewshot_mobile.data.sets import warn_if_seen
    from fewshot_mobile.data.turntables import with_angles

    config = stored.record.model
    training = stored.record.training
    chosen = []
    trained_on = {each["set"] for each in training.get("data", [])}
    for whole in sets:
        if config.needs_angles:
            images = with_angles(whole)
        else:
            warn_if_seen(whole, config.pretrained_backbone)
            images = as_published(whole, training.get("recipe", {}).get("omniglot", "plain"))
        if images.name in trained_on and (split in ("train", "all") or not images.is_split):
            console.warn(f"the model was trained on a set named {images.name}, so these classes may not be new to it")
        images = images.only(split) if images.is_split and split != "all" else images
        if images.classes:
            chosen.append(images)
        else:
            console.warn(f"{images.name} has no {split} classes")
    if not chosen:
        raise FsmError("there are no classes to use; choose another --split")
    return chosen


def _as_json(name: str, facts: Mapping[str, object], figures: Mapping[str, "Figure"]) -> str:
    values = {key: round(each.mean, each.decimals + 1) for key, each in figures.items()}
    intervals = {
        f"{key}_interval": each.interval and round(each.interval, each.decimals + 1) for key, each in figures.items()
    }
    return json.dumps({"set": name, **facts, **values, **intervals})


def _as_text(name: str, facts: Mapping[str, object], figures: Mapping[str, "Figure"]) -> str:
    measured = ", ".join(f"{key.replace('_', ' ')} {each}{'%' * (each.decimals == 1)}" for key, each in figures.items())
    return f"{name}: {measured} ({', '.join(f'{key} {value}' for key, value in facts.items())})"
