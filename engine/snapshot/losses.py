"""What the snapshot network is trained to lower."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from engine.snapshot.examples import Crops
from engine.snapshot.network import STRIDE, Maps


def losses(maps: Maps, crops: Crops) -> dict[str, Tensor]:
    """Each fruit counts about the same, however much of it shows."""
    counted = crops.shown_px > 0
    judged = counted | (crops.fruit == 0)
    spread_px2 = (0.04 * crops.shown_px).clamp(min=4)
    middle = counted * torch.exp(-crops.to_middle_px.square().sum(dim=1) / (2 * spread_px2))
    weight = counted * STRIDE**2 / crops.shown_px.clamp(min=40)
    fruit = weight.sum().clamp(min=10)

    def entropy(logits: Tensor, truth: Tensor) -> Tensor:
        return (binary_cross_entropy_with_logits(logits, truth, reduction="none") * judged).sum() / fruit

    def distance(found_px: Tensor, true_px: Tensor) -> Tensor:
        return ((found_px - true_px).abs().sum(dim=1) * weight).sum() / fruit

    error = (maps.log_diameter_px - crops.diameter_px.log()).abs()
    doubt = error.detach() / maps.log_doubt.exp() + maps.log_doubt  # Laplace's likelihood
    return {
        "middle": 0.1 * entropy(maps.middle, middle),
        "fruit": 0.06 * entropy(maps.fruit, crops.fruit),
        "to_middle": 0.15 * distance(maps.to_middle_px, crops.to_middle_px),
        "to_centre": 0.1 * distance(maps.to_centre_px, crops.to_centre_px),
        "diameter": (error / maps.log_doubt.detach().exp().clamp(min=0.02) * weight).sum() / fruit * 0.6,
        "doubt": 0.1 * (doubt * weight).sum() / fruit,
    }
