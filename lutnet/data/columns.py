"""Reading one column of cells as numbers or as categories.

Thousands may be grouped, as in 1,234.5 or 1'234. A number such as 1,234 is refused unless another
one in the table shows which mark is the decimal point.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.cells import ROWS_TO_JUDGE_BY, Cells, Grid, as_text, is_text
from lutnet.data.labels import DIGITS, SPOILT_NUMBER, identity, warn_of_lookalikes
from lutnet.errors import LutnetError

Floats = NDArray[np.float64]

MISSING_NUMBERS = frozenset({"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
FEW_VALUES = 10
DATE_OR_TIME = re.compile(
    r"\b(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|[0-3]\d\.[01]\d\.\d\d"
    r"|\d\d?:\d\d:\d\d)(?!\d)"
)
# The pattern of a number, for each decimal mark. The other mark, a space or an apostrophe may group
# thousands.
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{other} '\u2019\u2009\u202f]\d{{3}})+|\d*)"
        rf"([{mark}]\d*)?([eE][-+\u2212]?\d{{1,2}})?"
    )
    for mark, other in (".,", ",.")
}
_EITHER_MARK = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNIT = re.compile(rf"{DIGITS}[^\W\d]{{1,4}}")


def is_number(text: str) -> bool:
    """Whether `text` is a finite number, with either decimal mark."""
    is_plain = isinstance(identity(text.replace("\u2212", "-")), float)
    return is_plain or any(form.fullmatch(text) for form in _NUMBER.values())


def is_missing(text: str) -> bool:
    return text.lower() in MISSING_NUMBERS


def holds_numbers(cells: Cells) -> bool:
    """Whether a column is meant as numbers, even if some of its cells cannot be read as such."""
    if not is_text(cells) or _plain_numbers(cells) is not None:
        return True
    counts = Counter(cells.tolist())
    counts = Counter({text: count for text, count in counts.items() if not is_missing(text)})
    words = [
        text
        for text in counts
        if not is_number(text) and (not SPOILT_NUMBER.fullmatch(text) or DATE_OR_TIME.match(text))
    ]
    if len(counts) <= FEW_VALUES:
        # A column such as 2, 3, 4 and "more" holds categories, unless the words are so rare that
        # they look like typing errors.
        return 10 * sum(counts[text] for text in words) <= counts.total()
    words = [text for text in words if not _WITH_UNIT.fullmatch(text)]
    return 2 * sum(counts[text] for text in words) <= counts.total()


def read_numbers(grid: Grid, column: int, name: str) -> Floats:
    """The column's numbers, with NaN for those that are missing."""
    cells = grid.columns[column]
    if not is_text(cells) and not np.isinf(cells).any():
        return cells.astype(np.float64)
    cells = as_text(cells)
    numbers = _plain_numbers(cells)
    if numbers is not None and not _points_may_group(cells):
        return numbers
    texts = cells.tolist()
    meanings = {}
    for text, plain in plain_spellings(grid, column, name).items():
        meaning = identity(plain)
        if isinstance(meaning, str) and not is_missing(text):
            raise LutnetError(
                f"{grid.place(texts.index(text))}: {text!r} in column {name!r} is not a plain, "
                "finite number. Correct it, or train with the column in --categories or --ignore."
            )
        meanings[text] = meaning if isinstance(meaning, float) else np.nan
    return np.array([meanings[text] for text in texts])


def plain_spellings(grid: Grid, column: int, name: str) -> dict[str, str]:
    """Each text of a column of numbers, with a decimal point and no thousands marks."""
    texts = list(dict.fromkeys(as_text(grid.columns[column]).tolist()))
    mark = _decimal_mark(grid, column, name, texts)
    plain = str.maketrans(f"{mark}\u2212", ".-", ".,".replace(mark, "") + " '\u2019\u2009\u202f")
    return {
        text: text.translate(plain)
        if _NUMBER[mark].fullmatch(text)
        else text.replace("\u2212", "-")
        for text in texts
    }


