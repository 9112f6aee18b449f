"""`fsm evaluate`."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

from fewshot_mobile.cli import console, pictures
from fewshot_mobile.cli.options import AsJson, Device
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS
from fewshot_mobile.support.errors import FsmError

if TYPE_CHECKING:
    from fewshot_mobile.data.imageset import ImageSet
    from fewshot_mobile.evaluation.figures import Figure
    from fewshot_mobile.evaluation.results import Request, Run
    from fewshot_mobile.models.store import StoredModel

app = typer.Typer()

Protocol = Literal["fixed", "meta-dataset", "orbit", "clips", "transduction", "continual", "active", "views"]
Split = Literal["train", "validation", "test", "all"]
_TEACH_AND_ASK = ("fixed", "meta-dataset")
"""The protocols that need nothing of a model but its answers."""
_HEAD_ALONE = {"measures": "the head alone"}
_TAKEN_BY = {
    "--against": _TEACH_AND_ASK,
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
    model: Annotated[
        str | None,
        typer.Argument(
            help="A shipped model's name, a model folder or an ONNX bundle.", show_default="the shipped default"
        ),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="OTHER", help="Compare with this model or bundle, on the same tasks.")
    ] = None,
    protocol: Annotated[Protocol, typer.Option(help="How tasks are drawn and scored.")] = "fixed",
    split: Annotated[
        Split | None,
        typer.Option(help="Which classes or scenes to use, where the set has splits.", show_default="test"),
    ] = None,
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
    per_episode: Annotated[
        bool, typer.Option("--per-episode", help="With --json, list each episode's values too, for paired tests.")
    ] = False,
) -> None:
    """Measure a model's accuracy on each image set, or its finding on each scene set, with 95% intervals."""
    from fewshot_mobile.data.scene_sets import is_scene_set
    from fewshot_mobile.data.sets import open_set, sets_at

    console.set_up()
    if against is not None and plot:
        raise FsmError("--plot draws one model's results; leave it out, or leave out --against")
    if per_episode and (against is not None or not as_json):
        raise FsmError("--per-episode lists one model's values as JSON; give it with --json, and without --against")
    given = {
        "--against": against,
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
        for_image_sets = given | {
            "--against": None,
            "--shots": None,
            "--episodes": episodes,
            "--per-episode": per_episode,
            "--protocol": protocol != "fixed",
        }
        _refuse([option for option, value in for_image_sets.items() if value], "a scene set")
        strictness = DEFAULT_STRICTNESS if strictness is None else strictness
        if not 0 <= strictness <= 1:
            raise FsmError(f"--strictness is {strictness}; give a number from 0 to 1")
        scene_request = SceneRequest(split or "test", shots or (), scenes, absent or (), strictness)
        evaluate_scenes(model, against, data, scene_request, as_json)
        return
    for option, value in given.items():
        if value and protocol not in _TAKEN_BY[option]:
            raise FsmError(f"the {protocol} protocol has no use for {option}; leave it out")
    if plot:
        pictures.check_path(plot, "--plot")
    sets = [open_set(each) for place in data for each in sets_at(place)]
    for_scene_sets = {"--scenes": scenes, "--absent": absent or None, "--strictness": strictness}
    _refuse([option for option, value in for_scene_sets.items() if value is not None], "an image set")

    from fewshot_mobile.evaluation.contenders import runs_as_bundle
    from fewshot_mobile.evaluation.results import Request

    request = Request(episodes, ways or (), shots or (), targets, seed, keep_film, bool(plot), head_alone, per_episode)
    if against is not None:
        _compare(model, against, sets, split, protocol, request, device, as_json)
        return
    if runs_as_bundle(model):
        runs = _runs_of_bundle(model, sets, split, protocol, request)
    else:
        runs = _runs_of_model(model, sets, split, protocol, request, device)
    written = partial(_as_json, per_episode=per_episode) if as_json else _as_text
    panels = {}
    for name, run, caveat in runs:
        with status_bar() as report:
            result = run(report)
        for facts, figures in result.lines:
            console.say(written(name, {**facts, **caveat}, figures))
        if result.draw:
            panels[name] = result.draw
    if plot:
        pictures.save_panels(panels, plot)


class _SetRun(NamedTuple):
    """All sets are checked before any is run."""

    name: str
    run: "Run"
    caveat: Mapping[str, str]


def _runs_of_model(
    model: str | None, sets: Sequence["ImageSet"], split: Split | None, protocol: str, request: "Request", device: str
) -> list[_SetRun]:
    from fewshot_mobile.evaluation.protocols import OF_THE_HEAD_ALONE, PROTOCOLS
    from fewshot_mobile.models.devices import choose_device
    from fewshot_mobile.models.learners import does_more_than_its_head
    from fewshot_mobile.models.store import load_model

    stored = load_model(model)
    stored.model.to(choose_device(device))
    is_partial = does_more_than_its_head(stored.model) and (request.head_alone or protocol in OF_THE_HEAD_ALONE)
    return [
        _SetRun(images.name, PROTOCOLS[protocol](stored.model, images, request), _HEAD_ALONE if is_partial else {})
        for images in chosen_classes(stored, sets, split)
    ]


def _runs_of_bundle(
    model: str | None, sets: Sequence["ImageSet"], split: Split | None, protocol: str, request: "Request"
) -> list[_SetRun]:
    from fewshot_mobile.cli.evaluate_against import tasks_for
    from fewshot_mobile.evaluation import history
    from fewshot_mobile.evaluation.contenders import open_contenders
    from fewshot_mobile.evaluation.tasks import scored

    if protocol not in _TEACH_AND_ASK:
        raise FsmError(
            f"the {protocol} protocol needs PyTorch and a model's folder; a bundle takes fixed or meta-dataset"
        )
    (bundle,) = open_contenders([model], request, "cpu")
    return [
        _SetRun(
            images.name, partial(scored, bundle.learner, tasks_for([bundle], images, protocol, request), request), {}
        )
        for images in history.chosen_classes([bundle.history], sets, split)
    ]


def _compare(
    model: str | None,
    against: str,
    sets: Sequence["ImageSet"],
    split: Split | None,
    protocol: str,
    request: "Request",
    device: str,
    as_json: bool,
) -> None:
    from fewshot_mobile.cli.evaluate_against import compare, tasks_for
    from fewshot_mobile.evaluation import history
    from fewshot_mobile.evaluation.contenders import open_contenders

    ours, theirs = open_contenders([model, against], request, device)
    chosen = history.chosen_classes([ours.history, theirs.history], sets, split)
    drawn = [(images, tasks) for images in chosen for tasks in tasks_for([ours, theirs], images, protocol, request)]
    for images, tasks in drawn:
        compare(ours, theirs, images, tasks, _HEAD_ALONE if request.head_alone else {}, as_json)


def _refuse(options: Sequence[str], kind: str) -> None:
    if options:
        raise FsmError(f"{kind} has no use for {options[0]}; leave it out")


def chosen_classes(stored: "StoredModel", sets: Sequence["ImageSet"], split: Split | None) -> list["ImageSet"]:
    """That split of each set, as the model's recipe divided it."""
    from fewshot_mobile.evaluation import history

    record = stored.record
    own = history.History(record.name, record.model.pretrained_backbone, record.training, record.model.needs_angles)
    return history.chosen_classes([own], sets, split)


def _as_json(name: str, facts: Mapping[str, object], figures: Mapping[str, "Figure"], per_episode: bool) -> str:
    values = {key: round(each.mean, each.decimals + 1) for key, each in figures.items()}
    intervals = {
        f"{key}_interval": each.interval and round(each.interval, each.decimals + 1) for key, each in figures.items()
    }
    lists = {
        f"{key}_values": [round(value, each.decimals + 1) for value in each.values]
        for key, each in figures.items()
        if per_episode and each.values
    }
    return json.dumps({"set": name, **facts, **values, **intervals, **lists})


def _as_text(name: str, facts: Mapping[str, object], figures: Mapping[str, "Figure"]) -> str:
    measured = ", ".join(f"{key.replace('_', ' ')} {each}{'%' * (each.decimals == 1)}" for key, each in figures.items())
    return f"{name}: {measured} ({', '.join(f'{key} {value}' for key, value in facts.items())})"
