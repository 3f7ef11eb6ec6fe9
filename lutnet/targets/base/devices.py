"""What it takes to build for a board of a family: its clocks, its tools and its loader."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lutnet.board.description import Board
    from lutnet.targets.base.clocks import Oscillator, Pll

TIMING = """\
create_clock -name clk -period {period:.3f} [get_ports clk]
set_false_path -from [get_ports rx]
set_false_path -to [get_ports tx]
"""
"""The timing constraints in SDC, which the vendors' tools share."""


class Nextpnr(NamedTuple):
    """The open tools. They read the files `pins` and `routed`, and write `bitstream`."""

    package: str
    """What pip installs."""
    options: Callable[[Board], Sequence[str]]
    constraints: str
    """The suffix of the pin constraints file."""
    constrain: Callable[[str, str, str], str]
    """Makes a constraint from a port, its pin and the I/O standard. It pulls an idle `rx` high."""
    pack: Callable[[Board], Sequence[str]]
    """A command: a tool of the package or a Python module's dotted name, and its arguments."""
    suffix: str
    """The suffix of the bitstream's file."""
    logic: str
    """nextpnr's name for the cell that holds a LUT."""
    prepare: Callable[[dict[str, Any]], None] = lambda _: None
    """Changes Yosys's JSON module of the whole chip before nextpnr reads it."""


class VendorTool(NamedTuple):
    """A project for the vendor's tool, which the user runs. The texts are for `str.format`."""

    name: str
    command: str
    suffix: str
    """The suffix of the bitstream's file."""
    pin: str
    """The constraint for one pin, with the fields `port`, `pin` and `standard`."""
    files: Mapping[str, str]
    """The project's files by name. Their fields are top, device, sources, pins, period and
    start."""


class Devices(NamedTuple):
    """The chips of a family, as boards have them."""

    example: str
    pattern: str
    """A pattern that a device's name must match."""
    keys: tuple[str, ...]
    """Which of `package`, `speed` and `series` a board's file gives."""
    io_standard: str
    """The family's name for the 3.3 V standard."""
    most_luts: int
    """The largest default LUT budget. A larger design takes long to train and to place."""
    pll: Callable[[Board], Pll]
    """Gives the board's PLL, or raises a LutnetError if the board cannot use one."""
    oscillator: Oscillator | None
    tools: Nextpnr | VendorTool
    loader_options: Callable[[Board, str | None, bool], Mapping[str, str]] = lambda *_: {}
    """What openFPGALoader needs beside the board's name, given the cable and whether to flash."""
