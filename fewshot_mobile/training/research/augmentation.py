"""The changes of the thesis's first stage (B.2.1): a crop, a flip and a change of colour."""

import torch
from torch import Tensor
from torchvision.transforms import v2


def augmented(photos: Tensor) -> Tensor:
    """uint8 [photos, size, size, 3]. The frames of a clip, which are a second axis, all change alike."""
    change = v2.Compose(
        [
            v2.RandomResizedCrop(photos.shape[-2], (0.5, 1)),
            v2.RandomHorizontalFlip(),
            v2.ColorJitter(0.4, 0.4, 0.4),
        ]
    )
    return torch.stack([change(each.movedim(-1, -3)).movedim(-3, -1) for each in photos])
