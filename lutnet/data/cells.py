"""A table as columns of cells, from delimited text, a workbook or a DataFrame."""

import csv
import io
import logging
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.labels import identity
from lutnet.data.sources import MOST_VALUES, check_size, listed, open_bytes, plain_text, reading
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

Cells = NDArray[Any]
"""One column: texts without the spaces round them, or numbers if the source stores numbers."""

# In a tie the earlier delimiter wins, since the commas in `1,5;2,5` are decimal marks.
DELIMITERS = "\t;,|"
LINES_TO_JUDGE_BY = 200
ROWS_TO_JUDGE_BY = 1000
_TEXT = np.dtypes.StringDType()


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of a table, before their meaning is known."""

    origin: str
    columns: list[Cells]
    lines: Sequence[int]
    """Each row's line in the file."""
    header: list[str] | None = None
    """The names of the columns, once they are known and no longer among the cells."""
    delimiter: str | None = None
    doubtful_title: int | None = None
    """The number of a line such as `red,,` that was skipped as a title. If the table has no header,
    that line might be a sample with missing values."""
    is_typed: bool = False
    """Whether the source tells numbers from texts, as a DataFrame does."""

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        """The cells of one row, as texts."""
        return [as_text(cells[[row]])[0] for cells in self.columns]

    def take(self, rows: slice | NDArray[np.intp]) -> "Grid":
        """The grid of only these rows."""
        lines = np.asarray(self.lines)[rows].tolist()
        return replace(self, columns=[each[rows] for each in self.columns], lines=lines)

    def place(self, row: int | np.integer) -> str:
        """The file and line of a row, for a message."""
        return f"{self.origin}, line {self.lines[int(row)]}"


def is_text(cells: Cells) -> bool:
    """Whether the cells are stored as texts, which may still spell numbers."""
    return cells.dtype.kind == "T"


def as_text(cells: Cells) -> Cells:
    """The cells as a CSV file would have them."""
    return cells if is_text(cells) else np.where(np.isnan(cells), "", cells.astype(_TEXT))


