"""Which files a calibration asks about, and which taught object each one shows."""

import difflib
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fewshot_mobile.runtime.photos import folders
from fewshot_mobile.runtime.profile.names import stored_name
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.wording import counted


@dataclass(frozen=True)
class LabelledFile:
    path: Path
    name: str | None
    """None for a stranger."""


@dataclass(frozen=True)
class Listing:
    files: list[LabelledFile]  # the strangers last
    notes: list[str]  # on what was left out, or taken for something else


def list_files(folder: Path, strangers: Path | None, taught: Collection[str]) -> Listing:
    """`folder` has a subfolder for each object. Either of the two folders may lie inside the other."""
    for path in (folder, strangers):
        if path and path.is_file():
            raise FsmError(f"{path} is not a folder; give the folder that holds the photos")
    if strangers and strangers.resolve() == folder.resolve():
        raise FsmError(f"{folder} is given as the strangers too; those must show none of your objects")
    notes: list[str] = []
    others = list(_strangers(strangers, folder, taught, notes)) if strangers else []
    own = list(_of_objects(folder, {each.path.resolve() for each in others}, taught, notes))
    return Listing(own + others, notes)


def _of_objects(
    folder: Path, strangers: Collection[Path], taught: Collection[str], notes: list[str]
) -> Iterator[LabelledFile]:
    subfolders, loose = folders.list_subfolders(folder), folders.list_loose_photos(folder)
    if not subfolders:
        raise FsmError(f"{folder} has no subfolders; it needs one subfolder of photos for each object, named for it")
    if loose:
        notes.append(f"left out {counted(len(loose), 'photo')} in no object's subfolder, such as {loose[0]}")
    for subfolder in subfolders:
        found = folders.list_photos(subfolder, videos=True)
        paths = [path for path in found if path.resolve() not in strangers]
        name = _object_named(subfolder.name, taught)
        if not found:
            notes.append(f"{subfolder} has no photos")
        elif paths and name is None:
            # It may be a misspelt object, whose photos would drive the strictness far too high as strangers.
            near = difflib.get_close_matches(subfolder.name, taught)
            remedy = f"did you mean {near[0]!r}?" if near else "if it shows other things, give it as --strangers"
            notes.append(f"left out {subfolder}, since no taught object has that name; {remedy}")
        elif paths:
            if name != stored_name(subfolder.name):
                notes.append(f"took {subfolder} for the object {name!r}")
            yield from (LabelledFile(path, name) for path in paths)


def _strangers(strangers: Path, folder: Path, taught: Collection[str], notes: list[str]) -> Iterator[LabelledFile]:
    paths = folders.list_photos(strangers, videos=True)
    if folder.resolve().is_relative_to(strangers.resolve()):
        paths = [path for path in paths if not path.parent.resolve().is_relative_to(folder.resolve())]
    for subfolder in folders.list_subfolders(strangers):
        if _object_named(subfolder.name, taught) is not None:
            notes.append(f"left {subfolder} out of the strangers, since it is named for a taught object")
            paths = [path for path in paths if not path.is_relative_to(subfolder)]
    if folder.resolve() == strangers.resolve().parent and _object_named(strangers.name, taught) is not None:
        raise FsmError(f"--strangers {strangers} is a taught object's subfolder; give photos of other things")
    return (LabelledFile(path, None) for path in paths)


def _object_named(typed: str, taught: Collection[str]) -> str | None:
    """The object of that name, or else the only one whose name differs just in letter case."""
    try:
        name = stored_name(typed)
    except FsmError:
        return None
    if name in taught:
        return name
    alike = [other for other in taught if _folded(other) == _folded(name)]
    return alike[0] if len(alike) == 1 else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
