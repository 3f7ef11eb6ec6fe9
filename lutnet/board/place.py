"""From Verilog to a bitstream with the open tools."""

import json
import re
import sys
from collections.abc import Callable
from typing import NamedTuple

from lutnet.board.description import Board
from lutnet.errors import LutnetError
from lutnet.extras import require_package
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.synthesis.tools import Job, Wasm, job
from lutnet.targets.base.devices import Nextpnr
from lutnet.targets.families import FAMILIES

_PATIENCE = 50_000
"""Give up after this many arcs are rerouted without progress. nextpnr itself would never stop."""


class Use(Record):
    used: int
    """The cells that the design takes."""
    available: int
    """The cells that the chip has."""


class TooLargeError(LutnetError):
    """The design does not fit. The message names the resource that ran out."""


class StuckError(TooLargeError):
    """The router has stopped getting closer."""


class Routed(NamedTuple):
    fmax_mhz: float
    logic: Use
    resources: dict[str, Use]
    """The kinds of cell that the design uses, by nextpnr's name for them."""
    log: bytes
    bitstream: bytes | None
    """The bitstream, or None if the clock was missed."""


def require_tools(board: Board) -> None:
    """Refuse a board whose nextpnr is not installed."""
    if isinstance(tools := board.devices.tools, Nextpnr):
        module = tools.package.replace("-", "_")
        require_package(module, tools.package, f"A bitstream for {board.name}")


def tools_of(board: Board) -> Nextpnr:
    """The placement tools of a board whose family has open tools."""
    assert isinstance(board.devices.tools, Nextpnr)
    return board.devices.tools


def constraints(board: Board) -> str:
    """The file that puts each port on its pin."""
    constrain = tools_of(board).constrain
    return "".join(constrain(port, pin, board.standard) for port, pin in board.pins.items())


def join(core: bytes, core_name: str, top: str, top_name: str, board: Board) -> bytes:
    """Synthesise the Verilog `top` round the netlist `core`, and return the whole as JSON.

    The core goes in as it was counted and verified: synthesis does not see into it again.
    """
    synthesis = FAMILIES[board.family].library.script(ram=False, pads=True)
    with job() as scratch:
        (scratch.folder / "core.json").write_bytes(core)
        (scratch.folder / "top.v").write_text(top)
        script = [
            "read_json core.json",
            "design -save core",
            f"blackbox {core_name}",
            "read_verilog -sv top.v",
            f"{synthesis} -top {top_name}",
            f"delete ={core_name}",
            f"design -copy-from core {core_name}",
            f"flatten -noscopeinfo {top_name}",
            "delete t:$scopeinfo",
            f"opt_clean {top_name}",
            f"json -o whole.json {top_name}",
        ]
        whole = json.loads(scratch.yosys(script, result="whole.json"))
    tools_of(board).prepare(whole["modules"][top_name])
    return json.dumps(whole).encode()


def route(netlist: bytes, board: Board, mhz: float, seed: int) -> Routed:
    """Place and route, and pack the bitstream if it runs at `mhz`."""
    tools = tools_of(board)
    nextpnr = _wasm(tools, tools.package.removeprefix("yowasp-"))
    options = ["--json=whole.json", "--report=report.json", "--timing-allow-fail"]
    options += [f"--freq={mhz}", f"--seed={seed}", *tools.options(board)]
    with job() as scratch:
        (scratch.folder / "whole.json").write_bytes(netlist)
        (scratch.folder / "pins").write_text(constraints(board))
        with progress("Placing and routing", 1) as update:
            log = scratch.watch(nextpnr, options, _Router(update).read)
        if not all((scratch.folder / name).exists() for name in ("report.json", "routed")):
            raise _failure(scratch, log, board)
        report = json.loads((scratch.folder / "report.json").read_bytes())
        fmax = min(clock["achieved"] for clock in report["fmax"].values())
        resources = {name: Use(**use) for name, use in report["utilization"].items() if use["used"]}
        bitstream = None
        if fmax >= mhz:
            packer, *arguments = tools.pack(board)
            if "." in packer:
                scratch.run([sys.executable, "-Pm", packer, *arguments], name=packer)
            else:
                scratch.wasm(_wasm(tools, packer), arguments)
            bitstream = (scratch.folder / "bitstream").read_bytes()
        return Routed(fmax, resources[tools.logic], resources, log.encode(), bitstream)


def _wasm(tools: Nextpnr, name: str) -> Wasm:
    return Wasm(name, tools.package.replace("-", "_"), f"run_{name.replace('-', '_')}")


class _Router:
    """Follows the table that nextpnr prints as it routes."""

    def __init__(self, update: Callable[..., None]) -> None:
        self._update = update
        self._arcs = self._fewest = self._since = 0

    def read(self, line: str) -> None:
        if start := re.match(r"Info: Routing (\d+) arcs", line):
            self._arcs = self._fewest = int(start[1])
            self._since = 0
        elif row := re.match(r"Info: +(\d+) \|[ \d]+\|[ \d]+\| *(\d+)\|", line):
            done, left = map(int, row.groups())
            if left < self._fewest:
                self._fewest, self._since = left, done
                self._update(1 - left / self._arcs, f"{left:,} wires left")
            if done - self._since > _PATIENCE:
                raise StuckError(f"the router finds no route for {self._fewest:,} of its wires")


def _failure(scratch: Job, log: str, board: Board) -> LutnetError:
    """The error for a failed nextpnr run. Giving up on a nearly full chip counts as too large."""
    logic = tools_of(board).logic
    gave_up = re.search(r"ERROR: (Unable to (find (a )?legal|place)|[Ff]ailed to)", log)
    for name, used, available in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", log):
        if int(used) > int(available) * (0.7 if gave_up and name == logic else 1):
            return TooLargeError(f"it needs {int(used):,} of the {int(available):,} {name}")
    error = scratch.failure("nextpnr", log)
    if re.search(r"(?i)\b(pin|package|device|part|family|constraints?|PLL)\b", str(error)):
        pins = ", ".join(f"{port} on {pin}" for port, pin in board.pins.items())
        return LutnetError(f"{error}\nCheck the device and pins in {board.name}'s file: {pins}.")
    return error
