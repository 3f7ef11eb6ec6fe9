# amaranth: UnusedElaboratable=no
"""A design for one board: pipelined until it meets its clock, then packed or handed to a vendor."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from math import ceil
from typing import Any, NamedTuple

from lutnet.board import place, vendor
from lutnet.board.clocking import Clocking, check_baud, clocking
from lutnet.board.description import Board
from lutnet.board.files import SHELL_LUTS
from lutnet.board.listening import connected, listener, pins_of_classes
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.hardware import MAX_PIPELINE
from lutnet.hdl.shells.listener import Listener
from lutnet.hdl.shells.protocol import model_hash, septets_for
from lutnet.hdl.shells.uart import Uart
from lutnet.hdl.shells.verilog import board_module
from lutnet.netlist.design import CLOCK_MARGIN
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.targets.base.devices import VendorTool

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 6
_FOLDER = "board/"
_LUCK = 0.9
"""If routing reaches this share of the clock, another placement seed may meet it."""


class Attempt(Record):
    """One placing and routing."""

    pipeline: int
    """The number of stages that was tried."""
    fmax_mhz: float
    """The fastest clock that it met."""


class Build(Record):
    """The whole chip, with its shell. The results of routing are None for a vendor's project."""

    board: Board
    """The keys of the board's file."""
    clock_mhz: float
    """The clock that the design runs at."""
    fmax_mhz: float | None = None
    """The fastest clock that the routed design meets."""
    latency_ns: float
    """The core's latency at `clock_mhz`."""
    logic: place.Use | None = None
    """The cells that hold a LUT. On iCE40, a register without one fills such a cell too."""
    resources: dict[str, place.Use] | None = None
    """The use of each kind of cell, by nextpnr's name for it."""
    attempts: tuple[Attempt, ...] = ()
    """Each placing and routing, in order."""
    baud: int | None = None
    """The UART's rate. A chip that listens to a microphone has no UART."""
    sample_rate: float | None = None
    """The samples in a second that the core gets from the microphone."""
    class_pins: dict[str, tuple[str, ...]] | None = None
    """With a microphone, the pins of the package that are on for each class."""
    model_hash: str
    """The hash by which the serial protocol knows the model."""
    bitstream: str | None = None
    """The bitstream's path in the output folder."""
    bitstream_sha256: str | None = None
    """The bitstream's checksum."""
    tool: str | None = None
    """The tool that places and routes the design."""
    note: str | None = None
    """For a vendor's project, how to make its bitstream."""

    def outputs_of(self, label: str) -> str:
        """The outputs that show class `label`, counted from 1 in the order of the board's file."""
        assert self.board.outputs and self.class_pins
        numbers = {str(pin): n for n, pin in enumerate(self.board.outputs.pins, 1)}
        return " + ".join(f"{numbers[pin]} (pin {pin})" for pin in self.class_pins[label]) or "none"


class BoardDesign(NamedTuple):
    """A design on a board."""

    design: Design
    """The design, with the stages and limits that were needed."""
    files: dict[str, bytes]
    """The files of the folder `board/`."""
    build: Build


def check_board(board: Board, wanted_mhz: float | None, baud: int) -> None:
    """Refuse now, before any long work, what could only fail later."""
    place.require_tools(board)
    mhz = clocking(board, wanted_mhz).mhz
    check_baud(board, mhz, baud)
    if wanted_mhz and abs(mhz - wanted_mhz) > 1e-6:
        log.info("The PLL's nearest clock to %g MHz is %g MHz.", wanted_mhz, mhz)


@progress("Building")
def implement(design: Design, board: Board, mhz: float | None, baud: int, seed: int) -> BoardDesign:
    """The first form of the design that fits the board, at `mhz` or else the board's own clock."""
    network, clock, errors = design.network, clocking(board, mhz), []
    board = connected(board, clock.mhz, network.framing, len(network.inputs), network.target)
    clock = clock._replace(board=board)
    for form in _forms(design, clock, baud):
        try:
            return _pipelined(form, clock, baud, seed)
        except place.TooLargeError as error:
            errors.append(error)
    raise errors[-1]


