"""What the segmenter is trained to lower."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import max_pool2d

from engine.trim.network import CELL, Output

STRETCH = 4  # pixels of path that are judged together


def path_loss(chance: Tensor, wood: Tensor, centre_line: Tensor) -> Tensor:
    """One minus an F1 in which wood counts by its length, however thin. All are (B, 1, H, W), from 0 to 1.

    Each stretch of true centre line is recalled only as well as its weakest pixel, since one gap cuts a branch off.
    Each stretch of the picture is claimed as strongly as its strongest pixel.
    """
    on_path, on_wood = max_pool2d(centre_line, STRETCH), max_pool2d(wood, STRETCH)
    missed = max_pool2d((1 - chance) * centre_line, STRETCH).sum()
    found, invented = on_path.sum() - missed, (max_pool2d(chance, STRETCH) * (1 - on_wood)).sum()
    return 1 - (2 * found + 1) / (2 * found + missed + invented + 1)


def losses(output: Output, truth: Tensor, path: bool = True) -> dict[str, Tensor]:
    """truth: (B, 7, H, W), as in `Cutout`. The last channel is 0 for a user's mask, which has only wood."""
    wood, chance = (truth[:, :1] > 0).float(), output.wood.sigmoid()
    limb, _, leaf, way, radius, full = truth[..., ::2, ::2].contiguous().split([1, 1, 1, 2, 1, 1], dim=1)
    on_wood = (limb > 0) * (1 + full) / 2
    by_length = on_wood * full / radius.clamp(min=1.5)

    def mean(values: Tensor, weight: Tensor) -> Tensor:
        return (values * weight).sum() / (weight.sum() + 1)

    terms = {
        "pixel": 4 * cross_entropy(output.wood, wood),
        "overlap": 0.5 - ((chance * wood).sum() + 1) / (chance.sum() + wood.sum() + 2),
        "first_pass": 0.4 * cross_entropy(output.first_pass, max_pool2d(wood, CELL)),
        "trunk": 0.4 * mean(cross_entropy(output.trunk, (limb == 1).float(), reduction="none"), on_wood * (limb < 255)),
        "leaf": 0.5 * (cross_entropy(output.leaf, leaf, reduction="none") * full).mean(),
        "way": 0.4 * mean((output.way - way).square().sum(dim=1, keepdim=True), by_length),
        "radius": 0.4 * mean((output.log_radius - torch.log(radius + 1e-3)).abs(), by_length),
    }
    return terms | ({"path": path_loss(chance, wood, truth[:, 1:2])} if path else {})
