"""The CPU kernels. Sums stay in vector registers, and gathered rows are never written to memory.

They are serial and release the GIL: numba's own thread pool fights torch's for cores, and can abort
when two threads enter it. Output channels are a multiple of NARROW.
"""

from typing import Any

import numpy as np
from numba import njit

from engine.arrays import Floats, Ints
from engine.sparse.lanes import NARROW, WIDEST, add_product, add_scaled, inner, load, store, zeros
from engine.sparse.pairs import BLOCK, ROWS, Pairs

IS_WIDE = WIDEST > NARROW  # numba then compiles only the widths that this CPU uses
FEW = 3  # output channels, as CDAG has; lanes that ran along so few would be mostly padding
GRADIENT_ROWS = 8  # input channels that share one load of the output's gradient


@njit(cache=True, nogil=True)
def multiply_blocks(
    x: Floats, w: Floats, pairs: Pairs, bias: Floats, residual: Floats, floor: float, y: Floats, first: int, last: int
) -> None:
    """y = max(convolution + bias + residual, floor) for the blocks from `first` up to `last`.

    `bias` is repeated for each row of a block, and an empty `residual` stands for none.
    """
    offsets, _, c_out = w.shape
    sums = _aligned((BLOCK + 1) * c_out)
    for block in range(first, last):
        out = y[block * BLOCK : (block + 1) * BLOCK].reshape(-1)
        extra = residual[block * BLOCK : (block + 1) * BLOCK].reshape(-1)
        for i in range(len(sums)):
            sums[i] = bias[i]
        for i in range(len(extra)):
            sums[i] += extra[i]
        for k in range(offsets):
            run = pairs.starts[block * offsets + k], pairs.starts[block * offsets + k + 1]
            column = 0
            while column < c_out:
                width = min(c_out - column, WIDEST)
                if IS_WIDE and width == 64:
                    _multiply_run(zeros(64), x, w[k], pairs.source, pairs.target, run, column, sums)
                elif IS_WIDE and width == 48:
                    _multiply_run(zeros(48), x, w[k], pairs.source, pairs.target, run, column, sums)
                elif IS_WIDE and width == 32:
                    _multiply_run(zeros(32), x, w[k], pairs.source, pairs.target, run, column, sums)
                else:
                    _multiply_run(zeros(NARROW), x, w[k], pairs.source, pairs.target, run, column, sums)
                column += width
        least = np.float32(floor)
        for i in range(len(out)):
            out[i] = least if sums[i] < least else sums[i]