def _forms(design: Design, clock: Clocking, baud: int) -> Iterator[Design]:
    """The designs to try in turn, with the board's limits where they fold the network.

    Unless its own limits say how far to fold it, a streaming core is the smallest that is twice as
    fast as the serial line. A parallel core is folded once it is found too large as it stands.
    """
    board, network = clock.board, design.network
    if network.framing:
        yield design
        return
    line = 10 * septets_for(sum(word.bits for word in network.inputs)) * clock.mhz * 1e6 / baud
    paced = {"cycles": int(line / 2)}
    asked = design.options.model_dump(include={"luts", "ram", "cycles", "folds"}, exclude_none=True)
    limits = {"luts": max(1, board.luts - SHELL_LUTS), "ram": board.ram} | asked
    if network.has_maps or asked.keys() - {"luts"} or design.is_streamed:
        yield design.changed(**limits, **({} if asked.keys() - {"ram"} else paced))
        return
    yield design
    folded = design.changed(**limits, **paced)
    try:
        if design.triplicated or not folded.is_streamed:
            return
    except LutnetError:
        return
    log.info("It does not fit as it stands. Folding it into about %d LUTs.", folded.luts)
    yield folded


def _pipelined(design: Design, clock: Clocking, baud: int, seed: int) -> BoardDesign:
    """Options that set `pipeline` keep it. Otherwise stages are added until the clock is met."""
    board, mhz, options = clock.board, clock.fastest, design.options
    is_fixed = "pipeline" in options.model_fields_set
    attempts: list[Attempt] = []
    if (luts := design.footprint + SHELL_LUTS) > board.luts:
        raise _too_large(f"it needs about {luts:,} of the {board.luts:,} LUTs", board, attempts)

    # Freeze the mapping, so that the clock and stages that are tried below do not change it. Only a
    # limit that the user gave may do so.
    design = design if is_fixed or options.latency else design.settled()
    most = MAX_PIPELINE
    if options.latency and not design.is_streamed:
        # The moving sums of a signal take a clock of their own.
        most = max(1, int(options.latency * clock.mhz / 1000 + 1e-9) - bool(design.network.framing))
    pipeline = (
        options.pipeline if is_fixed else min(most, design.pipeline_for(CLOCK_MARGIN * 1e6 / mhz))
    )
    while True:
        design = design.changed(pipeline=pipeline, clock=mhz, device=board.device)
        _require_latency(design, clock, is_fixed=is_fixed)
        chip = _Chip(design, clock, baud)
        if isinstance(board.devices.tools, VendorTool):
            _require_clock(design, board, mhz)
            return chip.project()
        try:
            routed = chip.route(seed=(seed + len(attempts)) % 10**9 + 1)
        except place.TooLargeError as error:
            raise _too_large(str(error), board, attempts) from None
        attempts.append(Attempt(pipeline=pipeline, fmax_mhz=round(routed.fmax_mhz, 2)))
        if routed.bitstream:
            return chip.packed(routed, attempts)

        share = routed.fmax_mhz / mhz
        aim = design.period * share * CLOCK_MARGIN
        more = pipeline if is_fixed else min(most, max(pipeline, design.pipeline_for(aim)))
        # Where the limits allow no further stage, only a faster mapping can help.
        remapped = design.faster(aim) if is_fixed or pipeline == most else design
        is_same = more == pipeline and remapped is design
        has_stalled = len(attempts) > 2 and attempts[-1].fmax_mhz <= attempts[-3].fmax_mhz
        if len(attempts) == MOST_ATTEMPTS or (share < _LUCK and (is_same or has_stalled)):
            raise _too_slow(attempts, mhz, board, options.latency, is_fixed=is_fixed)
        log.info("%d stages reach %.1f of %g MHz. Trying again.", pipeline, routed.fmax_mhz, mhz)
        design, pipeline = remapped, more


def _clocks(design: Design) -> int:
    """The latency in clocks. A combinational core takes one, between the shell's registers."""
    return max(1, design.ports.latency)


def _require_latency(design: Design, clock: Clocking, *, is_fixed: bool) -> None:
    limit, clocks = design.options.latency, _clocks(design)
    if not limit or 1000 * clocks / clock.mhz <= limit + 1e-9:
        return
    if not (is_fixed or design.is_streamed):
        clocks += max(0, design.pipeline_for(1e6 / clock.fastest) - design.options.pipeline)
    raise LutnetError(
        f"--latency {limit:.12g} is too short: at {clock.mhz:g} MHz, the least that can be met is "
        f"{ceil(10_000 * clocks / clock.mhz - 1e-6) / 10:.12g} ns. "
        f"Raise --clock{', or use fewer stages' * is_fixed}."
    )


def _require_clock(design: Design, board: Board, mhz: float) -> None:
    """A vendor's project is not routed here, so the delay model decides."""
    if design.period > 1e6 / mhz:
        stages = design.pipeline_for(1e6 / mhz)
        raise LutnetError(
            f"By estimate, the design misses {mhz:g} MHz on {board.name}: the most that can be met "
            f"with --pipeline {design.options.pipeline} is {1e7 // design.period / 10:g} MHz. "
            f"Lower --clock, or allow {stages} stages, which take {1000 * stages / mhz:.1f} ns."
        )


