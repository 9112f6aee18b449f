"""The pictures that commands write."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fewshot_mobile.support.errors import FsmError, printable

_COLUMNS = 3


def check_path(out: Path, option: str, inputs: Sequence[str | Path] = ()) -> None:
    """Before any work, so that none is lost."""
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise FsmError(f"{option} {out} must end in .png, .jpg or .webp")
    if not out.parent.is_dir():
        raise FsmError(f"{option} {out} is in a folder that does not exist; make it first")
    if out.exists() and any(Path(file).exists() and out.samefile(file) for file in inputs):
        raise FsmError(f"{option} {out} would overwrite one of the photos; choose another name")


def save_panels(panels: Mapping[str, Callable[[Any], None]], out: Path) -> None:
    """Each is drawn on axes of its own, under its title."""
    from matplotlib.figure import Figure
    from PIL import Image

    from fewshot_mobile.support.picture_files import save_picture

    columns, rows = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    figure = Figure(figsize=(5.2 * columns, 4.2 * rows), layout="constrained")
    for place, (title, draw) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(printable(title), parse_math=False)
        draw(axes)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=100)
    save_picture(Image.open(drawn).convert("RGB"), out)