def read_grid(path: Path, text: bytes) -> Grid:
    """The table in the UTF-8 `text` of the file `path`."""
    file = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    start = list(islice(file, LINES_TO_JUDGE_BY))
    delimiter, width = _delimiter(path, start)
    if len(text) > MOST_VALUES and width > 1:
        # The file may be past the limit, and counting is far quicker than reading.
        rows = min(text.count(b"\n"), text.count(delimiter.encode()) // (width - 1))
        check_size(path, rows - LINES_TO_JUDGE_BY, width - 1)
    grid = _grid(path, _rows(path, chain(start, file), delimiter, strict=True), width)
    return replace(grid, delimiter=delimiter)


def read_workbook(path: Path) -> Grid:
    """The first sheet that is not empty. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook

    try:
        # openpyxl warns of styles and extensions, which do not touch the values.
        with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, data_only=True)
    except (KeyError, ValueError, TypeError, SyntaxError) as error:
        raise LutnetError(f"Cannot read {path} as an Excel workbook: {error}.") from None
    sheets = [sheet for sheet in book.worksheets if sheet.max_row > 1] or book.worksheets[:1]
    sheet, others = sheets[0], [each.title for each in sheets[1:]]
    check_size(path, sheet.max_row, sheet.max_column - 1)
    if others:
        log.warning("%s: reading the sheet %r, and not %s.", path, sheet.title, listed(others))
    rows = (
        (line, ["" if value is None else plain_text(str(value)) for value in values])
        for line, values in enumerate(sheet.values, 1)
    )
    return _grid(path, (each for each in rows if "".join(each[1]).strip()), sheet.max_column)


def _grid(path: Path, rows: Iterable[tuple[int, list[str]]], width: int) -> Grid:
    """A Grid of (line number, cells) rows, without titles, comments and trailing empty columns."""
    blocks, block = [], []
    lines: list[int] = []
    doubtful_title = None
    for line, row in rows:
        is_comment = len(row) != width and row[0].startswith("#")
        if is_comment or (not lines and _is_title(row, width)):
            if len(row) == width:
                doubtful_title = line
            continue
        if len(row) < width or any(row[width:]):
            raise LutnetError(
                f"{path}, line {line}: the row's width is {len(row)}, and others' {width}."
            )
        block.append(row[:width])
        lines.append(line)
        if len(block) * width > 1 << 18:
            blocks.append(_packed(block))
            block = []
            check_size(path, len(lines), width - 1)
    if not lines:
        raise LutnetError(f"{path} holds no samples.")
    check_size(path, len(lines) - 1, width - 1)
    columns = list(np.concatenate([*blocks, _packed(block).reshape(-1, width)]).T)
    while len(columns) > 1 and (columns[-1] == "").all():
        columns.pop()
    return Grid(str(path), columns, lines, doubtful_title=doubtful_title)


def read_parquet(path: Path) -> Grid:
    """A Parquet file, as the DataFrame that pandas makes of it."""
    import pandas as pd
    from pyarrow import ArrowException, parquet

    try:
        with reading(path):
            stored = parquet.read_metadata(path)
            check_size(path, stored.num_rows, stored.num_columns - 1)
            return frame_grid(pd.read_parquet(path), str(path))
    except ArrowException as error:
        raise LutnetError(f"Cannot read {path} as Parquet: {error}") from None


def frame_grid(frame: Any, origin: str = "The DataFrame") -> Grid:
    """A pandas DataFrame. Its rows are numbered as lines of a CSV file, so the first is line 2."""
    check_size(origin, len(frame), len(frame.columns) - 1)
    header = [plain_text(str(name)).strip() for name in frame.columns]
    columns = [_frame_column(column) for _, column in frame.items()]
    return Grid(origin, columns, range(2, len(frame) + 2), header, is_typed=True)


def _frame_column(column: Any) -> Cells:
    values: Cells = (column.dt.total_seconds() if column.dtype.kind == "m" else column).to_numpy()
    if values.dtype.kind in "iuf":
        return _as_decimals(values) if values.dtype == np.float32 else values
    if values.dtype.kind == "O":
        values = np.array([plain_text(str(value)) for value in values], _TEXT)
    return np.where(column.isna().to_numpy(), "", np.strings.strip(values.astype(_TEXT)))


def _as_decimals(values: NDArray[np.float32]) -> Cells:
    """Convert float32 to float64 by its shortest decimal form.

    A value such as 0.1 is then quantised just as if it had been read from a CSV file.
    """
    exact = widened = values.astype(np.float64)
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(np.abs(exact)))
        for digits in (9, 8, 7, 6):
            scale = 10 ** np.maximum(digits - 1 - exponent, 0)
            rounded = np.round(exact * scale) / scale
            widened = np.where(rounded.astype(np.float32) == values, rounded, widened)
    return widened


def _is_title(row: list[str], width: int) -> bool:
    """Whether the row is a title: a single cell of text, with any other cells empty.

    `,name` is not one, since pandas writes that header for one column. Nor is the sample `1.5,,`.
    """
    filled = [cell for cell in row if cell]
    if len(filled) != 1 or width == 1 or (width == 2 and not row[0]):
        return False
    return len(row) == 1 or isinstance(identity(filled[0].replace(",", ".")), str)


def _packed(rows: list[list[str]]) -> Cells:
    # These strings take 16 bytes each, a quarter of what Python's take.
    return np.strings.strip(np.array(rows, _TEXT))


def _rows(
    path: Path, lines: Iterable[str], delimiter: str, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    lines = map(plain_text, lines)
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if "".join(row).strip() and not (line == 1 and row[0].startswith("sep=")):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise LutnetError(
            f"{path}, line {line}: a quotation mark is out of place ({error})."
        ) from None


def _delimiter(path: Path, lines: list[str]) -> tuple[str, int]:
    """The delimiter that cuts most lines into the same number of cells, and that number."""
    for candidates in (DELIMITERS, " "):
        best, most = None, 0.0
        for delimiter in candidates:
            widths = Counter(len(row) for _, row in _rows(path, lines, delimiter))
            for width, count in widths.items():
                share = count / widths.total()
                if width > 1 and share > most and 2 * count >= widths[1]:
                    best, most = (delimiter, width), share
        if best:
            return best
    return ",", 1
