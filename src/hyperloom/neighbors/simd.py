"""A 16-bit matrix product for Numba, held in vector registers.

Processors multiply twice as many 16-bit integers as floats in one instruction, but no BLAS offers
that product, and Numba's vectoriser does not find it. This is portable LLVM code, from which the
compiler picks the instruction (``vpmaddwd`` on x86).
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
"""The rows of a panel. They are interleaved, two columns to each 32-bit word."""

STRIP = 4
"""The rows whose running sums against one panel fit in the registers together."""


@intrinsic
def add_products(
    context: Any, out: Any, out_stride: Any, left: Any, right: Any, n_words: Any
) -> Any:
    """Add the dot products of `STRIP` rows and `LANES` rows to a block of float32.

    `out`, `left` and `right` are addresses, the last two within panels; `out_stride` is in bytes.
    The caller keeps every dot product over these `n_words` within 32 bits.
    """
    return types.void(*[types.intp] * 5), _emit


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    out, out_stride, left, right, n_words = arguments
    word = ir.IntType(32)
    words, floats = ir.VectorType(word, LANES), ir.VectorType(ir.FloatType(), LANES)

    def pointer(address: Any, offset: Any, kind: Any) -> Any:
        return builder.inttoptr(builder.add(address, offset), kind.as_pointer())

    def pick(vector: Any, lanes: Any) -> Any:
        return builder.shuffle_vector(vector, vector, words(list(lanes)))

    def halves(vector: Any) -> Any:
        narrow = builder.bitcast(vector, ir.VectorType(ir.IntType(16), 2 * LANES))
        return builder.sext(narrow, ir.VectorType(word, 2 * LANES))

    sums = [cgutils.alloca_once_value(builder, words(None)) for _ in range(STRIP)]
    with cgutils.for_range(builder, n_words) as loop:
        offset = builder.mul(loop.index, out.type(4 * LANES))
        columns = halves(builder.load(pointer(right, offset, words), align=4))
        for row, total in enumerate(sums):
            pair = builder.load(pointer(left, builder.add(offset, out.type(4 * row)), word))
            repeated = pick(builder.insert_element(words(None), pair, word(0)), [0] * LANES)
            products = builder.mul(halves(repeated), columns)
            even, odd = (pick(products, range(first, 2 * LANES, 2)) for first in (0, 1))
            builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
    for row, total in enumerate(sums):
        place = pointer(out, builder.mul(out_stride, out.type(row)), floats)
        addend = builder.sitofp(builder.load(total), floats)
        builder.store(builder.fadd(builder.load(place, align=4), addend), place, align=4)
