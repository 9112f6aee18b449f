"""The manifest of a bundle, as docs/specifications/formats.md describes it."""

from typing import Literal

import msgspec

FORMAT = 1
MANIFEST_NAME = "manifest.json"
GRADIENT_GRAPH = "film_gradient"  # only in a bundle that can fine-tune

Target = Literal["onnx", "coreml"]
Precision = Literal["float32", "float16", "compact", "int8"]
Per = Literal["photo", "row"]
Shapes = dict[str, tuple[int, ...]]  # by the tensor's name


class TensorSpec(msgspec.Struct, frozen=True):
    name: str
    dtype: Literal["uint8", "float32"]
    shape: tuple[int, ...]


class GraphSpec(msgspec.Struct, frozen=True):
    path: str
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]

    @property
    def input_shapes(self) -> Shapes:
        return {spec.name: spec.shape for spec in self.inputs}

    @property
    def output_shapes(self) -> Shapes:
        return {spec.name: spec.shape for spec in self.outputs}


class FileSpec(msgspec.Struct, frozen=True):
    sha256: str
    bytes: int


class ModelSpec(msgspec.Struct, frozen=True):
    name: str
    backbone: str
    licence: str


class PhotoSpec(msgspec.Struct, frozen=True):
    size: int
    resize: Literal["bicubic"] = "bicubic"


class HeadSweep(msgspec.Struct, frozen=True):
    graph: str
    each: str
    against: str


class HeadStep(msgspec.Struct, frozen=True, omit_defaults=True):
    graph: str
    over: Per
    sweep: HeadSweep | None = None


class HeadProgram(msgspec.Struct, frozen=True):
    """What `head:graph` runs, as docs/specifications/heads.md describes it."""

    block: int
    per_photo: tuple[str, ...]
    per_row: tuple[str, ...]
    state: tuple[str, ...]
    fit: tuple[HeadStep, ...]
    score: tuple[HeadStep, ...]

    def per(self, tensor: str) -> Per | None:
        """None for a tensor of the whole task."""
        if tensor in self.per_photo:
            return "photo"
        return "row" if tensor in self.per_row else None


class HeadSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    settings: dict[str, float]
    program: HeadProgram | None = None


class FinderSpec(msgspec.Struct, frozen=True):
    settings: dict[str, float]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    kind: Literal["fsm-bundle"] = "fsm-bundle"
    format: int = FORMAT
    target: Target
    precision: Precision
    exporter: str
    model: ModelSpec
    requires: tuple[str, ...]
    photo: PhotoSpec
    graphs: dict[str, GraphSpec]
    head: HeadSpec
    finder: FinderSpec | None = None
    golden: str
    files: dict[str, FileSpec]
    compute_units: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    """The choices of Core ML's compute units that passed on the Mac that exported it."""

    @property
    def adapter(self) -> str:
        """The kind of adapter, as `requires` names it."""
        return next((need.removeprefix("adapter:") for need in self.requires if need.startswith("adapter:")), "")
