"""A stage that takes a pixel a clock: line buffers, and the layer's logic for one position."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lutnet.netlist.network import Block
from lutnet.netlist.stages import Link
from lutnet.netlist.streams.memories import Size, Style, delay_line, total
from lutnet.targets.families import FamilyName


@dataclass(frozen=True, eq=False)
class Parallel:
    """Pixels move along one long shift register, with the window's rows of taps a line apart.

    A tap that is in the padding is masked. After a frame's last pixel the register keeps shifting
    without input, as far as the bottom padding needs.
    """

    link: Link
    lines: Style = "logic"

    @property
    def last(self) -> Link:
        """The link that produces this stage's output."""
        return self.link

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """For each window position [row, column], the shift that completes it, counted from 0."""
        window = self.link.window
        row, column = (
            np.arange(count) * stride - padding + kernel - 1
            for count, stride, padding, kernel in zip(
                window.grid, window.stride, window.padding, window.kernel, strict=True
            )
        )
        return row[:, None] * window.shape[2] + column

    @property
    def pixels(self) -> int:
        _, height, width = self.link.window.shape
        return height * width

    @property
    def cycles(self) -> int:
        """The shifts that a frame takes."""
        return max(self.pixels, int(self.positions[-1, -1]) + 1)

    @property
    def pointwise(self) -> bool:
        """Whether it needs no window, so that its one register can follow the logic."""
        window = self.link.window
        return window.taps == 1 and window.positions == self.pixels

    @property
    def line_length(self) -> int:
        """Registers from the end of one row of taps up to the first tap of the next, inclusive."""
        window = self.link.window
        return window.shape[2] - window.kernel[1] + 1 if window.kernel[0] > 1 else 0

    @cached_property
    def logic(self) -> Block:
        """The logic from the window's words, and any padding flags, to the output words."""
        return self.link.logic

    def surroundings(self, family: FamilyName) -> Size:
        """The size of everything but `logic`."""
        if self.pointwise:
            return Size(3)
        window, pixel = self.link.window, sum(self.link.widths)
        counters = sum(count.bit_length() for count in (*window.grid, self.pixels))
        counters += self.cycles.bit_length() * (self.cycles > self.pixels)
        rows, columns = window.kernel
        inner = max(0, rows - 2 * window.padding[0]) * max(0, columns - 2 * window.padding[1])
        return total(
            Size(10 + 2 * counters + (window.taps - inner) * (pixel + 2), window.taps * pixel),
            delay_line(family, self.lines, max(0, self.line_length - 1), (rows - 1) * pixel),
        )
