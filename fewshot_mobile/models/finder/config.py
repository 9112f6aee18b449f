"""What a model that finds is made of."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from fewshot_mobile.models.focus.config import FocusConfig


class FinderConfig(FocusConfig, frozen=True, tag="finder"):
    """A focus model, which names, and a finder on its trunk. docs/guides/train-a-finder.md describes each field."""

    cell_size: Annotated[int, Meta(ge=4, le=1024)] = 192
    generated: bool = True
    turns: Literal[1, 4] = 1

    values_before_saved: ClassVar[Mapping[str, Any]] = {}
    learns_from_scenes: ClassVar[bool] = True
    needs_start: ClassVar[bool] = True
