"""The names of objects."""

import re
import unicodedata
from collections.abc import Iterable

from fewshot_mobile.support import limits
from fewshot_mobile.support.errors import FsmError, LimitError

# Unicode's White_Space, which ends at U+3000. `str.strip` would take four control characters too.
_WHITE_SPACE = "".join(each for each in map(chr, range(0x3001)) if each.isspace() and each not in "\x1c\x1d\x1e\x1f")
# Unicode's Default_Ignorable_Code_Point beyond the format characters, and the blank of Braille.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8"
    "\U000e0000-\U000e0fff]"
)
# What comes along unseen with a name that is pasted from a web page or a spreadsheet.
_PASTED_MARKS = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def clean_name(name: str) -> str:
    """A name to teach or to rename to, as a profile stores it."""
    name = stored_name(name)
    if is_invisible(name):
        raise FsmError("an object's name cannot be empty")
    return name


def stored_name(name: str) -> str:
    """The name of an object that is already in a profile. It may be invisible, since the first release allowed that."""
    if not isinstance(name, str):
        raise TypeError(f"an object's name is a string, not {type(name).__name__}")
    name = unicodedata.normalize("NFC", name).strip(_WHITE_SPACE)
    if not name:
        raise FsmError("an object's name cannot be empty")
    if len(name) > limits.NAME_CHARACTERS:
        raise LimitError(f"the name {name[:30]!r}... is past the limit of {limits.NAME_CHARACTERS} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise FsmError(f"the name {name!r} holds a control character or is not Unicode; choose another")
    return name


def is_invisible(name: str) -> bool:
    """Format characters, such as the zero-width space, show nothing by themselves."""
    return all(each in _WHITE_SPACE or unicodedata.category(each) == "Cf" for each in _BLANKS.sub("", name))


def as_seen(label: str) -> str:
    """What the names of folders and the labels of a table have in common when a person sees no difference."""
    return " ".join(unicodedata.normalize("NFC", _PASTED_MARKS.sub("", label)).split())


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the name of its object or class. Labels that look the same share the plainest of them."""
    tidied = {label: unicodedata.normalize("NFC", label).strip(_WHITE_SPACE) or label for label in labels}
    chosen: dict[str, str] = {}
    for name in sorted(tidied.values(), key=lambda name: (name != as_seen(name), name)):
        chosen.setdefault(as_seen(name), name)
    return {label: chosen[as_seen(name)] for label, name in tidied.items()}
