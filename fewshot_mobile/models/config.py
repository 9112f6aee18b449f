"""What every kind of model says of itself in a recipe. It needs no torch, so a recipe is checked before that loads."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta

from fewshot_mobile.data.episodes import Count, EpisodeShape

FilmRevision = Literal[1, 2]
"""Where FiLM goes in a backbone. Revision 1 knows only batch norm, and layer norm along the last axis."""
FILM_REVISION: FilmRevision = 2


class Objective(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[objective]` table of a recipe, for the heads that infer a posterior."""

    likelihood: Literal["predictive", "joint", "elbo"] = "predictive"
    regulariser: Literal["none", "kl", "mmd"] = "none"
    annealing: Literal["constant", "monotonic", "cyclical"] = "cyclical"
    beta: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    cycles: Count = 4
    ramp: Annotated[float, Meta(gt=0, le=1)] = 0.5


class ModelConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    """The `[model]` table of a recipe. Each kind of model subclasses it, with its `kind` as the tag."""

    needs_angles: ClassVar[bool] = False
    """Whether its photos are views of an object from known angles."""
    validates_on_pools: ClassVar[bool] = False
    """Whether it validates on a small pool of each set's photos, in place of episodes from all of them."""
    learns_from_scenes: ClassVar[bool] = False
    """Whether its episodes are composed scenes, in place of photos of classes."""
    needs_start: ClassVar[bool] = False
    """Whether its training leaves some parts alone, which must then come from another model."""
    needs_finder: ClassVar[bool] = False
    """Whether that other model must be able to find."""
    values_before_saved: ClassVar[Mapping[str, Any]] = {}
    """For each field that older files lack, the value under which those give the results that they gave."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def pretrained_backbone(self) -> str | None:
        """The name of the backbone to fetch, if the model starts from one."""
        return None

    def check_objective(self, objective: Objective) -> None:
        """Raises `ValueError` if the model cannot be trained by it."""
        if objective != Objective():
            raise ValueError("[objective] needs a head that infers a posterior, such as versa")

    def check_episodes(self, shape: EpisodeShape) -> None:
        """Raises `ValueError` if the model cannot learn from such episodes."""
        if shape.frames > 1:
            raise ValueError('only a model of the kind "composed" learns from clips')
