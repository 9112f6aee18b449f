"""The form in which a site holds its model."""

import json
from pathlib import Path

from fewshot_mobile.models.focus.config import FocusConfig
from fewshot_mobile.models.registry import KINDS, with_kind
from fewshot_mobile.runtime.bundle.manifest import Precision
from fewshot_mobile.runtime.bundle.shipped_models import CONFIG_NAME
from fewshot_mobile.runtime.templates.filling import find_template


def site_precision(folder: Path) -> Precision:
    """The smallest that is known to pass the checks, and that needs no torch for a shipped model."""
    return "compact" if find_template(folder, "onnx", "compact") else "float16"


def can_fine_tune(folder: Path) -> bool:
    """Whether this model has a gradient graph to export, which the app's benchmark needs. It loads no torch."""
    tunable = [config.__struct_config__.tag for config in KINDS if issubclass(config, FocusConfig)]
    try:
        return with_kind(json.loads((folder / CONFIG_NAME).read_bytes()))["model"]["kind"] in tunable
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # A bundle, or exporting names the fault.
        return False
