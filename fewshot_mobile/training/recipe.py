"""A recipe: everything that a training run depends on, read from TOML. docs/guides/train.md describes each field."""

import functools
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from fewshot_mobile.data.episodes import Count, EpisodeShape
from fewshot_mobile.data.listing import is_there
from fewshot_mobile.data.omniglot import OmniglotUse
from fewshot_mobile.data.scenes.things import Shape
from fewshot_mobile.data.styles import Style
from fewshot_mobile.data.text import decode_text
from fewshot_mobile.models.config import Objective
from fewshot_mobile.models.registry import DEFAULT_CONFIG, RecipeConfig, with_kind
from fewshot_mobile.support.errors import FsmError

DEFAULT_RECIPE = "default"
DEFAULT_EPISODES = 500
_FOLDER = Path(__file__).resolve().parent.parent / "recipes"
# Fields of a recipe or of a source, by what the model's episodes are made of.
_ONLY_FOR_CLASSES = ("episode", "omniglot", "style", "grouped")
_ONLY_FOR_SCENES = ("scenes", "shape", "names")

Positive = Annotated[float, Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """A `[[train]]` or `[[validation]]` table."""

    set: str
    style: Style = "plain"
    weight: Positive = 1.0
    grouped: Share = 0.5
    classes: Count | None = None
    photos: Count | None = None
    shape: Shape = "in-place"
    names: str = "*"


class Rooms(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[rooms]` table: a folder of photos of nothing in particular, and patterns of their file names."""

    set: str
    backdrops: tuple[str, ...] = ("*",)
    strangers: tuple[str, ...] = ()


class Scenes(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[scenes]` table, for a finder. docs/guides/train-a-finder.md describes each field."""

    worlds: Count = 200
    window: Count | None = None
    worlds_an_episode: Count = 2
    backdrops: tuple[str, ...] = ()
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0


class Training(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[training]` table."""

    episodes: Count | None = None
    minutes: Positive | None = None
    seed: Annotated[int, Meta(ge=0, lt=1 << 62)] = 0
    episodes_per_step: Count | None = None
    learning_rate: Positive = 2e-3
    step_sizes: dict[str, NotNegative] = {}
    schedule: Literal["cosine", "constant", "stairs"] = "cosine"
    optimiser: Literal["adam", "sgd"] = "adam"
    film_decay: NotNegative = 1e-3
    gradient_photos: Count = 64
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    validations: Count = 5
    validation_episodes: Count = 20
    false_alarms: Annotated[float, Meta(gt=0, lt=1)] = 0.08
    box_threshold: Annotated[float, Meta(ge=0, lt=1)] = 0.25
    cache_gb: NotNegative = 10.0
    augment: bool = False
    trials: Count = 200
    batch_photos: Annotated[int, Meta(ge=2)] = 256

    @property
    def most_episodes(self) -> int | None:
        return self.episodes or (None if self.minutes else DEFAULT_EPISODES)


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    about: str = ""
    licence: str = "unspecified"
    credits: tuple[str, ...] = ()
    start: str | None = None
    omniglot: OmniglotUse = "plain"
    model: RecipeConfig = DEFAULT_CONFIG
    episode: EpisodeShape = EpisodeShape()
    training: Training = Training()
    objective: Objective = Objective()
    train: tuple[Source, ...] = ()
    validation: tuple[Source, ...] = ()
    rooms: Rooms | None = None
    scenes: Scenes = Scenes()

    def __post_init__(self) -> None:
        self.model.check_objective(self.objective)
        self.model.check_episodes(self.episode)
        if unread := self._unread_fields():
            raise ValueError(f'a model of the kind "{self.model.kind}" makes no use of {unread[0]}')

    def _unread_fields(self) -> list[str]:
        """Those that are set, but that would change nothing for this kind of model."""
        names = _ONLY_FOR_CLASSES if self.model.learns_from_scenes else _ONLY_FOR_SCENES
        unread = [f"`{name}`" for name in _changed(self, names)]
        for source in (*self.train, *self.validation):
            unread += [f"a source's `{name}`" for name in _changed(source, names)]
        return unread


def _changed(table: Struct, names: Collection[str]) -> list[str]:
    """Those of these fields that do not have their default."""
    fields = [field for field in msgspec.structs.fields(table) if field.name in names]
    return [field.name for field in fields if getattr(table, field.name) != field.default]


def named_recipes() -> dict[str, str]:
    """One line on each recipe that ships, by name."""
    return {path.stem: _parse(path)["about"] for path in sorted(_FOLDER.glob("*.toml"))}


def read_recipe(source: str) -> Recipe:
    """A shipped recipe by name, or a TOML file. Its `base` names another recipe, whose values it starts from."""
    path = _find(source, Path())
    return _convert(_with_bases(path, ()), path)


def overridden(recipe: Recipe, *changes: dict[str, Any]) -> Recipe:
    """Each change has the recipe's own form. Only the result need be valid, since one change may call for another."""
    return _convert(functools.reduce(_merged, changes, msgspec.to_builtins(recipe)), "an option")


def parse_setting(text: str) -> dict[str, Any]:
    """`table.field=value` as changes to a recipe. A value that is not TOML is taken as text."""
    key, found, value = text.partition("=")
    for line in (text, f"{key} = {msgspec.json.encode(value.strip()).decode()}") if found else ():
        try:
            return tomllib.loads(line)
        except (ValueError, RecursionError):
            continue
    raise FsmError(f"--set {text} is not of the form table.field=value, such as model.film=shared")


def _find(source: str, beside: Path) -> Path:
    if source in (names := named_recipes()):
        return _FOLDER / f"{source}.toml"
    if not is_there(beside / source):
        raise FsmError(f"there is no recipe {source}; give a TOML file or one of: {', '.join(names)}")
    return beside / source


def _with_bases(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise FsmError(f"the recipe {path} is its own base; remove its `base` line")
    tables = _parse(path)
    if not tables:
        raise FsmError(f'the recipe {path} is empty; write its fields, or `base = "default"` to begin with that one')
    if "base" not in tables:
        return tables
    base = _find(str(tables.pop("base")), path.parent)
    return _merged(_with_bases(base, (*children, path.resolve())), tables)


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.read_bytes()))
    except RecursionError:
        raise FsmError(f"the recipe {path} is nested too deeply") from None
    except ValueError as error:  # Not only TOMLDecodeError: Python refuses a number of thousands of digits.
        raise FsmError(f"the recipe {path} is not TOML in UTF-8: {error}") from None


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return old | {
        key: _merged(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else value
        for key, value in new.items()
    }


def _convert(tables: dict[str, Any], where: object) -> Recipe:
    try:
        return msgspec.convert(with_kind(tables), Recipe)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Object contains unknown field", "there is no field")
        raise FsmError(
            f"{where} does not give a valid recipe: {problem}; "
            "train.md, train-a-finder.md, train-a-judge.md and research.md in docs/guides list the fields"
        ) from None
