"""What a model that names by a closer look is made of."""

from typing import ClassVar

from fewshot_mobile.models.finder.config import FinderConfig


class NamerConfig(FinderConfig, frozen=True, tag="namer"):
    """A finder, and a judge that weighs all that the head and the finder say of a photo."""

    learns_from_scenes: ClassVar[bool] = False
    validates_on_pools: ClassVar[bool] = False
    needs_finder: ClassVar[bool] = True
