"""The GPU kernels: gather, multiply and epilogue in one pass, on fp16 operands with fp32 sums.

`scale` points at a factor that brings an operand into fp16's range; it is divided out of the sums again.
"""

import triton
import triton.language as tl


@triton.jit
def _gather(pointer, rows, found, columns, width: tl.constexpr):
    """A tile of a row-major matrix, with zeros for the rows not found and the columns past its width."""
    places = pointer + rows.to(tl.int64)[:, None] * width + columns[None, :]
    return tl.load(places, mask=found[:, None] & (columns < width)[None, :], other=0.0)


@triton.jit
def _halved(tile, scale):
    if tile.dtype != tl.float16:
        tile = (tile * tl.load(scale)).to(tl.float16)
    return tile


@triton.jit(do_not_specialize=["targets", "magnitude"])
def multiply_kernel(
    x,
    w,
    table,
    bias,
    residual,
    scale,
    y,
    targets,
    magnitude,  # of `targets`; only tells the tuner which timings to reuse
    OFFSETS: tl.constexpr,
    C_IN: tl.constexpr,
    C_OUT: tl.constexpr,
    RELU: tl.constexpr,
    BLOCK_IN: tl.constexpr,
    BLOCK_OUT: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
):
    """Each program owns a tile of the output, so nothing is scattered and no sum is atomic."""
    rows = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    columns = tl.program_id(1) * BLOCK_OUT + tl.arange(0, BLOCK_OUT)
    inside = rows < targets
    chunks: tl.constexpr = (C_IN + BLOCK_IN - 1) // BLOCK_IN
    sums = tl.zeros((BLOCK_ROWS, BLOCK_OUT), tl.float32)
    for step in range(OFFSETS * chunks):  # One flat loop, which the compiler can pipeline.
        offset = step // chunks
        channels = step % chunks * BLOCK_IN + tl.arange(0, BLOCK_IN)
        source = tl.load(table + targets.to(tl.int64) * offset + rows, mask=inside, other=-1)
        gathered = _halved(_gather(x, source, source >= 0, channels, C_IN), scale)
        sums = tl.dot(gathered, _gather(w, offset * C_IN + channels, channels < C_IN, columns, C_OUT), sums)
    if scale is not None:
        sums /= tl.load(scale)
    if bias is not None:
        sums += tl.load(bias + columns, mask=columns < C_OUT, other=0.0).to(tl.float32)[None, :]
    if residual is not None:
        sums += _gather(residual, rows, inside, columns, C_OUT).to(tl.float32)
    if RELU:
        sums = tl.maximum(sums, 0.0)
    places = y + rows.to(tl.int64)[:, None] * C_OUT + columns[None, :]
    tl.store(places, sums.to(y.dtype.element_ty), mask=inside[:, None] & (columns < C_OUT)[None, :])


@triton.jit(do_not_specialize=["targets"])
def gradient_kernel(
    x,
    dy,
    table,
    x_scale,
    dy_scale,
    dw,
    targets,
    C_IN: tl.constexpr,
    C_OUT: tl.constexpr,
    BLOCK_IN: tl.constexpr,
    BLOCK_OUT: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
    SPAN: tl.constexpr,
):
    """Each program adds to one tile of one offset's weights, from SPAN rows of the output."""
    offset = tl.program_id(1)
    across: tl.constexpr = (C_OUT + BLOCK_OUT - 1) // BLOCK_OUT
    channels = tl.program_id(2) // across * BLOCK_IN + tl.arange(0, BLOCK_IN)
    columns = tl.program_id(2) % across * BLOCK_OUT + tl.arange(0, BLOCK_OUT)
    sums = tl.zeros((BLOCK_IN, BLOCK_OUT), tl.float32)
    for start in range(0, SPAN, BLOCK_ROWS):
        rows = tl.program_id(0) * SPAN + start + tl.arange(0, BLOCK_ROWS)
        source = tl.load(table + targets.to(tl.int64) * offset + rows, mask=rows < targets, other=-1)
        gathered = _halved(_gather(x, source, source >= 0, channels, C_IN), x_scale)
        sums = tl.dot(tl.trans(gathered), _halved(_gather(dy, rows, source >= 0, columns, C_OUT), dy_scale), sums)
    if x_scale is not None:
        sums /= tl.load(x_scale)
    if dy_scale is not None:
        sums /= tl.load(dy_scale)
    places = dw + (offset * C_IN + channels)[:, None] * C_OUT + columns[None, :]
    tl.atomic_add(places, sums, mask=(channels < C_IN)[:, None] & (columns < C_OUT)[None, :])
