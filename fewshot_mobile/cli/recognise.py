"""The commands that teach, recognise and look after a profile."""

import contextlib
import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.runtime.profile.names import clean_name, is_invisible, stored_name
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS
from fewshot_mobile.support import user_folders
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.wording import counted

if TYPE_CHECKING:
    from fewshot_mobile import Recognizer
    from fewshot_mobile.runtime.profile.editing import Profile
    from fewshot_mobile.runtime.results import Advice

app = typer.Typer()

ProfileOption = Annotated[
    Path | None,
    typer.Option(
        "--profile",
        metavar="FILE",
        readable=False,
        help="The profile. By default, the variable FSM_PROFILE, or else one in your user data folder.",
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="M",
        help="A shipped model's name, a model folder or an ONNX bundle. By default, the profile's model.",
    ),
]
StrictnessOption = Annotated[
    float | None,
    typer.Option(
        help="From 0 to 1. Higher gives fewer wrong names, and fewer right ones. "
        f"By default, what `fsm calibrate` chose, or else {DEFAULT_STRICTNESS}."
    ),
]
ShowOption = Annotated[
    Path | None, typer.Option(metavar="OUT.png", readable=False, help="Draw the answers and boxes in this picture.")
]

_NONE = "none of these"
_WARNINGS_OF_A_KIND = 10


@app.command()
def teach(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH",
            help="A folder with one subfolder for each object; or, with --name or --none, photos, videos and folders.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The object that all the photos show.")
    ] = None,
    none: Annotated[bool, typer.Option("--none", help="The photos show none of your objects.")] = False,
    profile: ProfileOption = None,
    model: ModelOption = None,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Name the files that cannot be read, and teach the rest.")
    ] = False,
    refine: Annotated[
        bool | None,
        typer.Option(
            "--refine/--no-refine",
            help="Also fine-tune, which is far slower, and keep that if it does better. The profile remembers this.",
        ),
    ] = None,
) -> None:
    """Teach objects from photos or videos, adding to a profile."""
    console.set_up()
    _check_teaching(paths, name, none)
    from fewshot_mobile import Recognizer

    with console.progress_bar() as progress:
        recognizer = Recognizer.open(profile, model, refine=refine, progress=progress)
        if none:
            lessons = [recognizer.teach_none(paths, skip_unreadable=skip_unreadable)]
        elif name is not None:
            lessons = [recognizer.teach(name, paths, skip_unreadable=skip_unreadable)]
        else:
            lessons = [recognizer.teach_folder(path, skip_unreadable=skip_unreadable) for path in paths]
        review = recognizer.learn()
        recognizer.save()
    _show_advice([*(advice for lesson in lessons for advice in lesson.advice), *review])
    for lesson in lessons:
        _show_counts(lesson.added, "new photo")
    totals = recognizer.objects
    console.say(
        f"Saved {counted(len(totals), 'object')} ({counted(sum(totals.values()), 'photo')}) in {recognizer.path}"
    )
    if recognizer.strictness != DEFAULT_STRICTNESS and any(any(lesson.added.values()) for lesson in lessons):
        console.remark(f"The strictness stays {recognizer.strictness}. `fsm calibrate` fits it to what is taught now.")


def _check_teaching(paths: list[str], name: str | None, none: bool) -> None:
    """Catches slips before the model is loaded, which the first time means exporting it."""
    if none and name is not None:
        raise FsmError("--name and --none cannot be used together; choose one")
    if name is not None:
        clean_name(name)
    from fewshot_mobile.runtime.photos.intake import check_folder_of_objects

    for path in paths:
        if not path or not Path(path).exists():
            raise FsmError(f"there is no file or folder {path!r}; check its path")
        if name is not None or none:
            continue
        if Path(path).is_dir() or zipfile.is_zipfile(path):
            check_folder_of_objects(Path(path))
        else:
            raise FsmError(f"{path} is not a folder; to teach photos or videos, say what they show with --name")


def _show_advice(advice: Iterable["Advice"]) -> None:
    seen: dict[str, int] = {}
    for each in advice:
        seen[each.kind] = seen.get(each.kind, 0) + 1
        if seen[each.kind] <= _WARNINGS_OF_A_KIND or each.kind == "unreadable":
            console.warn(each.message)
    for kind, count in seen.items():
        if count > _WARNINGS_OF_A_KIND and kind != "unreadable":
            console.warn(f"and {count - _WARNINGS_OF_A_KIND} more of the kind '{kind}'")


def _title(name: str | None) -> str:
    if name is None:
        return f"({_NONE})"
    return ascii(name) if is_invisible(name) else name


def _show_counts(counts: Mapping[str | None, int], noun: str) -> None:
    for name, count in counts.items():
        console.say(f"{_title(name)}: {counted(count, noun)}")