def _points_may_group(cells: Cells) -> bool:
    pointed = np.flatnonzero(np.strings.find(cells, ".") >= 0)
    return len(pointed) > 0 and all(_EITHER_MARK.fullmatch(cells[row]) for row in pointed)


def _decimal_mark(grid: Grid, column: int, name: str, texts: list[str]) -> str:
    """1,234 and 1.234 can be read in two ways, so the column or else the table must show which."""

    def place(text: str) -> str:
        return grid.place((grid.columns[column] == text).argmax())

    shown = _marks_shown(texts)
    if len(shown) > 1:
        raise LutnetError(
            f"{place(shown['.'])}: column {name!r} mixes numbers such as {shown['.']!r} "
            f"and {shown[',']!r}. Write numbers as 1234.5."
        )
    doubtful = list(filter(_EITHER_MARK.fullmatch, texts))
    if shown or not doubtful:
        return next(iter(shown), ".")
    # Look at fewer rows of a wide table, since this search may be repeated for every column.
    rows = min(ROWS_TO_JUDGE_BY, 2 + 100_000 // len(grid.columns) ** 2)
    starts = (cells[:rows].tolist() for cells in grid.columns if is_text(cells))
    shown = _marks_shown(text for start in starts for text in start if text.count(".") < 3)
    # In a comma-separated file, a quoted `1,2` elsewhere is too little evidence to read 1.234 as
    # 1234.
    if len(shown) == 1 and ("." in shown or grid.delimiter != "," or "," in doubtful[0]):
        return next(iter(shown))
    mark = "," if any("," in text for text in doubtful) else "."
    # Take a point as the decimal mark, unless the table has decimal commas or semicolon delimiters,
    # or the column also holds three-digit integers, as in 996 and 1.004.
    has_hundreds = any(re.fullmatch(r"-?\d{3}", text) for text in texts)
    may_group = "," in shown or grid.delimiter == ";" or (grid.delimiter and has_hundreds)
    if mark == "." and not may_group:
        return mark
    example = next(text for text in doubtful if mark in text)
    raise LutnetError(
        f"{place(example)}: the {mark!r} of {example!r} in column {name!r} could be a decimal "
        "point or group thousands. Save the file with commas between cells, and numbers as 1234.5."
    )


def _marks_shown(texts: Iterable[str]) -> dict[str, str]:
    """For each decimal mark, a number that can be read with that mark alone."""
    shown: dict[str, str] = {}
    for text in texts:
        marks = [mark for mark, form in _NUMBER.items() if form.fullmatch(text)]
        if len(marks) == 1:
            shown.setdefault(marks[0], text)
    return shown


def read_categories(cells: Cells, name: str) -> tuple[Floats, tuple[str, ...]]:
    """Each cell's index into the sorted texts, and those texts. Only an empty cell is missing."""
    written = as_text(cells).tolist()
    texts = {text: category_of(text) for text in set(written) - {""}}
    categories = tuple(sorted(set(texts.values())))
    warn_of_lookalikes(name, categories)
    positions = {category: position for position, category in enumerate(categories)}
    indices: dict[str, Any] = {text: positions[category] for text, category in texts.items()}
    return np.array([indices.get(text, np.nan) for text in written], np.float64), categories


def category_of(text: str) -> str:
    """One spelling for a category, since programs write `True` or `true`, and `1` or `1.0`."""
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", text) else text


def _plain_numbers(cells: Cells) -> Floats | None:
    """The quick way, for a column of nothing but finite numbers and empty cells."""
    empty = cells == ""
    try:
        numbers = (np.where(empty, "nan", cells) if empty.any() else cells).astype(np.float64)
    except ValueError:
        return None
    python_only = np.strings.find(cells, "_").max(initial=-1) >= 0
    return None if python_only or np.isinf(numbers).any() else numbers
