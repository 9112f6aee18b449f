"""`fsm inspect` and `fsm views`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from fewshot_mobile.cli import console, pictures
from fewshot_mobile.cli.options import AsJson, Model
from fewshot_mobile.support.errors import FsmError

app = typer.Typer()

_ENLARGED = 4


@app.command()
def inspect(
    model: Model = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="PNG", help="Draw task embeddings, FiLM, TaskNorm's alpha and latent samples."),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="A set whose tasks are drawn. Repeat it.", show_default="toys"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a model's parts and their sizes."""
    console.set_up()
    if plot:
        pictures.check_path(plot, "--plot")
    elif data:
        raise FsmError("--data has an effect only with --plot; add that, or leave it out")
    import msgspec

    from fewshot_mobile.cli.evaluate import chosen_classes
    from fewshot_mobile.data.sets import open_set, sets_at
    from fewshot_mobile.evaluation.inspection import panels_of, parts_of
    from fewshot_mobile.models.classifier import as_classifier
    from fewshot_mobile.models.store import load_model

    sets = [open_set(each) for place in data or ["toys"] for each in sets_at(place)]
    stored = load_model(model)
    config = msgspec.to_builtins(stored.record.model)
    parts = parts_of(stored.model)
    if as_json:
        console.say(json.dumps({"name": stored.record.name, "model": config, "parts": msgspec.to_builtins(parts)}))
    else:
        console.say(f"{stored.record.name}: {', '.join(f'{key} {value}' for key, value in config.items())}")
        console.say(f"{'Part':16}{'Parameters':>12}{'Trained':>12}")
        rows = [(part.name.replace("_", " "), part.parameters, part.trained) for part in parts]
        for name, count, trained in (*rows, ("all", sum(row[1] for row in rows), sum(row[2] for row in rows))):
            console.say(f"{name:16}{count:12,}{trained:12,}")
    if plot:
        refusal = "this model has no adapter, TaskNorm or class posterior to draw; leave out --plot"
        panels = panels_of(as_classifier(stored.model, refusal), chosen_classes(stored, sets, "test"))
        if not panels:
            raise FsmError(refusal)
        pictures.save_panels(panels, plot)


@app.command()
def views(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO", help="One or more views of an object.")],
    model: Annotated[str, typer.Option(metavar="MODEL", help="A model folder from the recipe versa-views.")],
    angle: Annotated[
        list[float] | None, typer.Option(help="Each photo's azimuth in degrees.", show_default="0 for one photo")
    ] = None,
    elevation: Annotated[float, typer.Option(min=-90, max=90, help="How far the camera looks down, in degrees.")] = 20,
    count: Annotated[int, typer.Option(min=1, max=360, help="Views to generate, evenly round the object.")] = 12,
    out: Annotated[Path, typer.Option(metavar="PNG")] = Path("views.png"),
) -> None:
    """Turn photos of an object into a strip of it from all sides."""
    console.set_up()
    angles = angle or [0.0]
    if len(angles) != len(photos) or not all(map(math.isfinite, [*angles, elevation])):
        raise FsmError(f"give --angle once for each photo, as a number of degrees; there are {len(photos)} photos")
    pictures.check_path(out, "--out", photos)
    import torch
    from PIL import Image

    from fewshot_mobile.data.imageset import FilePhoto
    from fewshot_mobile.data.turntables import View
    from fewshot_mobile.models.research.reconstruction import reconstruct, views_of
    from fewshot_mobile.models.research.views import as_view_generator
    from fewshot_mobile.models.store import load_model
    from fewshot_mobile.support.picture_files import save_picture

    refusal = f"{model} is a classifier; train a view generator with `fsm train versa-views`"
    generator = as_view_generator(load_model(model).model, refusal)
    given = [View(FilePhoto(photo), azimuth, elevation) for photo, azimuth in zip(photos, angles, strict=True)]
    degrees = torch.tensor([(360 * step / count, elevation) for step in range(count)])
    made = reconstruct(
        generator, views_of(given, [0] * len(given), generator.device), degrees, torch.zeros(count).long()
    )
    strip = Image.fromarray((255 * torch.cat(list(made[:, 0]), 1)).round().byte().numpy())
    save_picture(strip.resize((_ENLARGED * strip.width, _ENLARGED * strip.height), Image.Resampling.BICUBIC), out)
    console.say(f"Saved {out}: {count} views, {360 / count:g} degrees apart.")
