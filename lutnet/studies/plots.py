"""What every plot and CSV table shares. Matplotlib loads only once a plot is made."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from lutnet.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float = 7, height: float = 4.4, layout: Any = "constrained") -> "Figure":
    """A figure of this size in inches. It bypasses pyplot, and so has no display or global
    state."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout=layout)


def as_png(figure: "Figure", dpi: int = 150) -> bytes:
    figure.savefig(image := io.BytesIO(), format="png", dpi=dpi)
    return image.getvalue()


def as_csv(rows: Sequence[Record], columns: Iterable[str] = ()) -> bytes:
    """The rows as a CSV file, by default with a column for every field."""
    names = list(columns or type(rows[0]).model_fields)
    writer = csv.DictWriter(text := io.StringIO(), names, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(row.model_dump() for row in rows)
    return text.getvalue().encode()
