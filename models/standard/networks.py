"""The coarse and the fine localizer.

Neither has a weight for any one cell or square. Each column of the image is read through its cell's entry in the
radio map, so one small network serves a site of any size, and learns from all of its tracks at once.
"""

import torch
from torch import Tensor, nn

from models.standard.evidence import JOURNEY_FEATURES, PIXEL_FEATURES, SQUARE_FEATURES

WIDTH = 24


class ResidualBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.branch = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.branch(features))


def _head() -> nn.Linear:
    head = nn.Linear(WIDTH, 1, bias=False)
    nn.init.zeros_(head.weight)  # Untrained, each localizer repeats the log-chance that it is given.
    return head


class Coarse(nn.Module):
    """Scores each candidate square from the image, with no notion of how devices move."""

    def __init__(self) -> None:
        super().__init__()
        self.column = nn.Sequential(nn.Linear(PIXEL_FEATURES, WIDTH), nn.ReLU())
        self.mix = nn.Linear(WIDTH + SQUARE_FEATURES, WIDTH)
        self.blocks = nn.Sequential(nn.ReLU(), ResidualBlock())
        self.head = _head()

    def forward(self, pixels: Tensor, square: Tensor) -> tuple[Tensor, Tensor]:
        """[..., squares, columns, PIXEL_FEATURES] and [..., squares, SQUARE_FEATURES] -> logits and features."""
        by_column = pixels.transpose(-2, -3)  # Then the sum over columns is one product, which ONNX does quickest.
        lately = by_column[..., None, :, 0, 1]  # How much each column was heard. It is zero in padding.
        read = self.column(by_column.reshape(-1, PIXEL_FEATURES)).reshape(*by_column.shape[:-2], -1)
        columns = (lately @ read).reshape(*square.shape[:-1], WIDTH)
        features = self.blocks(self.mix(torch.cat((columns, square), -1)))
        return 2 * square[..., 0] + self.head(features)[..., 0], features


class Fine(nn.Module):
    """Builds on the coarse localizer's features, and weighs them against the filter's account of the journey."""

    trust: Tensor  # In the network, from 0 to 1; the filter has the rest.

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(WIDTH + JOURNEY_FEATURES + 1, WIDTH)
        self.register_buffer("trust", torch.tensor(1.0))
        self.blocks = nn.Sequential(nn.ReLU(), ResidualBlock())
        self.head = _head()

    def forward(self, coarse_log_chance: Tensor, coarse_features: Tensor, journey: Tensor) -> Tensor:
        inputs = torch.cat((coarse_log_chance[..., None] / 4, coarse_features, journey), -1)
        correction: Tensor = self.head(self.blocks(self.mix(inputs)))[..., 0]
        followed = 4 * journey[..., 0]
        return followed + self.trust * (correction + 0.2 * coarse_log_chance - 0.3 * followed)


class Localizers(nn.Module):
    """Both, for one window, as they are exported."""

    def __init__(self) -> None:
        super().__init__()
        self.coarse, self.fine = Coarse(), Fine()

    def forward(self, pixels: Tensor, square: Tensor, journey: Tensor) -> Tensor:
        """[2, squares]: the coarse and the fine localizer's probabilities."""
        coarse, features = self.coarse(pixels, square)
        fine = self.fine(coarse.log_softmax(-1), features, journey)
        return torch.stack((coarse, fine)).softmax(-1)
