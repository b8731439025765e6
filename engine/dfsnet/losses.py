"""DFSNet's training objective. The paper names none, so it is cross-entropy, helped for the rare classes."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from engine.dfsnet.network import Output

CLASS_WEIGHTS = (1.0, 2.0, 1.5, 1.7, 0.8, 1.5, 2.0, 1.5)
VOTE_WEIGHTS = (1.0, 8.0, 1.0, 3.0, 0.5, 1.0, 1.0, 1.0)  # Trunks are few points, and the best placed to know.
SUREST_M, RIGHT_M = 0.04, 0.2


def losses(output: Output, label: Tensor, to_tree_m: Tensor) -> dict[str, Tensor]:
    """The weighted terms, by name. `to_tree_m` is (N, 2), and NaN where a point has no known tree."""
    truth = torch.zeros_like(output.logits.T, memory_format=torch.contiguous_format).scatter_(0, label[None], 1)
    weighted = truth * truth.new_tensor(CLASS_WEIGHTS)[:, None] / len(label)
    log_chances = output.logits.T.log_softmax(dim=0)
    early = torch.stack([logits.T for logits in output.pre_labels]).float().log_softmax(dim=1).mean(dim=0)
    shared = (log_chances.exp() * truth).sum(dim=1)
    overlap = (shared + 10) / ((log_chances.exp() + truth).sum(dim=1) - shared + 10)

    owned = ~to_tree_m[:, 0].isnan()
    error_m = ((output.to_tree_m - to_tree_m.nan_to_num()).square().sum(dim=1) + SUREST_M**2).sqrt()
    unlikely = error_m * (-output.doubt).exp() + output.doubt + 2  # a Laplace distribution's, near 0 at best
    say = truth.new_tensor(VOTE_WEIGHTS)[label]
    misjudged = binary_cross_entropy_with_logits(output.aim, (owned & (error_m < RIGHT_M)).float(), say)
    return {
        "parts": -(weighted * log_chances).sum(),
        "pre_labels": -0.2 * (weighted * early).sum(),
        "overlap": 1 - overlap.mean(),
        "aim": 0.2 * misjudged * owned.any(),
        "trees": 0.45 * (unlikely * owned * say).sum() / (owned * say).sum().clamp(min=200),
    }
