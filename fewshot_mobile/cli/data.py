"""`fsm data check`, `get` and `subset`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.support.wording import counted

app = typer.Typer()
commands = typer.Typer(no_args_is_help=True, help="Check, download or cut down image sets.", rich_markup_mode=None)
app.add_typer(commands, name="data")


@commands.command()
def check(
    place: Annotated[
        str, typer.Argument(metavar="DIR", help="An image set or a scene set: a folder, a zip or a table.")
    ],
    sheet: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw a contact sheet.")] = None,
) -> None:
    """Report a set's layout and counts, its unreadable files, and photos that are in two splits."""
    from fewshot_mobile.data.audit import audit, draw_contact_sheet
    from fewshot_mobile.data.scene_sets import is_scene_set
    from fewshot_mobile.data.sets import open_set, sets_at

    console.set_up()
    if is_scene_set(place):
        raise typer.Exit(min(_check_scenes(place, sheet), 1))
    places = sets_at(place)
    faults = 0
    for images in map(open_set, places):
        console.say(f"{images.name}: {images.layout}")
        for split in ("train", "validation", "test", None):
            if sizes := [each.size for each in images.classes if each.split == split]:
                counts = f"{len(sizes)} classes, {sum(sizes)} photos, {min(sizes)} to {max(sizes)} a class"
                console.say(f"  {split or 'no split'}: {counts}")
        if sheet:
            draw_contact_sheet(images, sheet.with_stem(f"{sheet.stem}-{images.name}") if len(places) > 1 else sheet)
        with status_bar() as report:
            found = audit(images, report)
        for line in [*found.unreadable, *(f"the same photo: {first} and {second}" for first, second in found.leaks)]:
            console.say(f"  {line}")
        console.say(f"  {len(found.unreadable)} unreadable, {len(found.leaks)} in two splits")
        faults += len(found.unreadable) + len(found.leaks)
    raise typer.Exit(min(faults, 1))


def _check_scenes(place: str, sheet: Path | None) -> int:
    """Gives the number of faults."""
    from fewshot_mobile.data.scene_audit import audit_scenes, draw_scene_sheet
    from fewshot_mobile.data.scene_sets import open_scene_set

    scene_set = open_scene_set(place)
    console.say(f"{scene_set.name}: {scene_set.layout}")
    sizes = [len(photos) for photos in scene_set.teach.values()]
    counts = f"{counted(len(sizes), 'object')}, {counted(sum(sizes), 'photo')}, {min(sizes)} to {max(sizes)} an object"
    console.say(f"  to teach: {counts}")
    for split in ("train", "validation", "test", None):
        if own := [scene for scene in scene_set.scenes if scene.split == split]:
            instances = sum(len(boxes) for scene in own for boxes in scene.boxes.values())
            console.say(f"  {split or 'to score'}: {counted(len(own), 'scene')}, {counted(instances, 'instance')}")
    if unboxed := [name for name in scene_set.teach if not any(name in scene.boxes for scene in scene_set.scenes)]:
        console.say(f"  in no scene: {', '.join(unboxed)}")
    if sheet:
        draw_scene_sheet(scene_set, sheet)
    with status_bar() as report:
        found = audit_scenes(scene_set, report)
    leaks = [f"the same photo: {first} and {second}" for first, second in found.leaks]
    for line in (*scene_set.notes, *found.unreadable, *leaks):
        console.say(f"  {line}")
    console.say(f"  {len(found.unreadable)} unreadable, {len(leaks)} both taught and scored")
    return len(found.unreadable) + len(leaks)


@commands.command()
def get(
    name: Annotated[str, typer.Argument(help="eurosat, mnist or omniglot.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", show_default="the set's name")] = None,
) -> None:
    """Download a small public set."""
    from fewshot_mobile.data.downloads import download

    console.set_up()
    download(name, out or Path(name))
    console.say(f"Saved {out or name}. Train on it with: fsm train --data {out or name}")


@commands.command()
def subset(
    name: Annotated[
        str, typer.Argument(help="caltech101, cifar100, coil20, eth80, grocery, mnist, omniglot or quickdraw.")
    ],
    original: Annotated[Path, typer.Argument(metavar="DIR", help="The public set, downloaded and unpacked.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", show_default="sets/NAME")] = None,
) -> None:
    """Make the subset and the splits that the research results are measured on."""
    from fewshot_mobile.data.subsets.making import make_subset

    console.set_up()
    out = out or Path("sets", name)
    console.say(f"Saved {out}: {counted(make_subset(name, original.expanduser(), out), 'photo')}.")
