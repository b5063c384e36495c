"""A matrix product that skips the zeros of its left factor.

One input in seven is set, and a ReLU silences most hidden units. So a layer adds up only the
weights of the inputs that count, as the first layer of an NNUE does. A row's result does not depend
on the rows beside it.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from maumau_env import compiled
from maumau_env._engine.bitsets import count

from ..agent import Floats, Ints

Layers: TypeAlias = Sequence[tuple[Floats, Floats]]  # Each a weight (outputs, inputs) and a bias.

LANES = 64  # Sums that stay in the processor's registers.
ROWS, COLUMNS = 64, 160  # A block of the left factor, sized so that the work stays in the cache.
CHUNK = 256  # Rows that go through all layers together, for the same reason.

# For each byte, the places of its set bits, one in each byte of a word.
_PLACES = np.array(
    [
        int.from_bytes(bytes(place for place in range(8) if byte >> place & 1), "little")
        for byte in range(256)
    ]
)
_EACH_BYTE = 0x0101_0101_0101_0101


def _aligned(rows: int, columns: int) -> Floats:
    """An empty matrix whose rows are whole groups of lanes, and begin at a cache line."""
    width = -(-columns // LANES) * LANES
    if rows < ROWS:  # Finding the address would cost more than it saves.
        return np.empty((rows, width), np.float32)
    memory = np.empty(rows * width + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: rows * width].reshape(rows, width)


def padded(matrix: Floats) -> Floats:
    """The matrix as a right factor of `product`."""
    if matrix.flags.c_contiguous and matrix.shape[1] % LANES == 0:
        return matrix
    copy = _aligned(*matrix.shape)
    copy[:, : matrix.shape[1]], copy[:, matrix.shape[1] :] = matrix, 0
    return copy


def product(left: Floats, right: Floats, bias: Floats, relu: bool = False) -> Floats:
    """`left @ right + bias`, where `right` is `padded`, and perhaps a ReLU of that."""
    out = _aligned(len(left), len(bias))
    if right.shape != (left.shape[1], out.shape[1]) or right.dtype != np.float32:
        raise ValueError(f"Matrices of {left.shape} and {right.shape} have no product.")
    block, places = np.empty((ROWS, COLUMNS), np.float32), np.empty((ROWS, COLUMNS + 8), np.uint8)
    _multiply(left, right, bias, relu, out, block, places, np.empty(ROWS, np.int64))
    return out[:, : len(bias)]


@compiled
def _multiply(
    left: Floats,
    right: Floats,
    bias: Floats,
    relu: bool,
    out: Floats,
    block: Floats,
    places: NDArray[np.uint8],
    counts: Ints,
) -> None:
    width = out.shape[1]
    for top in range(0, len(left), ROWS):
        rows = min(ROWS, len(left) - top)
        for row in range(rows):
            sums = out[top + row]
            for column in range(width):
                sums[column] = bias[column] if column < len(bias) else 0
        for first in range(0, len(right), COLUMNS):
            size = min(COLUMNS, len(right) - first)
            for row in range(rows):
                source, values, total = left[top + row, first:], block[row], 0
                for column in range(size):
                    values[column] = source[column]
                # Eight at a time, since a test of each would often be mispredicted.
                for start in range(0, size, 8):
                    found = _nonzeros(values, start) & (1 << min(8, size - start)) - 1
                    _store_word(places[row], total, _PLACES[found] + start * _EACH_BYTE)
                    total += count(found)
                counts[row] = total
            for lane in range(0, width, LANES):
                for row in range(rows):
                    sums, weights = out[top + row, lane:], right[first, lane:]
                    _add_rows(sums, weights, width, block[row], places[row], counts[row])
        for row in range(rows if relu else 0):
            sums = out[top + row]
            for column in range(width):
                sums[column] = 0 if sums[column] < 0 else sums[column]


def _instructions(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Lets compiled code call a function that writes LLVM. That gets each vector as a pointer."""

    def define(write: Callable[..., Any]) -> Any:
        def typed(_: Any, *kinds: Any) -> Any:
            def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
                values = cgutils.unpack_tuple(builder, arguments[0])
                for index, kind in enumerate(kinds):
                    if isinstance(kind, types.Array):
                        vector = context.make_array(kind)(context, builder, values[index])
                        values[index] = vector.data
                return write(builder, *values)

            return result(types.StarArgTuple.from_types(kinds)), emit

        return intrinsic(typed)

    return define


def _at(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


@_instructions(types.int64)
def _nonzeros(builder: Any, values: Any, start: Any) -> Any:
    """A bit for each of eight values."""
    eight = ir.VectorType(ir.FloatType(), 8)
    loaded = builder.load(_at(builder, values, start, eight), align=4)
    flags = builder.fcmp_unordered("!=", loaded, eight(None))
    return builder.zext(builder.bitcast(flags, ir.IntType(8)), start.type)


@_instructions(types.void)
def _store_word(builder: Any, out: Any, start: Any, word: Any) -> None:
    builder.store(word, _at(builder, out, start, word.type), align=1)


@_instructions(types.void)
def _add_rows(
    builder: Any, sums: Any, rows: Any, width: Any, factors: Any, places: Any, count: Any
) -> None:
    """Adds the rows at these places, each times its factor. Numba's loop would store each sum."""
    vector, word = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
    out = builder.bitcast(sums, vector.as_pointer())
    total = cgutils.alloca_once_value(builder, builder.load(out, align=4))
    with cgutils.for_range(builder, count) as loop:
        place = builder.zext(builder.load(builder.gep(places, [loop.index])), width.type)
        row = builder.load(_at(builder, rows, builder.mul(place, width), vector), align=4)
        factor = builder.load(builder.gep(factors, [place]))
        single = builder.insert_element(vector(None), factor, word(0))
        spread = builder.shuffle_vector(single, single, ir.VectorType(word, LANES)(None))
        term = builder.fmul(row, spread, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    builder.store(builder.load(total), out, align=4)


class Perceptron:
    """Layers with a ReLU between them."""

    def __init__(self, layers: Layers) -> None:
        self._layers = [(padded(weight.T), bias) for weight, bias in layers]

    def __call__(self, features: Floats) -> Floats:
        """It reads as many of the features as it has inputs."""
        if len(features) <= CHUNK:
            return self.activations(features)[-1]
        return np.vstack([self(features[at : at + CHUNK]) for at in range(0, len(features), CHUNK)])

    def activations(self, features: Floats) -> list[Floats]:
        """The inputs of each layer, and the outputs of the last."""
        values = [features[:, : len(self._layers[0][0])]]
        for depth, (weight, bias) in enumerate(self._layers, start=1):
            values.append(product(values[-1], weight, bias, relu=depth < len(self._layers)))
        return values