@inner
def _aligned(size: int) -> Floats:
    """Scratch that starts on a cache line, so that no vector straddles two."""
    room = np.empty(size + 16, np.float32)
    return room[np.int64(-room.ctypes.data % 64) // 4 :][:size]


@inner
def _multiply_run(
    like: Any, x: Floats, w: Floats, source: Ints, target: Ints, run: tuple[int, int], column: int, sums: Floats
) -> None:
    """sums[target, column:] += x[source] @ w[:, column:], ROWS pairs at a time."""
    c_in, c_out = w.shape
    for p in range(run[0], run[1], ROWS):
        i0, i1, i2, i3, i4, i5 = _places(source, p, c_in, 0)
        o0, o1, o2, o3, o4, o5 = _places(target, p, c_out, column)
        s0, s1, s2 = load(like, sums, o0), load(like, sums, o1), load(like, sums, o2)
        s3, s4, s5 = load(like, sums, o3), load(like, sums, o4), load(like, sums, o5)
        for c in range(c_in):
            row = load(like, w, c * c_out + column)
            s0, s1, s2 = add_scaled(s0, row, x, i0 + c), add_scaled(s1, row, x, i1 + c), add_scaled(s2, row, x, i2 + c)
            s3, s4, s5 = add_scaled(s3, row, x, i3 + c), add_scaled(s4, row, x, i4 + c), add_scaled(s5, row, x, i5 + c)
        for place, total in ((o0, s0), (o1, s1), (o2, s2), (o3, s3), (o4, s4), (o5, s5)):
            store(sums, place, total)


@njit(inline="always")
def _places(rows: Ints, p: int, width: int, column: int) -> tuple[int, ...]:
    return (
        rows[np.uint64(p)] * width + column,
        rows[np.uint64(p + 1)] * width + column,
        rows[np.uint64(p + 2)] * width + column,
        rows[np.uint64(p + 3)] * width + column,
        rows[np.uint64(p + 4)] * width + column,
        rows[np.uint64(p + 5)] * width + column,
    )


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def multiply_to_few(x: Floats, w: Floats, pairs: Pairs, y: Floats, first: int, last: int) -> None:
    """y = convolution, with lanes along the input channels. `w` is (offsets, FEW, a multiple of NARROW)."""
    offsets, _, c_in = w.shape
    sums, like = _aligned((BLOCK + 1) * FEW * NARROW), zeros(NARROW)
    for block in range(first, last):
        sums[:] = 0
        for k in range(offsets):
            start, stop = pairs.starts[block * offsets + k], pairs.starts[block * offsets + k + 1]
            for c in range(0, c_in, NARROW):
                w0, w1, w2 = load(like, w[k, 0], c), load(like, w[k, 1], c), load(like, w[k, 2], c)
                for p in range(np.uint64(start), np.uint64(stop)):
                    row, at = load(like, x, pairs.source[p] * c_in + c), pairs.target[p] * FEW * NARROW
                    for place, weights in ((at, w0), (at + NARROW, w1), (at + 2 * NARROW, w2)):
                        store(sums, place, add_product(load(like, sums, place), row, weights))
        out, lanes = y[block * BLOCK : (block + 1) * BLOCK].reshape(-1), sums.reshape(-1, NARROW)
        for i in range(len(out)):
            total = np.float32(0)
            for lane in range(NARROW):
                total += lanes[i, lane]
            out[i] = total


@njit(cache=True, nogil=True)
def gradient_blocks(x: Floats, dy: Floats, pairs: Pairs, dw: Floats, first: int, last: int) -> None:
    """dw[k] += x[source].T @ dy[target] over the blocks. Input channels are a multiple of GRADIENT_ROWS."""
    offsets, c_in, c_out = dw.shape
    rows = _aligned((BLOCK + 1) * c_out)
    rows[:] = 0  # so that padding pairs, which point at the spare row, add nothing
    for block in range(first, last):
        own = dy[block * BLOCK : (block + 1) * BLOCK].reshape(-1)
        for i in range(len(own)):
            rows[i] = own[i]
        for k in range(offsets):
            run = pairs.starts[block * offsets + k], pairs.starts[block * offsets + k + 1]
            for channel in range(0, c_in, GRADIENT_ROWS):
                column = 0
                while column < c_out:
                    width = min(c_out - column, WIDEST, 32)
                    if IS_WIDE and width == 32:
                        _gradient_run(zeros(32), x, rows, pairs.source, pairs.target, run, channel, column, dw[k])
                    else:
                        _gradient_run(zeros(NARROW), x, rows, pairs.source, pairs.target, run, channel, column, dw[k])
                    column += width


@inner
def _gradient_run(
    zero: Any,
    x: Floats,
    dy: Floats,
    source: Ints,
    target: Ints,
    run: tuple[int, int],
    channel: int,
    column: int,
    dw: Floats,
) -> None:
    c_in, c_out = dw.shape
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
    for p in range(np.uint64(run[0]), np.uint64(run[1])):
        i, row = source[p] * c_in + channel, load(zero, dy, target[p] * c_out + column)
        s0, s1 = add_scaled(s0, row, x, i), add_scaled(s1, row, x, i + 1)
        s2, s3 = add_scaled(s2, row, x, i + 2), add_scaled(s3, row, x, i + 3)
        s4, s5 = add_scaled(s4, row, x, i + 4), add_scaled(s5, row, x, i + 5)
        s6, s7 = add_scaled(s6, row, x, i + 6), add_scaled(s7, row, x, i + 7)
    place = channel * c_out + column
    for total in (s0, s1, s2, s3, s4, s5, s6, s7):
        store(dw, place, add_scaled(load(zero, dw, place), total, ONE, 0))
        place += c_out


ONE = np.ones(1, np.float32)
