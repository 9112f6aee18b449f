"""Scores generated views against the true ones (thesis, 3.6.3), beside copying the nearest view that was given."""

import random
from collections.abc import Sequence

import torch
from skimage.metrics import structural_similarity
from torch import Tensor

from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.models.research.reconstruction import Views, reconstruct, views_of
from fewshot_mobile.models.research.views import ViewGenerator, directions


def nearest_given(context: Views, degrees: Tensor) -> Tensor:
    """For one object."""
    return context.images[(directions(degrees) @ directions(context.degrees).T).argmax(1)]


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """The structural similarity (Wang et al., 2004) of each pair of images [views, 1, rows, columns] from 0 to 1."""
    pairs = zip(first[:, 0].cpu().double().numpy(), second[:, 0].cpu().double().numpy(), strict=True)
    # These options give the paper's form: a Gaussian window of 11 pixels.
    options = {"data_range": 1, "gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return torch.tensor([structural_similarity(*pair, **options) for pair in pairs])


def score_views(model: ViewGenerator, images: ImageSet, shots: int, tasks: int, seed: int) -> dict[str, Figure]:
    """A task gives `shots` views of one object, and asks for all its others. The objects take turns."""
    rows = []
    for task in range(tasks):
        photos = images.classes[task % len(images.classes)].photos
        random.Random(f"{seed} {task}").shuffle(photos)
        context, targets = (views_of(part, [0] * len(part), model.device) for part in (photos[:shots], photos[shots:]))
        generated = reconstruct(model, context, targets.degrees, targets.objects)
        nearest = nearest_given(context, targets.degrees)
        rows.append(
            {
                "mse": float(((generated - targets.images) ** 2).mean()),
                "ssim": float(ssim(generated, targets.images).mean()),
                "nearest_view_mse": float(((nearest - targets.images) ** 2).mean()),
                "nearest_view_ssim": float(ssim(nearest, targets.images).mean()),
            }
        )
    return {name: Figure.of([row[name] for row in rows], decimals=4) for name in rows[0]}


def comparison(
    model: ViewGenerator, images: ImageSet, seed: int, objects: int = 5, angles: int = 12, shots: Sequence[int] = (1,)
) -> Tensor:
    """One grey picture. Each object has a row of the views given and then true views.

    Under it is a row for each number of shots, generated from that many of the views given.
    """
    rows = []
    for image_class in images.classes[:objects]:
        everything = views_of(image_class.photos, [0] * image_class.size, model.device)
        given = random.Random(seed).sample(range(image_class.size), max(shots))
        elevations = everything.degrees[:, 1].cpu()  # MPS has no `mode`.
        ring = (elevations == elevations.mode().values).nonzero()[:, 0].to(model.device)
        ring = ring[everything.degrees[ring, 0].argsort()][[place * len(ring) // angles for place in range(angles)]]
        rows.append([*everything.images[given], *everything.images[ring]])
        for count in shots:
            context = Views(*(part[given[:count]] for part in everything))
            made = reconstruct(model, context, everything.degrees[ring], everything.objects[ring])
            rows.append([*torch.ones_like(everything.images[given]), *made])
    return torch.cat([torch.cat(row, 2) for row in rows], 1)[0]
