import pytest
import torch

from fewshot_mobile.data.sets import open_set
from fewshot_mobile.data.turntables import with_angles
from fewshot_mobile.evaluation.views import comparison
from fewshot_mobile.models.research.config import ViewsConfig
from fewshot_mobile.models.research.views import ANGLE, ViewGenerator, turned


def test_a_quarter_turn_moves_each_pair_by_its_own_speed():
    x, y = turned(torch.tensor([[1.0] * 16 + [0] * 16]), torch.tensor([90.0]))[0].round().chunk(2)
    assert x.tolist() == [1] * 4 + [0] * 6 + [-1] * 3 + [0] * 2 + [1]
    assert y.tolist() == [0] * 4 + [1] * 6 + [0] * 3 + [-1] * 2 + [0]


@torch.no_grad()
def test_a_turning_code_alone_carries_the_angle_between_a_view_given_and_one_asked_for():
    torch.manual_seed(0)
    model = ViewGenerator(ViewsConfig(turning_code=True))
    for network in (model.before_pooling, model.dense):  # The layers are then told no angle.
        network[0].weight[:, -ANGLE:] = 0
    images = torch.rand(2, 1, 32, 32)

    def drawn(given, asked):
        degrees = torch.tensor([[azimuth, 20.0] for azimuth in (*given, asked)])
        return model.generate(model.posterior(images, degrees[:2], torch.tensor([0, 0])).mean, degrees[2:])

    torch.testing.assert_close(drawn((10, 100), 50), drawn((330, 60), 10), atol=1e-5, rtol=0)
    assert (drawn((10, 100), 50) - drawn((10, 100), 140)).abs().max() > 0.01


def test_the_picture_has_a_row_for_each_number_of_views_given():
    torch.manual_seed(0)
    model, toys = ViewGenerator(ViewsConfig()).eval(), with_angles(open_set("toys")).only("test")
    one, both = (comparison(model, toys, seed=0, objects=1, angles=2, shots=shots) for shots in ((1,), (1, 3)))
    assert both.shape == (3 * 32, (3 + 2) * 32)
    assert torch.equal(both[:64, :32], one[:, :32])
    assert torch.equal(both[:64, 96:], one[:, 32:])
    assert not torch.equal(both[64:, 96:], both[32:64, 96:])


def test_a_turning_code_of_odd_size_is_refused():
    with pytest.raises(ValueError, match="latent_size must be even"):
        ViewsConfig(turning_code=True, latent_size=5)
