"""DFSNet's training objective. The paper names none, so it is cross-entropy, helped for the rare classes."""

import torch
from torch import Tensor

from engine.dfsnet.network import Output

CLASS_WEIGHTS = (1.0, 2.0, 1.5, 2.0, 0.7, 1.5, 2.0, 1.5)
SUREST_M = 0.04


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
    return {
        "parts": -(weighted * log_chances).sum(),
        "pre_labels": -0.2 * (weighted * early).sum(),
        "overlap": 0.7 * (1 - overlap.mean()),
        "trees": 0.5 * (unlikely * owned).sum() / owned.sum().clamp(min=200),
    }
