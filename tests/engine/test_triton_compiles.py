"""The interpreter accepts code that the compiler does not, so the kernels are also compiled for real GPUs."""

import os
import subprocess
import sys

import pytest

triton = pytest.importorskip("triton")
SHARED_BYTES = {86: 101_376, 90: 232_448}  # that a block may use, by compute capability


def compile_for(capability, kernel, types, constants):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    signature = {name: types.get(name, "constexpr") for name in kernel.arg_names}
    aligned = {(n,): [["tt.divisibility", 16]] for n, kind in enumerate(signature.values()) if kind.startswith("*")}
    return triton.compile(ASTSource(kernel, signature, constants, aligned), GPUTarget("cuda", capability, 32))


def compile_kernels(capability):
    from engine.sparse.triton_backend import GRADIENT_ROWS, GRADIENT_SPAN, block_sizes
    from engine.sparse.triton_kernels import gradient_kernel, multiply_kernel

    common = {"table": "*i32", "targets": "i32", "magnitude": "i32", "w": "*fp16"}
    predicting = common | dict.fromkeys(("x", "residual", "y"), "*fp16") | {"bias": "*fp32"}
    training = common | dict.fromkeys(("x", "y", "dy", "dw", "scale", "x_scale", "dy_scale"), "*fp32")
    forward = {"OFFSETS": 27, "BLOCK_ROWS": 128}
    for kernel, types, constants in (
        (multiply_kernel, predicting, forward | block_sizes(96, 96) | {"RELU": True, "scale": None}),
        (multiply_kernel, training, forward | block_sizes(128, 128) | {"RELU": False, "bias": None, "residual": None}),
        (multiply_kernel, training, forward | block_sizes(10, 3) | {"RELU": False, "bias": None, "residual": None}),
        (gradient_kernel, training, block_sizes(128, 128) | {"BLOCK_ROWS": GRADIENT_ROWS, "SPAN": GRADIENT_SPAN}),
    ):
        compiled = compile_for(capability, kernel, types, constants)
        assert "mma" in compiled.asm["ptx"]  # It uses the tensor cores.
        assert compiled.metadata.shared <= SHARED_BYTES[capability]


@pytest.mark.parametrize("capability", SHARED_BYTES, ids=["ampere", "hopper"])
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
