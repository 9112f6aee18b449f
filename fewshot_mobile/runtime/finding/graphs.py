"""The finder's graphs and settings in a manifest. A bundle without them can name, but cannot find."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle import wiring
from fewshot_mobile.runtime.bundle.manifest import Manifest, TensorSpec
from fewshot_mobile.support.errors import FsmError

CELLS = "finder_cells"
LOCATE = "finder_locate"
VERIFY = "finder_verify"
SETTINGS = ("bias", "closer_look", "scan", "rivalry")
QUARTERS = 4
"""Crops are half the trunk's side, so one call takes four."""

Tensors = Mapping[str, NDArray[Any]]

_LARGEST_SETTING = 1e3


def turns_of(settings: Mapping[str, float]) -> float:
    """At how many turns a closer look sees its crop. At four, the crop has a picture to itself."""
    return settings.get("turns", 1)


def require(manifest: Manifest) -> None:
    if manifest.finder is None:
        raise FsmError(
            f"this copy of the model {manifest.model.name} can name things, but has no finder; "
            "use the default model (--model fast), export a new bundle with `fsm export`, "
            "or give your own model a finder with `fsm train finder --from MODEL`"
        )


def check(manifest: Manifest) -> None:
    """Raises ValueError unless the manifest has no finder, or a whole one."""
    if manifest.finder is None:
        return
    for name in SETTINGS:
        if not abs(manifest.finder.settings.get(name, float("inf"))) < _LARGEST_SETTING:
            raise ValueError(f"its finder's setting {name!r} is missing or wild")
    if turns_of(manifest.finder.settings) not in (1, QUARTERS):
        raise ValueError("its finder's setting 'turns' must be 1 or 4")
    if manifest.photo.size % 2:
        raise ValueError("its finder needs an even photo size")
    cells = wiring.graph(manifest, CELLS)
    locate = wiring.graph(manifest, LOCATE)
    verify = wiring.graph(manifest, VERIFY)
    wiring.check_fed(cells, *manifest.graphs["trunk"].outputs)
    match cells.output_shapes, locate.input_shapes, locate.output_shapes:
        case (
            {"subject": (1, 4), "subject_view": (1, size), "quarters": (4, _), "portrait": (1, _)},
            {"views": _, "shares": (objects, views)},
            {"heat": (_, places)},
        ) if views >= QUARTERS and cells.output_shapes["quarters"] == (QUARTERS, size):
            block = (TensorSpec("views", "float32", (views, size)), TensorSpec("shares", "float32", (objects, views)))
            wiring.check_fed(locate, *cells.outputs, *block)
            wiring.check_fed(verify, *cells.outputs, *block)
            locates = locate.output_shapes == {"heat": (objects, places), "boxes": (objects, places, 4)}
            verifies = verify.output_shapes == {"odds": (QUARTERS, objects), "boxes": (QUARTERS, objects, 4)}
            if locates and verifies:
                return
    raise ValueError("its finder's graphs do not fit each other")
