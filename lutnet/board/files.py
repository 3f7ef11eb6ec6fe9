"""Boards, by a built-in name or from a YAML file."""

from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from lutnet import yaml_files as yaml
from lutnet.board.description import Board
from lutnet.errors import LutnetError
from lutnet.files import bundled
from lutnet.validation import validate

BUILT_IN = bundled("boards")

SHELL_LUTS = 400
_USUAL_READ_BITS = 4
"""The bits that a network usually reads of a word, whatever its width."""
_READ_BITS_A_LUT = 2
"""An upper bound on the input bits read per LUT: half the LUTs are in the first layer, and each of
those reads four different bits."""
_SHARE = 0.6
"""The share of the free LUTs that the core may take. The ends of carry chains add up to 40% to its
size, and registers add more."""


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def is_file(board: str) -> bool:
    return board.lower().endswith((".yaml", ".yml"))


def open_board(board: str | PathLike[str]) -> Board:
    """A built-in board, or the one in a file, whose name is the board's unless it gives one."""
    text, names = str(board), built_in_names()
    if not is_file(text) and text not in names:
        close = get_close_matches(text.lower(), names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The boards are {', '.join(names)}."
        raise LutnetError(f"Unknown board {text!r}. {hint} A board of your own is a .yaml file.")
    path = Path(text).expanduser() if is_file(text) else BUILT_IN / f"{text}.yaml"
    fields = yaml.read(path, "family: ice40")
    return validate(Board, {"name": path.stem, **fields}, f"{path}: ")


def budget(board: Board, features: int, word_bits: int | None) -> int:
    """The LUTs that a network may take beside the UART shell and its register for the sample.

    That register holds only the bits that the network reads, so a small network needs few of them,
    however wide the sample is.
    """
    room = board.luts - SHELL_LUTS
    beside_every_feature = _SHARE * (room - features * (word_bits or _USUAL_READ_BITS))
    beside_what_it_can_read = room / (1 / _SHARE + _READ_BITS_A_LUT)
    luts = max(beside_every_feature, beside_what_it_can_read, board.luts / 10)
    return min(board.devices.most_luts, int(luts))
