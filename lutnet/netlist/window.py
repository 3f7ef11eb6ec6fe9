"""The geometry of a window that slides over a feature map."""

from collections.abc import Iterable
from math import prod
from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lutnet.record import Record

T = TypeVar("T")
Count = Annotated[int, Field(ge=1)]
Margin = Annotated[int, Field(ge=0)]
Shape = tuple[int, int, int]
"""Channels, rows and columns. A feature map's values are in that order, as torch has them."""

OUTSIDE = -1
"""The marker for a position that lies in the padding."""


class Window(Record):
    """A window that slides over a feature map. Pairs are (rows, columns), as in `nn.Conv2d`.

    A signal is a feature map of one row. A window's values are in the order channel, row, column.
    """

    shape: tuple[Count, Count, Count]
    """The channels, rows and columns of the feature map that is read."""
    kernel: tuple[Count, Count] = (1, 1)
    stride: tuple[Count, Count] = (1, 1)
    padding: tuple[Margin, Margin] = (0, 0)
    """The rows and columns that are added on each side, fewer than half the kernel."""

    @classmethod
    def whole(cls, shape: Shape) -> "Window":
        """The window of a dense layer, which flattens the feature map."""
        return cls(shape=shape, kernel=shape[1:])

    @property
    def channels(self) -> int:
        return self.shape[0]

    @property
    def taps(self) -> int:
        return prod(self.kernel)

    @property
    def size(self) -> int:
        return self.channels * self.taps

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of the window's positions."""
        axes = zip(self.shape[1:], self.kernel, self.stride, self.padding, strict=True)
        rows, columns = ((size + 2 * pad - kernel) // step + 1 for size, kernel, step, pad in axes)
        return rows, columns

    @property
    def positions(self) -> int:
        return prod(self.grid)

    @property
    def padded(self) -> bool:
        return any(self.padding)

    @property
    def is_whole(self) -> bool:
        return self.kernel == self.shape[1:] and not self.padded

    def pixels(self) -> NDArray[np.intp]:
        """For each [position, tap], the raster index of the pixel there, or `OUTSIDE`."""
        _, height, width = self.shape
        row, column = (
            (np.arange(count) * step - pad)[:, None] + np.arange(kernel)
            for count, kernel, step, pad in zip(
                self.grid, self.kernel, self.stride, self.padding, strict=True
            )
        )
        row, column = row[:, None, :, None], column[None, :, None, :]
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        return np.where(inside, row * width + column, OUTSIDE).reshape(self.positions, self.taps)

    def spread(self, by_channel: Iterable[T]) -> list[T]:
        """Repeat each channel's item for every tap, to give one item per value of the window."""
        return [item for item in by_channel for _ in range(self.taps)]

    def gather(self, maps: NDArray, fill: int) -> NDArray:
        """[sample, pixel, channel] as [sample, position, tap, channel]."""
        if self.padded:
            maps = np.pad(maps, ((0, 0), (0, 1), (0, 0)), constant_values=fill)
        return np.take(maps, self.pixels(), axis=1)

    def stream_order(self) -> NDArray[np.intp]:
        """The window's values in the order row, column, channel, in which a stream brings them."""
        return np.arange(self.size).reshape(self.channels, self.taps).T.ravel()
