"""VERSA's view reconstruction (thesis, 3.3 and C.2): a few views of an object in, any view of it out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_mobile.models.base import Model
from fewshot_mobile.models.layers.gaussian import Gaussian
from fewshot_mobile.models.research.config import ViewsConfig
from fewshot_mobile.models.research.networks import channels_last
from fewshot_mobile.models.research.posteriors import FIRST_LOG_VARIANCE
from fewshot_mobile.support.errors import FsmError

SIDE = 32
HIDDEN = 256
ANGLE = 3
SLOWER_PAIRS = (1 / 4, 5 / 8, 13 / 16, 15 / 16)
"""The share of a turning code's pairs that go round fewer than 1, 2, 3 and 4 times while the object goes round once."""


def grey(photos: Tensor) -> Tensor:
    """uint8 [views, 32, 32, 3] -> [views, 1, 32, 32], from 0 to 1."""
    return (photos.float() @ torch.tensor([0.299, 0.587, 0.114], device=photos.device) / 255)[:, None]


def directions(degrees: Tensor) -> Tensor:
    """[views, 2] of azimuth and elevation -> the unit vector to the camera."""
    azimuth, elevation = degrees.deg2rad().unbind(1)
    return torch.stack([azimuth.sin() * elevation.cos(), azimuth.cos() * elevation.cos(), elevation.sin()], 1)


def mean_by_object(rows: Tensor, objects: Tensor) -> Tensor:
    """A row for each view -> a row for each object."""
    members = functional.one_hot(objects).T.float()
    return members / members.sum(1, keepdim=True) @ rows


def turned(codes: Tensor, azimuths: Tensor) -> Tensor:
    """A row's halves are the x and y of points. Each point turns by a whole multiple of the row's azimuth."""
    x, y = codes.chunk(2, 1)
    places = torch.arange(x.shape[1], device=codes.device) / x.shape[1]
    speeds = torch.bucketize(places, places.new_tensor(SLOWER_PAIRS), right=True)
    angles = azimuths.deg2rad()[:, None] * speeds
    return torch.cat([x * angles.cos() - y * angles.sin(), x * angles.sin() + y * angles.cos()], 1)


class ViewGenerator(Model):
    """The conditional VAE has the same layers, and differs only in how it is trained."""

    config: ViewsConfig

    def __init__(self, config: ViewsConfig, pretrained: None = None) -> None:
        super().__init__()
        self.config = config
        stages = ((nn.Conv2d(inputs, 64, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()) for inputs in (1, 64, 64, 64))
        self.encoder = nn.Sequential(
            *(layer for stage in stages for layer in stage), nn.Flatten(), nn.Linear(256, HIDDEN), nn.ReLU()
        )
        self.before_pooling = _two_layers(HIDDEN + ANGLE)
        self.after_pooling = nn.Identity() if config.turning_code else _two_layers(HIDDEN)
        self.infer = nn.Linear(HIDDEN, 2 * config.latent_size)
        self.dense = nn.Sequential(
            nn.Linear(config.latent_size + ANGLE, 512), nn.ReLU(), nn.Linear(512, 1024), nn.ReLU()
        )
        layers: list[nn.Module] = []
        for inputs, outputs in ((256, 128), (128, 64), (64, 32), (32, 1)):
            layers += [nn.ConvTranspose2d(inputs, outputs, 3, 2, padding=1, output_padding=1), nn.ReLU()]
        self.enlarge = nn.Sequential(*layers[:-1], nn.Sigmoid())
        self._initialise()
        channels_last(self.eval())

    @torch.no_grad()
    def _initialise(self) -> None:
        """PyTorch's own values would let an object's shape fade to nothing over these sixteen layers."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                # The pooling and the ELU lose less than a ReLU does. A stride of 2 uses a quarter of a kernel.
                is_relu = layer in (*self.dense, *self.enlarge)
                inputs = (
                    layer.weight[:, 0].numel() / 4 if isinstance(layer, nn.ConvTranspose2d) else layer.weight[0].numel()
                )
                layer.weight.normal_(std=((1 + is_relu) / inputs) ** 0.5)
                layer.get_parameter("bias").zero_()
        for network in (self.before_pooling, self.dense):  # Or an angle's three numbers are lost among hundreds.
            network.get_parameter("0.weight")[:, -ANGLE:].normal_(std=0.5)
        self.enlarge.get_parameter("6.weight").mul_(0.3)

    def posterior(self, images: Tensor, degrees: Tensor, objects: Tensor) -> Gaussian:
        """Table C.6. `objects` says which object each view shows, and the result has a row for each."""
        views = self.before_pooling(torch.cat([self.encoder(4 * images - 1), directions(degrees)], 1))
        if self.config.turning_code:  # Each view's code is turned back to an azimuth of zero, and then averaged.
            means, log_variances = self.infer(views).chunk(2, 1)
            mean = mean_by_object(turned(means, degrees[:, 0]), objects)
            log_variance = mean_by_object(log_variances, objects)
        else:
            mean, log_variance = self.infer(self.after_pooling(mean_by_object(views, objects))).chunk(2, 1)
        return Gaussian(mean, log_variance + FIRST_LOG_VARIANCE)

    def generate(self, codes: Tensor, degrees: Tensor) -> Tensor:
        """Table C.7: one image for each row."""
        if self.config.turning_code:
            codes = turned(codes, -degrees[:, 0])
        images: Tensor = self.enlarge(self.dense(torch.cat([codes, directions(degrees)], 1)).reshape(-1, 256, 2, 2))
        return images


def _two_layers(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ELU(), nn.Linear(HIDDEN, HIDDEN), nn.ELU())


def as_view_generator(model: Model, refusal: str) -> ViewGenerator:
    """Stops a command that was given another kind of model."""
    if not isinstance(model, ViewGenerator):
        raise FsmError(refusal)
    return model
