"""What `verify --formal` reports."""

from collections.abc import Sequence
from typing import Literal

from lutnet.record import Record

DEFAULT_SECONDS = 300.0
_MOST_LISTED = 8


def list_modules(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return f"module{'s' * (len(names) > 1)} {', '.join(names[:_MOST_LISTED])}{more}"


class Counterexample(Record):
    """An input on which the Verilog, simulated, and the model give different outputs."""

    inputs: tuple[int, ...]
    """One word for each feature."""
    x: str
    """The same input as the value of port `x`, in hexadecimal."""
    signal: str
    """The output that differs."""
    expected: int
    """The model's value."""
    got: int
    """The Verilog's value."""


class Proof(Record):
    verdict: Literal["proved", "differs", "unknown"]
    """One of proved, differs, or unknown if the time ran out."""
    pieces: int
    """Nodes, counters and sums that were proved against their definitions."""
    gates: int
    """Gates of the Verilog that were proved equal to those of the pieces."""
    piece: str | None = None
    """The first piece that could not be proved."""
    counterexample: Counterexample | None = None
    """With the verdict differs, an input that shows it."""
    not_covered: tuple[str, ...] = ()
    """The modules in `rtl/` that are no part of the core, such as a shell."""

    @property
    def message(self) -> str:
        if self.verdict == "proved":
            others = f", nor {list_modules(self.not_covered)}" if self.not_covered else ""
            return (
                f"proved equal to the model for all inputs, in {self.pieces:,} pieces and "
                f"{self.gates:,} gates; the proof covers the core's Verilog, not the synthesised "
                f"netlist{others}"
            )
        if found := self.counterexample:
            where = f", which begins at {self.piece}" if self.piece else ""
            return (
                f"the proof found a difference{where}: for x = 0x{found.x}, "
                f"{found.signal} is {found.got} where the model has {found.expected}"
            )
        return f"unknown: neither a proof nor a counterexample was found for {self.piece}"
