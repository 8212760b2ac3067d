"""The networks of sections 6.1 to 6.3."""

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, ResNet

from models.image import PICTURE_ROWS
from models.options import Activation
from models.paper.augmentation import augmented
from models.paper.pictures import DEVIATION_COLUMN, RSRP_COLUMN, RSSI_COLUMN
from models.paper.settings import Settings
from models.paper.winograd import WinogradConv2d

BLOCKS = [2, 2, 2, 1]  # Four identity blocks and three that downsample.
FEATURES = 512  # What the pooling gives. The paper states no width for the hidden layers, so they keep it.
ACTIVATIONS: dict[Activation, type[nn.Module]] = {
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "leaky-relu": nn.LeakyReLU,
    "selu": nn.SELU,
}
COLUMNS = {
    "rssi-branch": [RSSI_COLUMN, DEVIATION_COLUMN],  # equation 5
    "rsrp-branch": [RSRP_COLUMN, DEVIATION_COLUMN],  # equation 6
    "united-direct": [RSSI_COLUMN, RSRP_COLUMN, DEVIATION_COLUMN],  # equation 7
}


class Resizer(nn.Module):
    """From pictures [batch, 30, 3 * cells] to a fingerprint's grey images [batch, 1, size, size], from 0 to 1."""

    def __init__(self, cells: int, fingerprint: str, settings: Settings) -> None:
        super().__init__()
        kept = (3 * torch.arange(cells)[:, None] + torch.tensor(COLUMNS[fingerprint])).flatten()
        across = torch.zeros(3 * cells, settings.image_size)
        across[kept] = _stretching(len(kept), settings.image_size) / 255
        self.across = nn.Buffer(across)
        self.down = nn.Buffer(_stretching(PICTURE_ROWS, settings.image_size).T.contiguous())
        self.augment = settings.augment

    def forward(self, pictures: Tensor) -> Tensor:
        with torch.autocast(pictures.device.type, enabled=False):
            images = (self.down @ (pictures.float() @ self.across))[:, None]
        return augmented(images) if self.training and self.augment else images


def _stretching(length: int, size: int) -> Tensor:
    """Bilinear resizing as a matrix [length, size]. Antialiased, so that shrinking skips no cell."""
    lines = torch.eye(length)[None, None]
    resized: Tensor = nn.functional.interpolate(lines, (length, size), mode="bilinear", antialias=True)
    return resized[0, 0]


class Residual(nn.Module):
    """torchvision's network up to its pooling: grey images to [batch, FEATURES]."""

    def __init__(self) -> None:
        super().__init__()
        self.resnet = ResNet(BasicBlock, BLOCKS).to(memory_format=torch.channels_last)
        self.resnet.fc = nn.Identity()
        for block in [module for module in self.resnet.modules() if isinstance(module, BasicBlock)]:
            block.conv2 = WinogradConv2d(block.conv2)
            if block.stride == 1:
                block.conv1 = WinogradConv2d(block.conv1)

    def forward(self, images: Tensor) -> Tensor:
        net = self.resnet
        # Three equal channels are one channel under the sum of their weights, gradients included.
        weight = net.conv1.weight.sum(dim=1, keepdim=True)
        images = images[:, 0, :, :, None].permute(0, 3, 1, 2)  # channels last
        x = net.bn1(nn.functional.conv2d(images, weight, stride=2, padding=3))  # [batch, 64, size / 2, size / 2]
        x = net.maxpool(x).relu()  # The two commute, and this way round ReLU has a quarter of the work.
        features: Tensor = net.layer4(net.layer3(net.layer2(net.layer1(x)))).mean(dim=(2, 3))
        return features


class Perceptron(nn.Sequential):
    """Hidden layers, then a logit for each square."""

    def __init__(self, inputs: int, squares: int, settings: Settings, dropout: float = 0, width: int = FEATURES):
        sizes = [inputs, *[width] * (settings.hidden_layers - 1)]
        activation = ACTIVATIONS[settings.activation]
        hidden = (nn.Sequential(nn.Linear(size, width), activation(), nn.Dropout(dropout)) for size in sizes)
        super().__init__(nn.Sequential(*hidden), nn.Linear(width, squares))


class Localizers(nn.Module):
    """Pictures to both localizers' probabilities, [batch, 2, squares]."""

    def __init__(self, branches: list[nn.Module], coarse: Perceptron, fine: Perceptron) -> None:
        super().__init__()
        self.branches, self.coarse, self.fine = nn.ModuleList(branches), coarse, fine

    def forward(self, pictures: Tensor) -> Tensor:
        return self.decide(torch.cat([branch(pictures) for branch in self.branches], dim=1))

    def decide(self, features: Tensor) -> Tensor:
        hidden = self.coarse[0](features)
        return torch.stack((self.coarse[1](hidden), self.fine(hidden)), dim=1).softmax(dim=2)
