"""Converting samples to the user's own array or DataFrame form, for their models and functions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lutnet.data.columns import category_of
from lutnet.data.guidance import Values
from lutnet.data.labels import identity
from lutnet.data.samples import Samples
from lutnet.data.sources import plain_text


@dataclass(frozen=True)
class UserForm:
    """Turns rows like those of `samples` into an array or a DataFrame, and back."""

    samples: Samples
    source: Any = None
    """The DataFrame that they were read from, if any. It has their cells' names and types."""

    def natural(self, values: Values) -> Any:
        """A DataFrame if the rows came in one or hold texts, and else an array."""
        is_frame = self.source is not None or self.samples.categories
        return self.frame(values) if is_frame else self.array(values)

    def array(self, values: Values) -> Values:
        """A copy, in the shape and the order of axes that the samples came in."""
        layout = self.samples.layout
        if layout and layout.channels_last:
            return np.moveaxis(values.reshape(-1, *layout.feature_map or ()), 1, 3).copy()
        return values.reshape(len(values), *layout.shape if layout else [-1]).copy()

    def frame(self, values: Values) -> Any:
        import pandas as pd

        given = {} if self.source is None else dict(self.source.items())
        given = {plain_text(str(name)).strip(): column for name, column in given.items()}
        columns = {}
        for index, name in enumerate(self.samples.names):
            column, original = pd.Series(values[:, index]), given.get(name)
            if texts := self.samples.categories.get(index):
                column = column.map(dict(enumerate(texts)))
                truths = {"false": False, "true": True}
                column = column.map(truths) if set(texts) <= set(truths) else column
            if original is None:
                columns[name] = column.astype("category") if column.dtype.kind == "O" else column
            elif original.dtype.kind in "iuf":
                columns[original.name] = column
            else:
                cells = {_key(cell): cell for cell in original.dropna().unique()}
                found = {each: cells.get(_key(each), each) for each in column.dropna().unique()}
                columns[original.name] = column.map(found).astype(original.dtype)
        return pd.DataFrame(columns)

    def values(self, rows: Any) -> Values:
        """The inverse of `natural`."""
        if hasattr(rows, "columns"):
            columns = [column for _, column in rows.items()]
            for index, texts in self.samples.categories.items():
                codes = {_key(text): code for code, text in enumerate(texts)}
                cells = columns[index].astype(object)
                columns[index] = cells.map({cell: codes.get(_key(cell)) for cell in cells.unique()})
            rows = np.column_stack([column.astype(float) for column in columns])
        rows, like = np.asarray(rows), self.samples.values
        values = rows.reshape(len(rows), -1)
        if self.samples.layout:
            values = self.samples.layout.arrange(values, rows.shape[1:])
        if like.dtype == np.uint8 != values.dtype:
            values = np.rint(values).clip(0, 255)
        return values.astype(like.dtype, copy=False)


def _key(cell: Any) -> float | str:
    """A key that is the same for a cell and for what the reader made of it."""
    return identity(category_of(plain_text(str(cell)).strip()))
