"""How the features of one sample are arranged in an array."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator

from lutnet.errors import LutnetError
from lutnet.record import Record

MOST_CHANNELS = 4
MAX_WINDOW = 1 << 20


class Framing(Record):
    """When a model of a signal gives its results.

    Result `k` is worked out from the `window` samples that start at sample `k * hop`, and from no
    others. So the first comes when a whole window is in, and then there is one every `hop` samples.
    """

    window: int = Field(ge=1, le=MAX_WINDOW)
    """The samples that each result is made from."""
    hop: int = Field(ge=1, le=MAX_WINDOW)
    """The samples from one result to the next."""
    rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The samples in a second, if the recordings stated that."""


class Layout(Record):
    """The shape of the arrays that a model was made for, without the axis of the samples.

    A flat row is such an array reshaped, as by `x.reshape(len(x), -1)`.
    """

    shape: tuple[PositiveInt, ...] = Field(min_length=1)
    """The shape of one sample."""
    channels_last: bool = False
    """Whether the model's inputs go by channel, row and column, although `shape` is (height,
    width, channels). Otherwise they have the order of a flat row."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.channels_last and len(self.shape) != 3:
            raise ValueError("channels_last needs a shape of height, width and channels")
        return self

    @classmethod
    def of_images(cls, shape: tuple[int, ...]) -> Self:
        """The layout of pictures. A short last axis, behind a longer height, is their channels."""
        return cls(shape=shape, channels_last=_ends_in_channels(shape))

    @property
    def feature_map(self) -> tuple[int, int, int] | None:
        """The model's inputs as (channels, height, width); None for flat rows."""
        match self.shape:
            case (height, width):
                return 1, height, width
            case (first, second, third):
                return (third, first, second) if self.channels_last else (first, second, third)
        return None

    def arrange(self, rows: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        """Put flat `rows`, from samples of `shape`, into the order of the model's inputs.

        Pictures may have their channels first or last. Any other shape is refused, since the same
        numbers in another order would give wrong answers.
        """
        if rows.shape[1] != math.prod(self.shape):
            raise LutnetError(
                f"The model takes {math.prod(self.shape)} numbers, "
                f"but a sample has {rows.shape[1]}."
            )
        given, own = _long_axes(shape), _long_axes(self.shape)
        if given == own or len(shape) == 1 or len(self.shape) == 1:
            return _moved(rows, self.shape, 3, 1) if self.channels_last else rows
        if _ends_in_channels(own) and given == (own[2], *own[:2]):
            return rows if self.channels_last else _moved(rows, given, 1, 3)
        if _ends_in_channels(given) and own == (given[2], *given[:2]):
            return _moved(rows, given, 3, 1)
        raise LutnetError(
            f"A sample has the shape {shape}, but the model was made for {self.shape}. "
            "Give arrays of that shape, or the same as flat rows."
        )


def _ends_in_channels(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[2] <= MOST_CHANNELS < shape[0]


def _long_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape without its axes of length 1, which do not affect the order of the values."""
    return tuple(length for length in shape if length > 1)


def _moved(rows: NDArray[Any], shape: tuple[int, ...], axis: int, to: int) -> NDArray[Any]:
    return np.moveaxis(rows.reshape(-1, *shape), axis, to).reshape(rows.shape)
