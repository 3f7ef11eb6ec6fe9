"""Constraints and project scripts for a vendor's own tool. No such tool has run them."""

from collections.abc import Sequence

from lutnet.board.description import Board
from lutnet.targets.base.devices import VendorTool

_START = "# Run it with: {command}\ncd [file dirname [file normalize [info script]]]\n"


def tool_of(board: Board) -> VendorTool:
    """The vendor's tool for a board whose family has no open tools."""
    assert isinstance(board.devices.tools, VendorTool)
    return board.devices.tools


def project(board: Board, top: str, sources: Sequence[str]) -> dict[str, str]:
    """The files by name. `sources` are paths from their folder."""
    tool = tool_of(board)
    pins = (
        tool.pin.format(port=port, pin=pin, standard=board.standard)
        for port, pin in board.pins.items()
    )
    fields = {
        "top": top,
        "device": board.device,
        "sources": " ".join(sources),
        "pins": "".join(pins),
        "period": 1000 / board.clock.mhz,
        "start": _START.format(command=tool.command),
    }
    note = f"# Made by lutnet, and untried in {tool.name}.\n"
    return {name.format(top=top): note + text.format(**fields) for name, text in tool.files.items()}
