"""A family's cells as Yosys makes them: what each costs, and what it computes."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from lutnet.boolean.arithmetic import CHOOSE, OR, XOR
from lutnet.boolean.circuit import ONE, ZERO, Gate, Nets
from lutnet.errors import LutnetError

JsonCell = dict[str, Any]
"""A cell of Yosys's JSON netlist."""

_AND_NOT = 0b0010


class CellOutput(NamedTuple):
    """An output of a LUT. It gives the table's bit `first` plus the address on `pins`."""

    net: int
    pins: Nets
    first: int = 0


class CellLogic:
    """Collects one cell's logic, as in Yosys's model: `luts`, which can be upset, and `gates`."""

    def __init__(
        self, name: str, cell: JsonCell, route_throughs: Collection[int], new_net: Callable[[], int]
    ) -> None:
        self.name, self.route_throughs, self.new_net = name, route_throughs, new_net
        self.kind: str = cell["type"]
        self.parameters: dict[str, str] = cell["parameters"]
        self.pins = {pin: [*map(net_of, bits)] for pin, bits in cell["connections"].items() if bits}
        self.gates: list[Gate] = []
        self.registers: dict[int, int] = {}
        """For the net of each flip-flop, the net of its next state."""
        self.luts: list[tuple[str, int, int, Sequence[CellOutput]]] = []

    def __getitem__(self, pin: str) -> int:
        return self.pins.get(pin, [ZERO])[0]

    def nets(self, pins: str) -> Nets:
        return tuple(self[pin] for pin in pins.split())

    def output(self, pin: str, position: int = 0) -> int:
        """The net on an output pin, or a spare one if it is open."""
        return self.pins[pin][position] if pin in self.pins else self.new_net()

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0").replace("x", "0"), 2)

    def gate(self, table: int, *sources: int, net: int | None = None) -> int:
        self.gates.append(Gate(self.new_net() if net is None else net, sources, table))
        return self.gates[-1].net

    def lut(self, size: int, table: int, *outputs: CellOutput, part: str = "") -> None:
        self.luts.append((self.name + part, size, table, outputs))

    def add_position(self, select: int, data: int, carry: int, total: int, out: int) -> int:
        self.gate(XOR, select, carry, net=total)
        return self.gate(CHOOSE, data, carry, select, net=out)

    def unsupported(self) -> LutnetError:
        return LutnetError(f"Upsets cannot be simulated in the {self.kind} cell {self.name}.")


def net_of(bit: int | str) -> int:
    """The net of a bit of Yosys's JSON netlist."""
    return bit if isinstance(bit, int) else ONE if bit == "1" else ZERO


class CellType(NamedTuple):
    """What a kind of cell counts as, and what it does."""

    luts: int = 0
    ffs: int = 0
    carry: int = 0
    muxes: int = 0
    clocked: bool = False
    blocks: int = 0
    """The blocks of RAM that it takes, in the family's smallest size."""
    carry_in: str | None = None
    """The pin of an arithmetic LUT that reaches the outputs without passing through its table."""
    select: str | None = None
    """The pin of a carry cell that only the LUT beside it can drive."""
    links: tuple[str, str] | None = None
    """The pins that link carry cells into a chain, if a chain takes more area than its LUTs."""
    reaches: Callable[[JsonCell, str, int, str, int], bool] = lambda *_: True
    """Whether a bit of an input pin has a path to a bit of an output pin."""
    logic: Callable[[CellLogic], object] | None = None
    """Describes the cell's logic. It is None if upsets cannot be simulated in the cell."""


REGISTER, BLOCK_RAM = CellType(ffs=1, clocked=True), CellType(blocks=1, clocked=True)


def lut_ram(luts: int) -> CellType:
    """A memory or shift register that fills `luts` LUTs."""
    return CellType(luts=luts, clocked=True)


def lut(table: str | int, inputs: str, output: str) -> CellType:
    """A LUT with a fixed table, or one in the parameter `table`. LUTn uses the first n `inputs`."""

    def logic(cell: CellLogic) -> None:
        pins = cell.nets(inputs)[: int(cell.kind[-1]) if isinstance(table, str) else None]
        bits, size = cell.number(table) if isinstance(table, str) else table, 1 << len(pins)
        cell.lut(size, bits & (1 << size) - 1, CellOutput(cell.output(output), pins))

    return CellType(luts=1, logic=logic)


def gate(table: int, inputs: str, output: str, *, carry: int = 0, muxes: int = 0) -> CellType:
    """Fixed logic, which no upset changes."""
    return CellType(
        carry=carry,
        muxes=muxes,
        logic=lambda cell: cell.gate(table, *cell.nets(inputs), net=cell.output(output)),
    )


def register(data: str, *, clear: str = "", preset: str = "", **tied: int) -> CellType:
    """A flip-flop with a synchronous set or reset. The pins in `tied` must be at those levels."""

    def logic(cell: CellLogic) -> None:
        if any(pin in cell.pins and cell[pin] != level for pin, level in tied.items()):
            raise cell.unsupported()
        cleared = cell.gate(_AND_NOT, cell[data], cell[clear])
        cell.registers[cell.output("Q")] = cell.gate(OR, cleared, cell[preset])

    return REGISTER._replace(logic=logic)


class Library(NamedTuple):
    """How Yosys synthesises for a family, and the cells that result."""

    family: str
    """The family that the cells belong to."""
    synthesis: str
    """The Yosys command. It must not hide logic from the count in DSPs or wide multiplexers."""
    models: tuple[str, ...]
    """Yosys's simulation models, as paths in its `share` folder."""
    models_ram: bool
    """Whether the model of block RAM has any behaviour."""
    cells: Mapping[str, CellType]
    """The cell types, by a pattern for their names. The first that matches holds."""
    reserved: str
    """A pattern for the primitives' names, which no module of the user's may have."""
    defines: tuple[str, ...] = ()
    """The macros that other simulators need, to read the models."""
    select_drivers: tuple[str, ...] = ()
    """The outputs of a LUT that can drive a carry cell's `select`."""
    script_without_ram: str = "{synthesis}"
    """A faster script for a core without RAM, which skips the slow steps that only RAM needs."""

    def script(self, *, ram: bool, pads: bool = False) -> str:
        """The synthesis command. With `ram` it may infer block RAM, LUT RAM and shift registers."""
        allowed = ["bram", "lutram", "srl"] * ram + ["iopads"] * pads
        return " ".join(w for w in self.synthesis.split() if w.removeprefix("-no") not in allowed)

    def cost(self, name: str) -> CellType:
        """The type of cell with this name."""
        for pattern, kind in self.cells.items():
            if re.fullmatch(pattern, name):
                return kind
        raise LutnetError(
            f"The synthesised design holds a {name} cell, whose area lutnet cannot count."
        )
