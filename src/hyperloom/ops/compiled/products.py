"""The inner loops, each over one tile of rows.

A matrix that is read or written in vectors has its rows padded to `width`, a multiple of 8. Its
padding never reaches another column. `floor` is the address of 0 for ReLU, or of minus infinity.
"""

from collections.abc import Iterator

from hyperloom.ops.compiled.vectors import FLOAT, LINE, Code, Operand, Value, Variable, emitted

_LANES = (64, 32, 16, 8)
_ROWS_WITH_AVX512 = {64: 4, 32: 8, 16: 8, 8: 8}
_ROWS_OTHERWISE = {16: 6, 8: 8}
"""By vector length, how many rows' sums fit in the registers together."""
_INDEX = 4


@emitted
def dense_product(
    code: Code,
    out: Operand,
    left: Operand,
    left_step: Value,
    right: Operand,
    start: Operand,
    n_rows: Value,
    depth: Value,
    width: Value,
    floor: Value,
    *ahead: Operand,
) -> None:
    """``out = max(start + left @ right, floor)``. The columns of `left` are `left_step` apart.

    Meanwhile it prefetches each of `ahead`, moving on by a stride for every cell of `left`.
    """
    heights = _ROWS_WITH_AVX512 if code.has_avx512 else _ROWS_OTHERWISE
    for column, lanes in code.blocks(width, list(heights)):
        for first in code.range(0, n_rows, heights[lanes]):
            # Past the end, the last row is worked out again.
            rows = [first + offset for offset in range(heights[lanes])]
            rows = [(row < n_rows).choose(row, n_rows - 1) for row in rows]
            sums = [Variable(code.load(start.at(row, column), lanes)) for row in rows]
            for k in code.range(0, depth):
                vector = code.load(right.at(k, column), lanes)
                for coming in ahead if lanes == max(heights) else ():
                    code.prefetch(coming.at(first * depth + k * heights[lanes]))
                for row, total in zip(rows, sums, strict=True):
                    total.add(code.repeated(left.at(row) + k * left_step, lanes) * vector)
            for row, total in zip(rows, sums, strict=True):
                code.store(out.at(row, column), total.get().at_least(code.repeated(floor, lanes)))


@emitted
def sparse_product(
    code: Code,
    out: Operand,
    spans: Operand,
    columns: Value,
    values: Value,
    right: Operand,
    start: Value,
    n_rows: Value,
    width: Value,
    floor: Value,
) -> None:
    """``out = max(start + left @ right, floor)`` for a sparse `left`, and one row `start`."""
    for column, lanes in code.blocks(width, _LANES):

        def term(entry: Value, column: Value = column, lanes: int = lanes) -> Value:
            row = code.index(columns + entry * _INDEX)
            value = code.repeated(values + entry * FLOAT, lanes)
            return value * code.load(right.at(row, column), lanes)

        for row, first, stop in _rows(code, spans, n_rows):
            # With two sums, a term need not wait for the one before it.
            even = Variable(code.load(start + column * FLOAT, lanes))
            odd, paired = Variable(code.zeros(lanes)), stop - (stop - first) % 2
            for entry in code.range(first, paired, 2):
                even.add(term(entry))
                odd.add(term(entry + 1))
            for entry in code.range(paired, stop):
                even.add(term(entry))
            total = even.get() + odd.get()
            code.store(out.at(row, column), total.at_least(code.repeated(floor, lanes)))


@emitted
def prefetch_rows(
    code: Code, spans: Operand, columns: Value, right: Operand, n_rows: Value, width: Value
) -> None:
    """Ask for the rows of `right` that a sparse matrix's columns name, without waiting for any."""
    for _, first, stop in _rows(code, spans, n_rows):
        for entry in code.range(first, stop):
            row = code.index(columns + entry * _INDEX)
            for column in code.range(0, width, LINE // FLOAT):
                code.prefetch(right.at(row, column))


@emitted
def add_sparse_transposed(
    code: Code,
    out: Operand,
    spans: Operand,
    columns: Value,
    values: Value,
    right: Operand,
    n_rows: Value,
    width: Value,
) -> None:
    """``out += left.T @ right`` for a sparse `left`, which is never transposed."""
    for column, lanes in code.blocks(width, _LANES):
        for row, first, stop in _rows(code, spans, n_rows):
            vector = code.load(right.at(row, column), lanes)
            for entry in code.range(first, stop):
                place = out.at(code.index(columns + entry * _INDEX), column)
                value = code.repeated(values + entry * FLOAT, lanes)
                code.store(place, code.load(place, lanes) + value * vector)


@emitted
def drop(
    code: Code,
    out: Operand,
    x: Operand,
    kept: Value,
    period: Value,
    offset: Value,
    n_units: Value,
    scale: Value,
    n_rows: Value,
    width: Value,
) -> None:
    """``out = scale * x`` where `kept`, read round and round from `offset`, is set, and else 0."""
    place, step = Variable(offset % period), n_units % period
    for row in code.range(0, n_rows):
        for column, lanes in code.blocks(width, (64, 8)):
            scaled = code.load(x.at(row, column), lanes) * code.repeated(scale, lanes)
            flags = code.flags(kept + place.get() + column, lanes)
            code.store(out.at(row, column), flags.choose(scaled, None))
        following = place.get() + step
        place.set((following < period).choose(following, following - period))


@emitted
def gate(code: Code, out: Operand, x: Operand, scale: Value, n_rows: Value, width: Value) -> None:
    """``out *= scale`` where `x` is positive, and else 0."""
    for row in code.range(0, n_rows):
        for column, lanes in code.blocks(width, (64, 8)):
            scaled = code.load(out.at(row, column), lanes) * code.repeated(scale, lanes)
            positive = code.zeros(lanes) < code.load(x.at(row, column), lanes)
            code.store(out.at(row, column), positive.choose(scaled, None))


def _rows(code: Code, spans: Operand, n_rows: Value) -> Iterator[list[Value]]:
    """Yield each row's place in the tile, its first entry, and the entry after its last."""
    for turn in code.range(0, n_rows):
        yield [code.index(spans.at(turn, field)) for field in range(3)]
