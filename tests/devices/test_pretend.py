import pytest
import torch

from tests.devices.pretend import PRETEND, DeviceError, PretendDevice


@pytest.mark.parametrize(
    "mistake",
    [
        lambda here, there: here + there,
        lambda here, there: torch.cat([there, here]),
        lambda here, there: here[there > 0],
        lambda here, there: there.exp()[:2].numpy(),
        lambda here, there: there.mode(),
        lambda here, there: there.double().cpu(),
        lambda here, there: here.double().to(PRETEND),
        lambda here, there: torch.nn.Linear(3, 1)(there),
        lambda here, there: torch.nn.Linear(3, 1).to(PRETEND)(here),
        lambda here, there: there.cpu() * torch.ones(3, device=there.device),
        lambda here, there: torch.as_tensor(here, device=PRETEND) + here,
    ],
)
def test_the_pretended_device_refuses_what_a_real_one_would(mistake):
    with PretendDevice(), pytest.raises(DeviceError):
        mistake(torch.ones(3), torch.ones(3).to(PRETEND))


def test_it_allows_what_a_real_one_would():
    with PretendDevice():
        here = torch.ones(3)
        there = here.to(PRETEND)
        total = (there[here > 0] * here.sum() + here.to(there)).cpu() + here
    assert total.tolist() == [5, 5, 5]
