"""The order in which a folded stage visits its buffer."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.netlist.streams.memories import ceil_div
from lutnet.netlist.window import Window


class Axis(NamedTuple):
    size: int
    kernel: int
    stride: int = 1
    padding: int = 0
    pool: int = 1

    @property
    def positions(self) -> int:
        """The number of window positions after pooling."""
        return ((self.size + 2 * self.padding - self.kernel) // self.stride + 1) // self.pool

    @property
    def step(self) -> int:
        return self.stride * self.pool

    @property
    def reach(self) -> int:
        """How much of the feature map one pooled window position covers."""
        return (self.pool - 1) * self.stride + self.kernel


@dataclass(frozen=True)
class TileOrder:
    """The buffer holds rows of words of `lanes` values, and a tile of the window is one word.

    A word is a slice of a pixel's channels or, under a whole window, may join several pixels.
    """

    window: Window
    lanes: int
    pool: tuple[int, int] = (1, 1)

    @property
    def slices(self) -> int:
        """The words in one pixel."""
        return ceil_div(self.window.channels, self.lanes)

    @property
    def joined(self) -> int:
        """The pixels in one word."""
        return max(1, self.lanes // self.window.channels)

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """Rows and columns, as the buffer has them."""
        window = self.window
        if window.is_whole:
            return Axis(1, 1), Axis(window.taps // self.joined, window.taps // self.joined)
        fields = window.shape[1:], window.kernel, window.stride, window.padding, self.pool
        rows, columns = map(Axis, *fields)
        # A one-row signal is buffered as one column, so that the buffer need not hold it all.
        return (columns, rows) if rows.size == rows.kernel == 1 else (rows, columns)

    @property
    def row_words(self) -> int:
        return self.axes[1].size * self.slices

    @property
    def tiles(self) -> int:
        return prod(axis.kernel for axis in self.axes) * self.slices

    @cached_property
    def rows(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each output row: how many rows the buffer must hold, and how many it then frees."""
        axis = self.axes[0]
        top = np.arange(axis.positions) * axis.step - axis.padding
        dropped = np.append(np.maximum(top, 0), axis.size)
        frees = np.diff(dropped)
        return np.maximum(np.minimum(axis.size, top + axis.reach) - dropped[:-1], frees), frees

    @cached_property
    def least_depth(self) -> int:
        """Twice the words needed at once, so it can fill while in use, rounded up to 2^n."""
        return 1 << (2 * int(self.rows[0].max()) * self.row_words - 1).bit_length()

    def tiled(self, values: NDArray, filler: int) -> NDArray:
        """[neuron, value of the window] as [neuron, tile, lane], with `filler` on spare lanes."""
        window = self.window
        taps = values[:, window.stream_order()].reshape(len(values), window.taps, -1)
        if self.joined == 1:
            spare = -window.channels % self.lanes
            taps = np.pad(taps, ((0, 0), (0, 0), (0, spare)), constant_values=filler)
        return taps.reshape(len(values), self.tiles, self.lanes)
