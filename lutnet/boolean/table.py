"""Boolean functions as truth tables, in which input 0 is the least significant bit of the index."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from lutnet.errors import LutnetError

MAX_TABLE_INPUTS = 24


@cache
def column(position: int, inputs: int) -> int:
    """The table, over `inputs` inputs, of the function that copies the input at `position`."""
    run = 1 << position
    bits = ((1 << run) - 1) << run
    for doubled in range(position + 1, inputs):
        bits |= bits << (1 << doubled)
    return bits


def compose(table: int, arguments: Sequence[int], ones: int) -> int:
    """Apply `table` at every bit position of `arguments`; `ones` has a 1 at each position."""
    if not arguments or not table:
        return ones if table else 0
    half = 1 << len(arguments) - 1
    low, high = table & (1 << half) - 1, table >> half
    *others, select = arguments
    if low == high or not select:
        return compose(low, others, ones)
    if select == ones:
        return compose(high, others, ones)
    return compose(low, others, ones) & ~select | compose(high, others, ones) & select


def support(table: int, inputs: int) -> list[int]:
    """The positions of the inputs that `table` depends on."""
    return [
        position
        for position in range(inputs)
        if (table ^ table << (1 << position)) & column(position, inputs)
    ]


@dataclass(frozen=True)
class TruthTable:
    """A function of `inputs` bits, whose value at index `i` is bit `i` of `bits`.

    Its text form is `K:HEX`: NAND is `2:7`, and x0 AND NOT x1 is `2:2`.
    """

    inputs: int
    bits: int

    def __post_init__(self) -> None:
        if not 0 <= self.inputs <= MAX_TABLE_INPUTS:
            raise LutnetError(f"A table has 0 to {MAX_TABLE_INPUTS} inputs, not {self.inputs}.")
        if self.bits >> (1 << self.inputs):
            raise LutnetError(
                f"A table of {self.inputs} inputs has {1 << self.inputs} entries, "
                f"which cannot hold {self.bits:#x}."
            )

    @classmethod
    def parse(cls, text: str) -> "TruthTable":
        if not (match := re.fullmatch(r"([0-9]{1,3}):([0-9a-fA-F]+)", text)):
            raise LutnetError(f"A table is written K:HEX, such as 2:7 for NAND, not {text!r}.")
        return cls(int(match[1]), int(match[2], 16))

    @classmethod
    def of(cls, inputs: int, function: Callable[..., int]) -> "TruthTable":
        """Enumerate `function`, which takes one argument for each input."""
        bits = 0
        for index in range(1 << inputs):
            bits |= bool(function(*(index >> position & 1 for position in range(inputs)))) << index
        return cls(inputs, bits)

    def __str__(self) -> str:
        return f"{self.inputs}:{self.bits:0{max(1, (1 << self.inputs) // 4)}X}"

    def __call__(self, *arguments: int) -> int:
        if len(arguments) != self.inputs:
            raise TypeError(f"table {self} takes {self.inputs} inputs, not {len(arguments)}")
        if not {0, 1}.issuperset(arguments):
            raise LutnetError(f"A table's inputs are 0 or 1, not {arguments}.")
        return compose(self.bits, arguments, 1)

    @property
    def support(self) -> list[int]:
        """The positions of the inputs that matter."""
        return support(self.bits, self.inputs)

    @property
    def ones(self) -> int:
        """The table of the same size that is 1 everywhere."""
        return (1 << (1 << self.inputs)) - 1

    def __invert__(self) -> "TruthTable":
        return TruthTable(self.inputs, self.bits ^ self.ones)

    def compose(self, *arguments: "TruthTable") -> "TruthTable":
        """This function of `arguments`, which all read the same inputs."""
        if len(arguments) != self.inputs:
            raise LutnetError(f"Table {self} takes {self.inputs} arguments, not {len(arguments)}.")
        if len(sizes := {argument.inputs for argument in arguments}) > 1:
            raise LutnetError(f"The arguments must have one number of inputs, not {sorted(sizes)}.")
        if not arguments:
            return self
        columns = [argument.bits for argument in arguments]
        return TruthTable(arguments[0].inputs, compose(self.bits, columns, arguments[0].ones))

    def cofactor(self, position: int, value: int) -> "TruthTable":
        """The function of the same inputs that results from holding one of them at `value`."""
        if not 0 <= position < self.inputs or value not in (0, 1):
            raise LutnetError(
                f"A table of {self.inputs} inputs cannot hold input {position} at {value}."
            )
        run = 1 << position
        half = self.bits >> run * value & ~column(position, self.inputs)
        return TruthTable(self.inputs, half | half << run)

    def edges(self, position: int) -> tuple[int, int]:
        """Masks of the rows with this input 0: where setting it raises f, and where it lowers f."""
        rows, above = ~column(position, self.inputs), self.bits >> (1 << position)
        return rows & above & ~self.bits, rows & self.bits & ~above

    @property
    def influence(self) -> list[float]:
        """For each input, the share of rows on which flipping it flips the output."""
        return [
            sum(map(int.bit_count, self.edges(position))) / (1 << self.inputs - 1)
            for position in range(self.inputs)
        ]


def first_row(rows: int) -> int:
    """The lowest index at which a table that is not all zeros has a 1."""
    return (rows & -rows).bit_length() - 1


def true_rows(table: int) -> list[int]:
    return [row for row, digit in enumerate(reversed(f"{table:b}")) if digit == "1"]