@app.command()
def predict(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO", help="Photos or videos, or folders of them.")],
    profile: ProfileOption = None,
    model: ModelOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each photo.")] = False,
    strictness: StrictnessOption = None,
    show: ShowOption = None,
) -> None:
    """Say which taught object each photo shows, if any."""
    console.set_up()
    check_strictness(strictness)
    from fewshot_mobile.cli import answers, asking

    files = asking.expand(photos)
    if show:
        asking.check_picture(show, files, answers.MOST_SHOWN)
    recognizer = open_taught(profile, model)
    if not answers.answer_all(recognizer, files, strictness, as_json, show):
        raise typer.Exit(1)


@app.command()
def objects(
    profile: ProfileOption = None,
    as_json: Annotated[bool, typer.Option("--json", help='Print {"NAME": number of photos, ...}.')] = False,
) -> None:
    """List the taught objects, and check the profile."""
    console.set_up()
    is_named = profile is not None or user_folders.named_profile() is not None
    opened = _open(profile, must_exist=is_named)
    opened.verify()
    if as_json:
        print(json.dumps(opened.counts()))
        return
    _show_counts(dict(opened.counts().items()), "photo")
    if opened.index.none:
        _show_counts({None: len(opened.index.none)}, "photo")
    if not opened.index.objects:
        console.remark(f"Nothing is taught in {opened.path}.")
    if calibration := opened.index.calibration:
        console.remark(f"The strictness is {calibration['strictness']} under the model {calibration['model']}.")


@app.command()
def forget(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The object.")] = None,
    none: Annotated[bool, typer.Option("--none", help=f'Forget photos of "{_NONE}" instead.')] = False,
    photo: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Forget only this photo or video, as it was taught. May be repeated."),
    ] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
) -> None:
    """Remove an object and its photos from a profile."""
    console.set_up()
    if none == (name is not None):
        raise FsmError("give either the NAME of the object to forget, or --none")
    opened = _open(profile)
    from fewshot_mobile import Recognizer
    from fewshot_mobile.runtime.learning.lessons import forget_photos

    count = forget_photos(opened, name, photo or None)
    with console.progress_bar() as progress:
        save: Callable[[], None] = opened.save
        try:
            if model or opened.index.objects:
                save = Recognizer(opened, model, None, progress).save
        except FsmError as error:
            if model is not None:
                raise
            # Removing private photos must not depend on a model being at hand.
            console.warn(f"the rest will be learned again when next used, since {error}")
        save()
    console.say(f"Forgot {counted(count, 'photo')} of {_title(name and stored_name(name))}.")


@app.command()
def rename(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The object.")],
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="What to call it.")],
    profile: ProfileOption = None,
) -> None:
    """Give an object another name."""
    console.set_up()
    opened = _open(profile)
    opened.rename(name, new_name)
    opened.save()
    console.say(f"Renamed {_title(stored_name(name))} to {clean_name(new_name)}.")


@app.command()
def recover(
    profile: ProfileOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The new profile. By default NAME-recovered.fsm, beside the old."),
    ] = None,
) -> None:
    """Copy what remains of a damaged profile into a new one."""
    console.set_up()
    from fewshot_mobile.runtime.profile import recovery

    damaged = (profile or user_folders.default_profile()).expanduser()
    out = (out or damaged.parent / f"{damaged.stem}-recovered.fsm").expanduser()
    found = recovery.recover(damaged, out)
    for name, count in found.lost.items():
        console.warn(f"lost {counted(count, 'photo')} of {_title(name)}")
    _show_counts(found.saved, "photo")
    if found.saved:
        console.say(f"Saved in {out}")
    if found.unsorted:
        console.say(f"Put {counted(found.unsorted, 'photo')} of unknown objects in {found.unsorted_folder}")


def check_strictness(strictness: float | None) -> None:
    if strictness is not None and not 0 <= strictness <= 1:
        raise FsmError(f"--strictness is {strictness}; give a number from 0 to 1")


def taught_profile(path: Path | None) -> "Profile":
    opened = _open(path)
    if not any(opened.counts().values()):
        raise FsmError(f"nothing is taught in {opened.path}; teach an object first with `fsm teach`")
    return opened


def open_taught(
    profile: Path | None, model: str | None, names: Iterable[str] = (), *, to_find: bool = False
) -> "Recognizer":
    """A recogniser that is ready to answer. The profile must have each of `names`."""
    opened = taught_profile(profile)
    for name in names:
        opened.find(name)
    from fewshot_mobile import Recognizer

    own_model = opened.index.document.get("model")
    with console.progress_bar() as progress:
        recognizer = Recognizer(opened, model, None, progress, to_find=to_find)
        recognizer.learn()
    if opened.has_outdated_state and opened.index.document.get("model") == own_model:
        with contextlib.suppress(FsmError):  # It only spares the next run from relearning.
            recognizer.save()
    return recognizer


def _open(path: Path | None, must_exist: bool = True) -> "Profile":
    from fewshot_mobile.runtime.profile.editing import Profile

    return Profile.open(path, must_exist=must_exist)
