"""Which classes of a set are new to a model, by its record of its training."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from fewshot_mobile.data.held_out import HeldOut, divided, usual_fifth
from fewshot_mobile.data.imageset import ImageSet, Split
from fewshot_mobile.data.omniglot import OmniglotUse, as_published
from fewshot_mobile.data.sets import warn_if_seen
from fewshot_mobile.data.turntables import with_angles
from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)


class _Recipe(msgspec.Struct):
    omniglot: OmniglotUse = "plain"


class _Set(msgspec.Struct):
    set: str


class _Run(msgspec.Struct):
    recipe: _Recipe = msgspec.field(default_factory=_Recipe)
    data: list[_Set] = []
    held_out: list[HeldOut] = []
    start: "_Run | None" = None


@dataclass(frozen=True)
class History:
    name: str
    backbone: str | None
    training: Mapping[str, Any] | None
    """None for a bundle, which does not record it."""
    needs_angles: bool = False

    def runs(self) -> Iterator[_Run]:
        """The model's own run, and then those of the models that it started from."""
        try:
            run: _Run | None = msgspec.convert(self.training or {}, _Run)
        except msgspec.ValidationError as error:
            raise FsmError(f"the config.json of {self.name} has a damaged record of its training: {error}") from None
        while run:
            yield run
            run = run.start

    def runs_on(self, images: ImageSet) -> list[_Run]:
        return [run for run in self.runs() if any(each.set == images.name for each in run.data)]


def chosen_classes(
    histories: Sequence[History], sets: Sequence[ImageSet], split: Split | Literal["all"] | None
) -> list[ImageSet]:
    """That split of each set, or with None its test classes.

    A set with no splits of its own is divided as training divided it, if a split is named or models are compared.
    """
    chosen = []
    for whole in sets:
        images = _as_trained(whole, histories[0])
        wanted = split or "test"
        if not images.is_split and wanted != "all" and (split or len(histories) > 1):
            images = _as_held_out(images, histories)
            if images.is_split and wanted == "test" and not images.only("test").classes:
                wanted = "validation"
            if images.is_split and wanted != "train":
                log.info("%s: using its %d held-out %s classes.", images.name, len(images.only(wanted).classes), wanted)
        if any(each.runs_on(images) for each in histories) and (wanted in ("train", "all") or not images.is_split):
            remedy = "; --split test takes those that it held out" if split is None else ""
            message = "the model was trained on a set named %s, so these classes may not be new to it%s"
            log.warning(message, images.name, remedy)
        images = images.only(wanted) if images.is_split and wanted != "all" else images
        if images.classes:
            chosen.append(images)
        else:
            log.warning("%s has no %s classes", images.name, wanted)
    if not chosen:
        raise FsmError("there are no classes to use; choose another --split")
    return chosen


def _as_trained(images: ImageSet, history: History) -> ImageSet:
    if history.needs_angles:
        return with_angles(images)
    warn_if_seen(images, history.backbone)
    return as_published(images, next(history.runs()).recipe.omniglot)


def _as_held_out(images: ImageSet, histories: Sequence[History]) -> ImageSet:
    """Only a class that every run held out is new. The set stays whole if nothing is known to be held out of it."""
    records = [record for history in histories for record in _records(images, history)]
    records = [each for each in records if each.validation or each.test]
    if not records:
        return images
    new = set.intersection(*({*each.validation, *each.test} for each in records))
    test = new.intersection(*(each.test or each.validation for each in records))
    return divided(images, new, test if any(each.test for each in records) else ())


def _records(images: ImageSet, history: History) -> list[HeldOut]:
    usual = HeldOut(images.name, validation=usual_fifth(images))
    if history.training is None:
        if usual.validation:
            message = "%s does not record its training, so the classes that `fsm train` holds out of %s count as new."
            log.info(message + " If it never saw the set, add --split all.", history.name, images.name)
        return [usual]
    # A run of the first release, or of a finder, lists no classes.
    return [next((each for each in run.held_out if each.set == images.name), usual) for run in history.runs_on(images)]
