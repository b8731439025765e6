"""The CUDA back end. With TRITON_INTERPRET=1 it also runs, slowly, on a CPU."""

from functools import cache
from typing import Any

import torch
import triton
from torch import Tensor

from engine.sparse.neighbours import NeighbourMap
from engine.sparse.triton_kernels import gradient_kernel, multiply_kernel

TUNINGS = ((64, 4), (128, 4), (128, 8))  # output rows and warps of a program
UNTUNED_ROWS = 512  # for the interpreter, whose cost is by the program
GRADIENT_ROWS, GRADIENT_SPAN = 64, 2048  # More rows overflow the shared memory of consumer cards.


def multiply(
    features: Tensor,
    weights: Tensor,
    neighbours: NeighbourMap,
    bias: Tensor | None,
    residual: Tensor | None,
    relu: bool,
) -> Tensor:
    (offsets, c_in, c_out), targets = weights.shape, len(neighbours.target_keys)
    out = features.new_empty(targets, c_out)
    if not targets:
        return out
    sizes = block_sizes(c_in, c_out)
    kernel, rows = (_tuned_multiply(), {}) if features.is_cuda else (multiply_kernel, {"BLOCK_ROWS": UNTUNED_ROWS})
    bias, residual = (None if extra is None else extra.contiguous() for extra in (bias, residual))
    with torch.cuda.device_of(features):  # Triton launches on the current device, wherever the tensors are.
        kernel[lambda chosen: (triton.cdiv(targets, chosen["BLOCK_ROWS"]), triton.cdiv(c_out, sizes["BLOCK_OUT"]))](
            features.contiguous(),
            weights.half().contiguous(),
            neighbours.table,
            bias,
            residual,
            _scale(features),
            out,
            targets,
            targets.bit_length() // 5,
            OFFSETS=offsets,
            RELU=relu,
            **sizes,
            **rows,
        )
    return out


def weight_gradient(features: Tensor, out_gradient: Tensor, neighbours: NeighbourMap) -> Tensor:
    (targets, c_out), c_in, offsets = out_gradient.shape, features.shape[1], len(neighbours.steps)
    gradient = features.new_zeros(offsets, c_in, c_out, dtype=torch.float32)
    sizes = block_sizes(c_in, c_out)
    tiles = triton.cdiv(c_in, sizes["BLOCK_IN"]) * triton.cdiv(c_out, sizes["BLOCK_OUT"])
    with torch.cuda.device_of(features):
        gradient_kernel[triton.cdiv(targets, GRADIENT_SPAN), offsets, tiles](
            features.contiguous(),
            out_gradient.contiguous(),
            neighbours.table,
            _scale(features),
            _scale(out_gradient),
            gradient,
            targets,
            BLOCK_ROWS=GRADIENT_ROWS if features.is_cuda else GRADIENT_SPAN,
            SPAN=GRADIENT_SPAN,
            **sizes,
        )
    return gradient


def block_sizes(c_in: int, c_out: int) -> dict[str, int]:
    """Tiles are powers of two, and tensor cores want at least 16. Input tiles divide the channels where they can."""
    block_in = next((size for size in (64, 32) if c_in % size == 0), 16)
    block_out = min(max(triton.next_power_of_2(c_out), 16), 128)
    return {"C_IN": c_in, "C_OUT": c_out, "BLOCK_IN": block_in, "BLOCK_OUT": block_out}


def _scale(operand: Tensor) -> Tensor | None:
    """Gradients are far too small for fp16 as they are. The factor stays on the device, so nothing waits for it."""
    if operand.dtype == torch.float16:
        return None
    peak = torch.linalg.vector_norm(operand, torch.inf) if operand.numel() else operand.new_ones(())
    return 1024 / peak.clamp(min=1e-20)


@cache
def _tuned_multiply() -> Any:
    """Made on first use, since the tuner cannot be built without a GPU. Its choices are kept on disk."""
    configs = [triton.Config({"BLOCK_ROWS": rows}, num_warps=warps) for rows, warps in TUNINGS]
    return triton.autotune(configs, ["magnitude", "OFFSETS", "C_IN", "C_OUT"], cache_results=True)(multiply_kernel)
