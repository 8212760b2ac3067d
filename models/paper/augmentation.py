"""Section 5's data enhancement, for a whole batch at once on its own device."""

import math

import torch
from torch import Tensor, nn

ENLARGEMENT = 1.25
MAX_TURN_RAD = math.radians(15)


def augmented(images: Tensor) -> Tensor:
    """Each of [batch, 1, size, size] enlarged, turned and cropped back to its size, at random."""
    chance = 2 * torch.rand(len(images), 3, device=images.device) - 1
    return warped(images, MAX_TURN_RAD * chance[:, 0], (ENLARGEMENT - 1) * chance[:, 1:])


def warped(images: Tensor, turn_rad: Tensor, shift: Tensor) -> Tensor:
    """The three steps in one resampling. `shift` [batch, 2] moves the crop from the middle, in halves of its width."""
    cos, sin = turn_rad.cos(), turn_rad.sin()
    linear = torch.stack((cos, -sin, sin, cos), dim=1).view(-1, 2, 2) / ENLARGEMENT
    with torch.autocast(images.device.type, enabled=False):  # Half precision cannot tell 224 positions apart well.
        affine = torch.cat((linear, linear @ shift[:, :, None]), dim=2)
        grid = nn.functional.affine_grid(affine, list(images.shape), align_corners=False)
        return nn.functional.grid_sample(images, grid, align_corners=False)
