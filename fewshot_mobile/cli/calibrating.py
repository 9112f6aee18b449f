"""The steps of `fsm calibrate`: measure, choose, show and store. Until the last, the profile's file is only read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

from fewshot_mobile.cli import console, pictures, trade_off_plot
from fewshot_mobile.cli.trade_off import TradeOff
from fewshot_mobile.runtime.calibration import choice, trials
from fewshot_mobile.runtime.calibration.listing import LabelledFile, list_files
from fewshot_mobile.runtime.calibration.sifting import LeftOut, sift
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.recognizer import Recognizer
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.picture_files import save_picture
from fewshot_mobile.support.wording import counted

_FEW_NAMED_BELOW = 50  # percent
_STRANGERS_SHOWN = 3
_OBJECTS_SHOWN = 5


@dataclass(frozen=True)
class Request:
    folder: Path
    strangers: Path | None
    percent: Fraction
    model: str | None
    as_json: bool
    plot: Path | None
    dry_run: bool

    @property
    def goal(self) -> str:
        return f"{float(self.percent):g}%"


def calibrate(profile: Profile, request: Request) -> None:
    listed = _listed(profile, request)
    with console.progress_bar() as progress:
        files, left_out = sift(listed, profile, progress)
        _warn_of(left_out)
        _check_counts(files, request)
        _warn_of_missing(files, profile)
        recognizer = Recognizer(profile, request.model, None, progress)
        asked = trials.ask(recognizer, files, progress)
        if request.strangers is None:
            console.warn(
                "with no --strangers, each object stands in as a stranger to the others. "
                "Other things and places may get a name more often than this shows."
            )
            asked += trials.ask_as_strangers(partial(_without, profile, request.model, progress), files, progress)
    matches = trials.matches_of(asked)
    chosen = choice.choose(matches, request.percent)
    trade_off = TradeOff(matches, float(request.percent), chosen, before=recognizer.strictness)
    if request.plot:
        save_picture(trade_off_plot.draw(trade_off), request.plot)
    is_stored = chosen is not None and not request.dry_run
    if is_stored:
        recognizer.set_strictness(chosen)
        recognizer.save()
    if request.as_json:
        print(json.dumps(trade_off.as_json() | {"stored": is_stored, "left_out": _paths_of(left_out)}))
    else:
        for line in trade_off.lines():
            console.say(line)
    if chosen is None:
        raise FsmError(
            f"no strictness names any of your photos with at most {request.goal} false alarms, so nothing was "
            f"changed. {_remedy(asked, request)}"
        )
    if not request.as_json:
        console.say(f"Saved a strictness of {chosen} in {profile.path}" if is_stored else "Nothing was saved.")
    if (named := trade_off.at(chosen).named.percent) < _FEW_NAMED_BELOW:
        console.warn(f"at this strictness only {named:.0f}% of your photos are named. {_remedy(asked, request)}")


def _listed(profile: Profile, request: Request) -> list[LabelledFile]:
    taught = [record["name"] for record in profile.index.taught()]
    listing = list_files(request.folder, request.strangers, taught)
    if request.plot:
        pictures.check_path(request.plot, "--plot", [file.path for file in listing.files])
    for note in listing.notes:
        console.warn(note)
    if request.strangers is None and len(taught) == 1:
        needed = counted(choice.strangers_needed(request.percent), "photo")
        raise FsmError(
            f"with one object taught, no other can stand in as a stranger; give --strangers a folder with at least "
            f"{needed} of other things and places"
        )
    return listing.files


def _check_counts(files: Sequence[LabelledFile], request: Request) -> None:
    strangers = sum(file.name is None for file in files)
    own = len(files) - strangers
    needed = choice.strangers_needed(request.percent)
    own_needed = choice.LEAST_PHOTOS if request.strangers else max(choice.LEAST_PHOTOS, needed)
    lacks = []
    if own < own_needed:
        lacks.append(
            f"{request.folder} needs at least {own_needed:,} new photos of taught objects, and has {own:,}: "
            f"add {own_needed - own:,} more"
        )
    if request.strangers and strangers < needed:
        lacks.append(
            f"{request.strangers} needs at least {counted(needed, 'stranger')}, and has {strangers:,}: "
            f"add {needed - strangers:,} more"
        )
    if not lacks:
        return
    at_hand = strangers if request.strangers else own
    if own >= choice.LEAST_PHOTOS and at_hand:
        lacks.append(f"Those that it has are enough for --false-alarms {choice.least_percent(at_hand):g}")
    raise FsmError(f"too few photos for a goal of {request.goal} false alarms, so nothing was changed.", *lacks)


def _without(profile: Profile, model: str | None, progress: Progress, names: Sequence[str]) -> Recognizer:
    """A recogniser that is never saved."""
    rest = Profile.open(profile.path, must_exist=True)
    if record := profile.index.document.get("model"):
        rest.set_model(record)  # A change of model has been announced once.
    for name in names:
        rest.forget(name)
    return Recognizer(rest, model, None, progress)


def _warn_of(left_out: LeftOut) -> None:
    for error in left_out.unreadable.values():
        console.warn(f"{error}; it is left out")
    for files, why in (
        (left_out.taught, "already taught, or nearly the same as a taught one, since those flatter"),
        (left_out.repeated, "nearly the same as another that is counted"),
    ):
        if files:
            console.warn(f"left out {counted(len(files), 'photo')} {why} (such as {files[0].path})")


def _warn_of_missing(files: Sequence[LabelledFile], profile: Profile) -> None:
    present = {file.name for file in files}
    if missing := [record["name"] for record in profile.index.taught() if record["name"] not in present]:
        more = f" and {len(missing) - _OBJECTS_SHOWN} more" if len(missing) > _OBJECTS_SHOWN else ""
        console.warn(f"there is no new photo of {', '.join(missing[:_OBJECTS_SHOWN])}{more} to measure")


def _paths_of(left_out: LeftOut) -> dict[str, list[str]]:
    return {why: [str(file.path) for file in files] for why, files in vars(left_out).items()}


def _remedy(asked: Sequence[trials.Trial], request: Request) -> str:
    own = [trial for trial in asked if trial.file.name is not None]
    if sum(trial.best == trial.file.name for trial in own) < len(own) / 2:
        return "Most are taken for another object: check the subfolders' names, or teach more photos of each."
    if request.strangers is None:
        return "Your objects look alike: teach more photos of each, give --strangers, or allow more false alarms."
    strangers = sorted((trial for trial in asked if trial.file.name is None), key=lambda trial: -trial.match)
    worst = ", ".join(f"{one.file.path} ({one.best}, {one.match:.2f})" for one in strangers[:_STRANGERS_SHOWN])
    return (
        f"The strangers that match best are {worst}. Remove any that show your objects, teach the rest with --none, "
        "or allow more false alarms."
    )
