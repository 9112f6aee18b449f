"""The product's model: it names with the focus model's parts, and finds with networks on the same trunk."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from fewshot_mobile.models.backbones.hub import Pretrained
from fewshot_mobile.models.finder import bundle, grids
from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.finder.describer import Cells, Describer
from fewshot_mobile.models.finder.matcher import FilterGenerator, Locator
from fewshot_mobile.models.finder.verifier import Verifier
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.graphs import BundlePlan
from fewshot_mobile.models.layers.pooling import resample, standardise
from fewshot_mobile.runtime.bundle.manifest import FinderSpec
from fewshot_mobile.support.errors import FsmError

STARTING_RULE = {"bias": -1.5, "closer_look": 0.7, "scan": 0.3, "rivalry": 0.5}
"""How a match is made of the closer look's odds and the scan's heat. Calibration replaces the bias."""


class Finder(nn.Module):
    rule: Tensor

    def __init__(self, channels: int, side: int, config: FinderConfig) -> None:
        super().__init__()
        self.describer = Describer(channels, side, config.cell_size)
        self.generator = FilterGenerator(config.cell_size, config.generated)
        self.locator = Locator()
        self.verifier = Verifier(config.cell_size)
        self.crop_boxes = grids.BoxDecoder(side // 2)
        self.register_buffer("rule", torch.tensor(list(STARTING_RULE.values())))

    def closer_box(self, heat: Tensor, reaches: Tensor, crop_subject: Tensor) -> Tensor:
        """[pairs, 4], from the cells of a crop that resemble the object and lie on the crop's subject."""
        # Relative to the best cell, since a box is wanted even where the object is unlikely.
        likeness = grids.squared_chance(heat - heat.amax((1, 2), keepdim=True).clamp_max(0.0))
        return grids.voted(self.crop_boxes(reaches), likeness * crop_subject.flatten(1).sigmoid())

    def settings(self) -> dict[str, float]:
        return dict(zip(STARTING_RULE, self.rule.tolist(), strict=True))

    def change_setting(self, name: str, value: float) -> None:
        self.rule[list(STARTING_RULE).index(name)] = value


def can_have_finder(model: FocusModel) -> bool:
    """Crops go four to a picture, so both the picture and its grid must divide into quarters."""
    rows, columns = model.trunk.backbone.grid
    return rows == columns and rows % 2 == 0 and model.config.size % 2 == 0


class FinderModel(FocusModel):
    config: FinderConfig
    optional_parts: tuple[str, ...] = ("finder.",)
    exports_head_as_graphs = True

    def __init__(self, config: FinderConfig, pretrained: Pretrained | None = None) -> None:
        super().__init__(config, pretrained)
        rows, columns = self.trunk.backbone.grid
        if not can_have_finder(self):
            raise FsmError(f"a finder needs an even, square grid, not {rows} x {columns}; choose another model.size")
        self.finder = Finder(sum(self.trunk.summary_sizes), rows, config)
        self.eval()

    def stored_state(self) -> dict[str, Tensor]:
        """The finder's matrices are rounded to float16, which halves what it adds to a model's size."""
        return {
            name: value.half() if name.startswith("finder.") and value.ndim > 1 else value
            for name, value in self.trained_state().items()
        }

    def finder_features(self, maps: Tensor, detail: Tensor) -> Tensor:
        """Colour and each of the trunk's depths, on one grid. No FiLM reaches them, so nothing taught alters them."""
        backbone = self.trunk.backbone
        last = standardise(resample(backbone.as_grid(maps), backbone.grid))
        return torch.cat([detail, last], -1)

    def cells(self, maps: Tensor, detail: Tensor) -> Cells:
        cells: Cells = self.finder.describer(self.finder_features(maps, detail))
        return cells

    def bundle_plan(self) -> BundlePlan:
        naming = super().bundle_plan()
        return replace(
            naming,
            graphs=(*naming.graphs, *bundle.graph_plans(self)),
            descriptions={**naming.descriptions, **bundle.DESCRIPTIONS},
            finder=FinderSpec(self.finder.settings() | {"turns": self.config.turns}),
        )
