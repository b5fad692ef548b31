"""Tell whether a label column holds classes, numbers or tags, and read it as such."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted, notify
from hyperloom.io.cells import as_mask, empty, is_missing, near_duplicates, value_text
from hyperloom.io.tables.labels import read_labels
from hyperloom.io.tables.numbers import number_like, read_numbers
from hyperloom.io.tables.table import Table

TASK_NAMES = ("class", "number", "tags")
_MOST_CLASSES = 20
"""A column with no more different numbers than this holds classes."""
_FEW_WORDS = 3
_SEPARATORS = "|;,"
_UNIT = re.compile(r"\d( ?[^\d\s.,|;][^\d|;]{0,15}[23]?)$")


def read_target(
    table: Table, column: str, task: str | None = None, unlabeled: str | None = None
) -> tuple[str, np.ndarray]:
    """Return the task, and each row's class, number or list of tags, or else None or NaN."""
    column = table.column(column, "--label")
    if (lists := _lists(table, column)) is not None and task in (None, "tags"):
        return "tags", _checked_tags(table, column, lists)
    if task in (None, "number"):
        numeric, unit = _bare_numbers(table, column, (unlabeled or "").strip())
        if task or _holds_many_numbers(numeric, column):
            numbers = _numbers(numeric, column, asked=task is not None)
            if unit:
                table.repairs.append(f"{table.name}: {column!r} is read as numbers, in {unit!r}.")
            return "number", numbers
    labels = read_labels(table, column, unlabeled)
    if task == "class":
        return task, labels
    codes, values = pd.factorize(labels)
    joined = "".join(values)
    separators = [mark for mark in _SEPARATORS if mark in joined]
    if task is None:
        # The comma of a number joins nothing.
        is_text = not number_like(pa.array(values, pa.string())).all()
        separators = [mark for mark in separators if is_text and _parts_recur(values, mark)]
        if not separators:
            return "class", labels
        if separators[0] == ",":
            raise table.fault(
                next(row for row, label in enumerate(labels) if label and "," in label),
                column,
                "which may be several tags or one class. Pass --task tags or --task class.",
            )
    lists = [*(_parts(value, [*separators, "|"][0]) for value in values), None]
    return "tags", _checked_tags(table, column, [lists[code] for code in codes])


def _bare_numbers(table: Table, column: str, marker: str) -> tuple[Table, str]:
    """Return the table without the column's `marker` and any unit, such as kg, and that unit."""
    cells = table.strings(column)
    marked = as_mask(pc.equal(cells, marker)) & bool(marker)
    distinct = pc.unique(cells.filter(~marked & ~is_missing(cells)))[:1_000]
    found = map(_UNIT.search, distinct.filter(~number_like(distinct)).to_pylist())
    unit, count = [*Counter(one[1].strip() for one in found if one).most_common(1), ("", 0)][0]
    if 2 * count <= len(distinct):
        unit = ""
    if not unit and not marked.any():
        return table, ""
    bare = pc.replace_substring_regex(pc.if_else(marked, "", cells), rf" ?\Q{unit}\E$", "")
    return table.with_cells(column, bare), unit


def _holds_many_numbers(table: Table, column: str) -> bool:
    """Whether it has too many numbers for classes. A few words among them are mistakes."""
    cells = table.strings(column)
    values, counts = pc.value_counts(cells.filter(~is_missing(cells))).flatten()
    fits, counts = number_like(values), np.asarray(counts)
    few_words = (~fits).sum() <= _FEW_WORDS or counts[fits].sum() >= 0.9 * counts.sum()
    return bool(fits.sum() > _MOST_CLASSES and few_words)


def _numbers(table: Table, column: str, asked: bool) -> np.ndarray:
    try:
        numbers = read_numbers(table, column)
    except InputError as error:
        classes = "" if asked else " If the column holds classes, pass --task class."
        raise InputError(f"{error} --unlabeled names a marker for no label.{classes}") from None
    values = np.unique(numbers[~np.isnan(numbers)])
    if len(values) < 2:
        fault = f"is {values[0]:g} in every labelled row" if len(values) else "has no labels"
        raise InputError(
            f"Column {column!r} of {table.name} {fault}, so there is nothing to learn. "
            "Label more rows, or name another column with --label."
        )
    if not asked and (values == np.floor(values)).all():
        raise InputError(
            f"Column {column!r} of {table.name} holds {len(values):,} different whole numbers, "
            "which may be amounts or the codes of classes. Pass --task number or --task class."
        )
    if count := int((np.isnan(numbers) & ~empty(table.strings(column))).sum()):
        markers = counted(count, "marker")
        table.repairs.append(f"{table.name}: read {markers} such as NA in {column!r} as no label.")
    return numbers


def _lists(table: Table, column: str) -> list[list[str] | None] | None:
    """Return a column of true lists, or of lists that pandas has written into a CSV file."""
    if (stored := table.lists(column)) is not None:
        return stored.to_pylist()
    cells = table.strings(column)
    if not (as_mask(pc.starts_with(cells, "[")) != empty(cells)).all() or empty(cells).all():
        return None
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        found = {text: ast.literal_eval(text) for text in pc.unique(cells).to_pylist() if text}
        # An interval such as [0, 10] names a class, and NumPy's ['a' 'b'] would become one tag.
        items = chain.from_iterable(found.values())
        if all(isinstance(item, str) for item in items) and "' '" not in "".join(found):
            return [found.get(text) for text in cells.to_pylist()]
    return None


def _parts(value: str, separator: str) -> list[str]:
    return [part for part in dict.fromkeys(map(str.strip, value.split(separator))) if part]


def _parts_recur(values: Sequence[str], separator: str) -> bool:
    """Whether most of the joined `values` have a part that another value has too."""
    combinations = [_parts(value, separator) for value in values]
    counts = Counter(chain.from_iterable(combinations))
    recur = [max(map(counts.__getitem__, parts)) > 1 for parts in combinations if parts[1:]]
    return bool(recur) and 2 * sum(recur) >= len(recur)


def _checked_tags(table: Table, column: str, lists: Sequence[list[str] | None]) -> np.ndarray:
    lists = [tags and [tag for one in tags if (tag := value_text(one).strip())] for tags in lists]
    where = f"Column {column!r} of {table.name}"
    if not (counts := Counter(chain.from_iterable(filter(None, lists)))):
        raise InputError(f"{where} has no tags. Fill it in, or name another column with --label.")
    if pair := near_duplicates(list(counts)):
        raise InputError(
            f"{where} holds the tags {pair[0]!r} and {pair[1]!r}, which differ only in case or "
            "spelling. Spell each tag one way, or give the two clearly different names."
        )
    if lone := [tag for tag, count in counts.items() if count == 1]:
        notify(
            f"{where} has {counted(len(lone), 'tag')} with a single example, such as {lone[0]!r}. "
            "That is too few to learn from."
        )
    if bare := sum(tags == [] for tags in lists):
        notify(
            f"{where} has {counted(bare, 'empty list')}, read as rows known to have no tag. "
            "For an unlabelled row, leave the cell empty or null."
        )
    return np.fromiter(lists, object, len(lists))
