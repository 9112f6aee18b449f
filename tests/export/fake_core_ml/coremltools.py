"""Stands in for coremltools on a Mac. It is not Core ML: it runs the same model's ONNX graphs, with chosen faults.

The variable FAKE_CORE_ML holds the ONNX bundle's path under "bundle", and a fault under the name of a compute unit.
"""

import enum
import json
import os
import signal
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from fewshot_mobile.runtime.bundle.opening import Bundle

SETTINGS = json.loads(os.environ["FAKE_CORE_ML"])
BUNDLE = Bundle.open(SETTINGS["bundle"])
ComputeUnit = enum.Enum("ComputeUnit", "ALL CPU_AND_GPU CPU_ONLY CPU_AND_NE")


def crash():
    os.kill(os.getpid(), signal.SIGTERM)  # SIGSEGV would leave a core file, or a Mac's crash report.


class MLModel:
    def __init__(self, path, compute_units):
        self.graph = Path(path).stem
        self.fault = SETTINGS.get(compute_units.name)

    def predict(self, inputs):
        os.write(1, b"Core ML prints as it works\n")
        assert inputs.keys() == BUNDLE.manifest.graphs[self.graph].input_shapes.keys()
        for name, value in inputs.items():
            if name == "photo":
                assert value.mode == "RGB"
            else:
                weakref.finalize(value, crash).atexit = False  # As coremltools 9 is reported to do.
        arrays = {name: np.asarray(value)[None] if name == "photo" else value for name, value in inputs.items()}
        outputs = BUNDLE.run(self.graph, arrays)
        if self.graph != "classifier":
            return outputs
        return {name: self.spoil(value) for name, value in outputs.items()}

    def spoil(self, value):
        match self.fault:
            case "crashes":
                crash()
            case "refuses":
                raise RuntimeError("no such\noperation")
            case "overflows":
                return value * np.inf
            case "reshapes":
                return value[0]
            case "rounds":
                return value * 1.02
            case "errs":
                return value[:, ::-1] * np.random.uniform(0, 2, value.shape)
        return value


models = SimpleNamespace(MLModel=MLModel)
