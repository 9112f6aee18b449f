import contextlib

import pytest
import torch

from tests.devices.pretend import PRETEND, PretendDevice
from tests.tiny import fsm

PRESENT = ["pretend", *["cuda"] * torch.cuda.is_available(), *["mps"] * torch.backends.mps.is_available()]


@pytest.fixture(scope="module", params=PRESENT)
def on_device(request):
    """Runs a command on each device that this machine has, and on one that is pretended. It must succeed."""
    is_pretended = request.param == "pretend"

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch, PretendDevice() if is_pretended else contextlib.nullcontext():
            patch.setattr("fewshot_mobile.training.metrics.MetricsLog.draw", lambda self: None)
            if is_pretended:
                patch.setattr("fewshot_mobile.models.devices.choose_device", lambda name: PRETEND)
            status, output, errors = fsm(*arguments, "--device", request.param)
        assert status == 0, errors
        return output

    return run
