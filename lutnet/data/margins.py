"""Finding rows of a table that are not samples: units under the header, and totals."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from lutnet.data.cells import ROWS_TO_JUDGE_BY, Grid, is_text
from lutnet.data.columns import Floats, holds_numbers, is_missing, is_number, read_numbers
from lutnet.data.labels import SPOILT_NUMBER
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

_COLUMNS_TO_JUDGE_BY = 5
_FEW_ROWS = 20
_LONGEST_FOOTER = 8
_TOTAL = re.compile(
    r"\b(grand |sub)?(total[es]?|(zwischen)?summe|sum|somme|suma|gesamt\w*)\b\W*", re.IGNORECASE
)
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    r"(mean|average|avg|mittelwert|moyenne)\b": np.mean,
    r"median\b": np.median,
    r"min(imum)?\b": np.min,
    r"max(imum)?\b": np.max,
}


def without_margins(grid: Grid) -> Grid:
    """The samples alone. A warning names each line that is left out."""
    while len(grid) > 1:
        if grid.header and _starts_with_units(grid):
            rows, content = [0], "units"
        elif rows := _subtotals(grid) or _summary_rows(grid):
            content = "totals"
        else:
            break
        for row in rows:
            cells = ", ".join(filter(None, grid.row(row)[-8:]))
            log.warning("%s is left out, since it holds %s: %s", grid.place(row), content, cells)
        grid = grid.take(np.delete(np.arange(len(grid)), rows))
    return grid


def _starts_with_units(grid: Grid) -> bool:
    """Whether the first row holds units: no numbers, and text above a column of numbers.

    A text that occurs again lower in its column is not a unit.
    """
    first = grid.row(0)
    if any(is_number(text) or SPOILT_NUMBER.fullmatch(text) for text in first):
        return False
    if set(first) - {""} == {"-"}:
        return True
    has_a_unit = False
    for text, cells in zip(first, grid.columns, strict=True):
        if not is_missing(text):
            if (cells[1:] == text).any():
                return False
            below = cells[1:ROWS_TO_JUDGE_BY]
            has_a_unit |= holds_numbers(below) and any(map(is_number, below.tolist()))
    return has_a_unit


def _subtotals(grid: Grid) -> list[int]:
    """Rows named like `Subtotal` or `red Total` that sum the rows since the previous subtotal."""
    named = np.zeros(len(grid), bool)
    for text, cells in zip(grid.row(0), grid.columns, strict=True):
        if is_text(cells) and not is_number(text):
            words = set(filter(_TOTAL.search, set(cells.tolist())))
            named |= [each in words for each in cells.tolist()]
    rows: list[int] = []
    columns = _numbers(grid) if named.any() else []
    for row in np.flatnonzero(named).tolist():
        pairs = _pairs(columns, row, slice(rows[-1] + 1 if rows else 0, row))
        # A first subtotal must sum at least two rows, or it may just be a repeated value.
        sums = [_is_sum(value, others) and (len(others) > 1 or rows) for value, others in pairs]
        if 2 * sum(map(bool, sums)) <= len(pairs):
            break
        rows.append(row)
    return rows


def _summary_rows(grid: Grid) -> list[int]:
    """A summary row near the end and all rows below it; or else a summary in the first row."""
    columns, last = _numbers(grid), len(grid) - 1
    for row in range(max(1, min(last, _FEW_ROWS), last - _LONGEST_FOOTER), len(grid)):
        if _sums_up(grid, row, _pairs(columns, row, slice(row))):
            return list(range(row, len(grid)))
    return [0] if _sums_up(grid, 0, _pairs(columns, 0, slice(1, None))) else []


def _sums_up(grid: Grid, row: int, pairs: list[tuple[float, Floats]]) -> bool:
    own = [
        text
        for text, cells in zip(grid.row(row), grid.columns, strict=True)
        if is_text(cells) and not is_number(text) and np.count_nonzero(cells == text) == 1
    ]
    for word, statistic in _STATISTICS.items():
        if any(re.match(word, text, re.IGNORECASE) for text in own):
            agree = [
                abs(statistic(others) - value) <= 0.02 * others.std() and len(set(others)) > 2
                for value, others in pairs
            ]
            return 2 * sum(agree) > len(pairs)
    says_total = any(map(_TOTAL.search, own))
    sums = [
        (value, others)
        for value, others in pairs
        if np.count_nonzero(others) > (1 if says_total else 4) and _is_sum(value, others)
    ]
    if says_total:
        is_outermost = row in (0, len(grid) - 1) and len(grid) > _FEW_ROWS
        return bool(sums) or (is_outermost and any(map(_TOTAL.fullmatch, own)))
    # No cell says "total", so the sums must match too well to be a coincidence.
    stands_out = any(abs(value) > 2 * np.abs(others).max() for value, others in sums)
    has_fractions = sum(not value.is_integer() for value, _ in sums) > 1
    most_agree = 2 * len(sums) > max(len(pairs), 2)
    return (most_agree and (has_fractions or stands_out)) or (stands_out and bool(own))


def _pairs(columns: list[Floats], row: int, others: slice) -> list[tuple[float, Floats]]:
    """Pair each non-zero number of `row` with the numbers of the `others` rows in its column."""
    pairs = [(values[row], values[others][~np.isnan(values[others])]) for values in columns]
    return [(value, rest) for value, rest in pairs if abs(value) > 0 and len(rest)]


def _numbers(grid: Grid) -> list[Floats]:
    """The first few numeric columns that are non-zero in the first or the last row."""
    found: list[Floats] = []
    for column, ends in enumerate(zip(grid.row(0), grid.row(-1), strict=True)):
        if len(found) < _COLUMNS_TO_JUDGE_BY and all(
            is_number(text) or is_missing(text) for text in ends
        ):
            with suppress(LutnetError):
                if re.search("[1-9]", "".join(ends)):
                    found.append(read_numbers(grid, column, ""))
    return found


def _is_sum(value: float, others: Floats) -> bool:
    """Whether `value` is the sum of `others`, allowing for their rounding when they were saved."""
    error = abs(others.sum() - value)
    # Also limit the relative error. If the others sum to about 0, as centred data does, the
    # allowance for rounding would accept any small value.
    is_near = error <= 0.02 * abs(value)
    return bool(is_near and error <= 1e-3 * abs(value) + 2e-3 * np.hypot.reduce(others))