class _Chip:
    """A core with the top module round it: the clock, and a UART or a microphone's shell."""

    def __init__(self, design: Design, clock: Clocking, baud: int) -> None:
        self.design, self._clock, self._board = design, clock, clock.board
        self._name, self._hash = f"{design.options.name}_top", model_hash(design.network)
        shell: Uart | Listener
        self._facts: dict[str, Any]
        if clock.board.microphone:
            shell, rate = listener(design, clock.board, clock.mhz)
            pins = pins_of_classes(clock.board, design.network.target)
            self._facts = {"sample_rate": round(rate, 1), "class_pins": pins}
        else:
            shell = Uart(design.instance(), model=self._hash, mhz=clock.mhz, baud=baud)
            self._facts = {"baud": baud}
        self._top = board_module(shell, self._name, clock.drive, clock.board.high_pins)

    def route(self, seed: int) -> place.Routed:
        design, board, mhz = self.design, self._board, self._clock.fastest
        with progress("Synthesising"):
            whole = place.join(design.netlist, design.options.name, self._top, self._name, board)
        with suppress(place.StuckError):  # That may be the luck of one placement.
            return place.route(whole, board, mhz, seed)
        log.info("The router is stuck. Trying another placement.")
        return place.route(whole, board, mhz, seed + MOST_ATTEMPTS)

    def packed(self, routed: place.Routed, attempts: Sequence[Attempt]) -> BoardDesign:
        assert routed.bitstream
        tools = place.tools_of(self._board)
        bitstream = f"{self._name}.{tools.suffix}"
        return self._result(
            {
                f"{self._name}.{tools.constraints}": place.constraints(self._board).encode(),
                "nextpnr.log": routed.log,
                bitstream: routed.bitstream,
            },
            bitstream=_FOLDER + bitstream,
            bitstream_sha256=sha256(routed.bitstream).hexdigest(),
            fmax_mhz=attempts[-1].fmax_mhz,
            logic=routed.logic,
            resources=routed.resources,
            attempts=attempts,
            tool=f"{tools.package} {version(tools.package)}",
        )

    def project(self) -> BoardDesign:
        tool = vendor.tool_of(self._board)
        sources = [*(f"../{path}" for path, _ in self.design.sources), f"{self._name}.v"]
        texts = vendor.project(self._board, self._name, sources)
        return self._result(
            {name: text.encode() for name, text in texts.items()},
            note=f"None yet. The project is untried in {tool.name}, and its stages are "
            f"an estimate. In {_FOLDER}, run: {tool.command}",
        )

    def _result(self, files: dict[str, bytes], **facts: Any) -> BoardDesign:
        build = Build(
            board=self._board,
            clock_mhz=self._clock.mhz,
            latency_ns=round(1000 * _clocks(self.design) / self._clock.mhz, 1),
            model_hash=f"{self._hash:07x}",
            **facts | self._facts,
        )
        files = {f"{self._name}.v": self._top.encode(), **files}
        return BoardDesign(self.design, {_FOLDER + name: files[name] for name in files}, build)


def _too_large(need: str, board: Board, attempts: Sequence[Attempt]) -> LutnetError:
    advice = (
        "Train for this board (`lutnet run DATA --board ...`) with a smaller --luts, or with fewer "
        "input bits, which take a register each; lower --clock; or use a larger board."
    )
    if attempts:
        advice = (
            f"It fits with {attempts[-1].pipeline} stages, which reach "
            f"{attempts[-1].fmax_mhz:.1f} MHz: lower --clock, or train with a smaller --luts."
        )
    return place.TooLargeError(f"The design does not fit {board.name}: {need}. {advice}")


def _too_slow(
    attempts: Sequence[Attempt], mhz: float, board: Board, latency: float | None, *, is_fixed: bool
) -> LutnetError:
    best = max(attempts, key=lambda attempt: attempt.fmax_mhz)
    other = "leave out --pipeline, so that stages are added" if is_fixed else "use a faster board"
    if latency and not is_fixed:
        least = ceil(min(10_000 * max(1, a.pipeline) / a.fmax_mhz for a in attempts)) / 10
        other = f"raise --latency: the least that was routed is {least:g} ns"
    return LutnetError(
        f"The design misses {mhz:g} MHz on {board.name}: the best that was routed is "
        f"{best.fmax_mhz:.1f} MHz, with {best.pipeline} stages. Lower --clock, or {other}."
    )
