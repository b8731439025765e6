"""The interpreter accepts code that the compiler does not, so the kernels are also compiled for real GPUs."""

import os
import subprocess
import sys

import pytest

triton = pytest.importorskip("triton")


def compile_for(capability, kernel, types, constants):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    signature = {name: types.get(name, "constexpr") for name in kernel.arg_names}
    return triton.compile(ASTSource(kernel, signature, constants), GPUTarget("cuda", capability, 32)).asm["ptx"]


def compile_kernels(capability):
    from engine.sparse.triton_backend import GRADIENT_ROWS, GRADIENT_SPAN, block_sizes
    from engine.sparse.triton_kernels import gradient_kernel, multiply_kernel

    common = {"table": "*i32", "targets": "i32", "magnitude": "i32", "w": "*fp16"}
    predicting = common | dict.fromkeys(("x", "residual", "y"), "*fp16") | {"bias": "*fp32"}
    training = common | dict.fromkeys(("x", "y", "dy", "dw", "scale", "x_scale", "dy_scale"), "*fp32")
    forward = {"OFFSETS": 27, "BLOCK_ROWS": 128}
    for kernel, types, constants in (
        (multiply_kernel, predicting, forward | block_sizes(96, 96) | {"RELU": True, "scale": None}),
        (multiply_kernel, training, forward | block_sizes(10, 3) | {"RELU": False, "bias": None, "residual": None}),
        (gradient_kernel, training, block_sizes(48, 32) | {"BLOCK_ROWS": GRADIENT_ROWS, "SPAN": GRADIENT_SPAN}),
    ):
        assert "mma" in compile_for(capability, kernel, types, constants)  # It uses the tensor cores.


@pytest.mark.parametrize("capability", [80, 90], ids=["ampere", "hopper"])
def test_the_kernels_compile(capability):
    compiling = subprocess.run(
        [sys.executable, __file__, str(capability)],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )

    assert compiling.returncode == 0, compiling.stderr


if __name__ == "__main__":
    compile_kernels(int(sys.argv[1]))
