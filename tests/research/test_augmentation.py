import pytest
import torch

from fewshot_mobile.data.turntables import View
from fewshot_mobile.models.research.reconstruction import Views, views_of
from fewshot_mobile.training.research.augmentation import augmented
from fewshot_mobile.training.research.new_objects import Changes
from tests.research.models import photos

CPU = torch.device("cpu")
OBJECTS = 40


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_each_photo_changes_in_its_own_way_and_the_frames_of_a_clip_alike():
    same = photos([(0, 0)] * 2)
    first, second = augmented(same)
    assert (first.shape, first.dtype) == (same[0].shape, torch.uint8)
    assert not torch.equal(first, second)
    ((first, second),) = augmented(same[None])
    assert torch.equal(first, second)
    assert not torch.equal(first, same[0])


def test_an_object_changes_alike_in_the_context_and_the_targets_and_unlike_another():
    changes = Changes.drawn(2, CPU)
    context = changes.applied(views_of([View(0, 30, 20)] * 2, [0, 1], CPU)).images
    targets = changes.applied(views_of([View(0, 30, 20)] * 2, [1, 0], CPU)).images
    assert torch.equal(context, targets.flip(0))
    assert (context[0] - context[1]).abs().max() > 0.1


def test_a_new_objects_arm_points_the_way_that_its_azimuth_says():
    """Seen from 90 degrees, an arm that points at the camera at 0 is on the left."""
    image = torch.zeros(OBJECTS, 1, 32, 32)
    image[..., 8:24, 8:16] = 1
    views = Views(image, torch.tensor([[90.0, 10]] * OBJECTS), torch.arange(OBJECTS))
    images, degrees, _ = Changes.drawn(OBJECTS, CPU).applied(views)
    left, right = (half.std((1, 2, 3)) for half in (images[..., :14], images[..., 18:]))
    assert degrees.tolist() == [[90 if is_left else -90, 10] for is_left in left > right]
    assert 0 < (left > right).sum() < OBJECTS
    assert images.min() >= 0 and images.max() <= 1
