"""Muon (Jordan et al., 2024) in 32 bits. torch's own works in bfloat16, which most processors only emulate, slowly."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer

NEWTON_SCHULZ, ROUNDS = (3.4445, -4.7750, 2.0315), 5
ADAMW_RMS = 0.2  # Steps are scaled to AdamW's, so that both take one learning rate (Liu et al., 2025).


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), x = NEWTON_SCHULZ, matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ROUNDS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in (x for x in group["params"] if x.grad is not None):
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - group["momentum"]), group["momentum"])
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(orthogonalised(ahead), alpha=group["lr"] * ADAMW_RMS * max(matrix.shape) ** 0.5)
