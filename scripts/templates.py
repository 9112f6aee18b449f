"""Makes the shipped models' templates again, after a change to their weights, their graphs or the version.

    python scripts/templates.py [MODEL...]

It needs the `train` extra. tests/templates then checks the bundles that they give.
"""

import sys

from fewshot_mobile.runtime.bundle.shipped_models import shipped_models
from fsm_export.templates.packing import pack

if __name__ == "__main__":
    for name in sys.argv[1:] or shipped_models():
        pack(shipped_models()[name])
        print(f"Made the template of {name}.")
