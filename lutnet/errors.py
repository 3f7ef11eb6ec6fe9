"""The exceptions that reach users."""

from signal import strsignal
from typing import Any


class LutnetError(Exception):
    """A mistake that the user can fix. The message names the cause and needs no traceback."""


class ToolError(LutnetError):
    """An outside tool could not finish, for a reason that says nothing about the design."""

    @classmethod
    def killed(cls, tool: str, signal_number: int) -> "ToolError":
        return cls(
            f"{tool} was killed by signal {signal_number} ({strsignal(signal_number)}) before it "
            "finished, perhaps for lack of memory. Nothing is known about the design from this run."
        )


class CheckError(LutnetError):
    """A check ran and failed. `result` is what the call would have returned."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result
