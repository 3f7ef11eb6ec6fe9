"""The options that say how a table's columns are read."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from lutnet.data.labels import Task
from lutnet.record import Record

Text = Annotated[str, Field(coerce_numbers_to_str=True)]


def _listed(value: Any) -> Any:
    """One column needs no list."""
    return [value] if isinstance(value, str | int) else value


def _labels(value: Any) -> Any:
    match _listed(value):
        case [str(text)]:
            return text.split(",")
        case labels:
            return labels


def _formats(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [f"{column}={word}" for column, word in value.items()]
    return _listed(value)


def _categories(value: Any) -> Any:
    if isinstance(value, Mapping):
        return list(value.items())
    if not isinstance(value := _listed(value), list | tuple):
        return value
    return [each.split("=", 1) if isinstance(each, str) and "=" in each else each for each in value]


def _once_each(columns: tuple[Any, ...]) -> tuple[Any, ...]:
    names = [each if isinstance(each, str) else each[0] for each in set(columns)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"column {twice[0]!r} is given twice")
    return columns


def _one_or_more(value: Any) -> Any:
    """Unwrap a list that has a single item."""
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


OneOrMore = BeforeValidator(_one_or_more)
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Labels = Annotated[tuple[Text, ...], BeforeValidator(_labels)]
Formats = Annotated[tuple[str, ...], BeforeValidator(_formats)]
Categories = Annotated[
    tuple[Text | tuple[Text, Labels | None], ...],
    BeforeValidator(_categories),
    AfterValidator(_once_each),
]
"""Each is a column, or a column with its categories in the order of their codes."""


class ColumnOptions(Record):
    """Shared by recipes and the precision studies."""

    label: Text | None = None
    """The column to predict. By default, the last."""
    task: Task | None = None
    """What to predict, if the labels leave that unclear."""
    ignore: Names = ()
    """Columns to leave out."""
    keep: Names = ()
    """Columns to learn from, although they look like identifiers or times."""

    @property
    def columns(self) -> dict[str, Any]:
        """The keywords that choose columns, for the functions that load data."""
        return {"label": self.label, "ignore": self.ignore, "keep": self.keep}
