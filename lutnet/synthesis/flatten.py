"""Flattening the modules that Yosys has lowered into one graph of gates, registers and memories.

Nothing here knows a vendor's cell: each arrives as a module with the body of Yosys's model, and one
of up to six inputs is enumerated into a single gate for each output.
"""

import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from lutnet.boolean.arithmetic import AND, CHOOSE, COPY, NOT, OR, XOR
from lutnet.boolean.circuit import MAX_GATE_INPUTS, ONE, ZERO, Nets, restate
from lutnet.boolean.table import column, compose, support
from lutnet.errors import LutnetError
from lutnet.hdl.ports import CLOCK
from lutnet.synthesis.memories import MEMORY, ReadPort, read_ports
from lutnet.synthesis.yosys import WHOLE_MUX, WHOLE_SHIFT, Module

Bit = int | str
"""Yosys numbers a net from 2, and writes a constant as "0", "1", "x" or "z"."""

UNDEFINED = -1
_CONSTANTS = {"0": ZERO, "1": ONE, "x": UNDEFINED, "z": UNDEFINED}
_GATES = {
    "$_BUF_": ("A", COPY),
    "$_NOT_": ("A", NOT),
    "$_AND_": ("AB", AND),
    "$_OR_": ("AB", OR),
    "$_XOR_": ("AB", XOR),
    "$_XNOR_": ("AB", 0b1001),
    "$_MUX_": ("ABS", CHOOSE),
}


@dataclass
class Body:
    """A module with its instances spliced in. Its wires keep Yosys's numbers."""

    name: str
    module: Module
    gates: dict[int, tuple[Nets, int]] = field(default_factory=dict)
    registers: dict[int, tuple[int, int, int]] = field(default_factory=dict)
    """The source, clock and initial value of each."""
    memories: dict[int, ReadPort] = field(default_factory=dict)
    """The read port that drives each wire."""
    instances: dict[str, tuple["Body", dict[int, int]]] = field(default_factory=dict)
    """The body of each, and the wire here that each of its wires became."""

    def __post_init__(self) -> None:
        named = (bit for net in self.module["netnames"].values() for bit in net["bits"])
        self._fresh = count(max((bit for bit in named if isinstance(bit, int)), default=ONE) + 1)
        self.inputs, self.outputs = self.ports("input"), self.ports("output")
        self._driven = {ZERO, ONE}
        for wires in self.inputs.values():
            for wire in wires:
                self.claim(wire)

    def ports(self, direction: str) -> dict[str, Nets]:
        ports = self.module["ports"].items()
        return {
            name: _wires(port["bits"]) for name, port in ports if port["direction"] == direction
        }

    def new_wire(self) -> int:
        return next(self._fresh)

    def claim(self, wire: int) -> int:
        if wire in self._driven:
            raise LutnetError(f"{self.describe(wire)} has more than one driver.")
        self._driven.add(wire)
        return wire

    def drive(self, wire: int, sources: Nets, table: int) -> int:
        self.gates[self.claim(wire)] = sources, table
        return wire

    def add_memory(self, ram: ReadPort) -> None:
        self.memories |= dict.fromkeys(map(self.claim, ram.data), ram)

    def reads(self, wire: int) -> Nets | None:
        """The wires that reach `wire` without a clock, if a gate or a memory drives it."""
        if wire in self.gates:
            return self.gates[wire][0]
        return self.memories[wire].address if wire in self.memories else None

    def describe(self, wire: int) -> str:
        nets = sorted(self.module["netnames"].items(), key=lambda item: item[1]["hide_name"])
        for name, net in nets:
            if wire in net["bits"]:
                index = f"[{net['bits'].index(wire)}]" if len(net["bits"]) > 1 else ""
                return f"net {name}{index} of module {self.name}"
        for body, outer in self.instances.values():
            for inner in (inner for inner, here in outer.items() if here == wire):
                return body.describe(inner)
        return f"a net of module {self.name}"

    def find(self, path: str) -> Nets | None:
        """The wires of a net, named by its instances and itself with dots between."""
        if path in self.module["netnames"]:
            return _wires(self.module["netnames"][path]["bits"])
        instance, _, rest = path.partition(".")
        if instance in self.instances:
            body, outer = self.instances[instance]
            if (wires := body.find(rest)) and all(wire in outer for wire in wires):
                return tuple(outer[wire] for wire in wires)
        return None


class Hierarchy:
    """The modules of Yosys's JSON. Each is flattened once, however many tops hold it."""

    def __init__(self, lowered: bytes, watched: Iterable[str]) -> None:
        """Instances on the paths of `watched` nets stay as written."""
        self._modules = json.loads(lowered, object_hook=_without_bulk)["modules"]
        self._kept = {instance for path in watched for instance in path.split(".")[:-1]}
        self._built: dict[tuple[str, bool], Body] = {}

    def flatten(self, name: str, *, as_written: bool = True) -> Body:
        """The module `name`, with its instances spliced in."""
        if (name, as_written) not in self._built:
            module = self._modules[name]
            body = Body(module["attributes"].get("hdlname", name).strip(), module)
            initially_set = _initially_set(module)
            for instance, cell in module["cells"].items():
                pins = {pin: _wires(bits) for pin, bits in cell["connections"].items()}
                if cell["type"] in self._modules:
                    child = self.flatten(cell["type"], as_written=instance in self._kept)
                    _splice(body, instance, child, pins)
                elif cell["type"] == MEMORY:
                    for ram in read_ports(body.name, cell["parameters"], pins):
                        body.add_memory(ram)
                else:
                    _add_cell(body, cell["type"], pins, initially_set)
            if not as_written:
                _enumerate(body)
            self._built[name, as_written] = body
        return self._built[name, as_written]


def _without_bulk(item: dict[str, Any]) -> dict[str, Any]:
    """Drop the unused fields of a cell, to save memory: each LUT lowers to several cells."""
    if isinstance(item.get("type"), str) and "connections" in item and item["type"] != MEMORY:
        return {"type": item["type"], "connections": item["connections"]}
    return item


def _wires(bits: Sequence[Bit]) -> Nets:
    return tuple(_CONSTANTS[bit] if isinstance(bit, str) else bit for bit in bits)


def _initially_set(module: Module) -> set[int]:
    return {
        bit
        for net in module["netnames"].values()
        for bit, digit in zip(net["bits"], net["attributes"].get("init", "")[::-1], strict=False)
        if digit == "1"
    }


def _add_cell(body: Body, kind: str, pins: Mapping[str, Nets], initially_set: set[int]) -> None:
    if kind in _GATES:
        names, table = _GATES[kind]
        body.drive(pins["Y"][0], tuple(pins[name][0] for name in names), table)
    elif kind == WHOLE_MUX:
        for wire, low, high in zip(pins["Y"], pins["A"], pins["B"], strict=True):
            body.drive(wire, (low, high, pins["S"][0]), CHOOSE)
    elif kind == WHOLE_SHIFT:
        _add_shift(body, pins["A"], pins["B"], pins["Y"])
    elif kind == "$_DFF_P_":
        wire = body.claim(pins["Q"][0])
        body.registers[wire] = pins["D"][0], pins["C"][0], int(wire in initially_set)
    else:
        raise LutnetError(
            f"Module {body.name} holds a {kind} cell: only combinational logic and registers on "
            f"the rising edge of {CLOCK} can be simulated."
        )


def _add_shift(body: Body, bits: Nets, amount: Nets, result: Nets) -> None:
    if len(amount) <= MAX_GATE_INPUTS and {ZERO, ONE}.issuperset(bits):
        constant = sum(bit << position for position, bit in enumerate(bits))
        for position, wire in enumerate(result):
            body.drive(wire, amount, constant >> position & (1 << (1 << len(amount))) - 1)
        return
    bits += (ZERO,) * (len(result) - len(bits))
    for stage, select in enumerate(amount):
        shifted = (bits[1 << stage :] + (ZERO,) * len(bits))[: len(bits)]
        pairs = zip(bits, shifted, strict=True)
        bits = tuple(body.drive(body.new_wire(), (*pair, select), CHOOSE) for pair in pairs)
    for wire, bit in zip(result, bits, strict=False):
        body.drive(wire, (bit,), COPY)


def _splice(parent: Body, instance: str, child: Body, pins: Mapping[str, Nets]) -> None:
    outer = {ZERO: ZERO, ONE: ONE, UNDEFINED: UNDEFINED}
    parent.instances[instance] = child, outer
    for port, wires in child.inputs.items():
        outer |= zip(wires, pins.get(port, ()), strict=False)

    def outside(wire: int) -> int:
        if wire not in outer:
            outer[wire] = parent.new_wire()
        return outer[wire]

    for wire, (sources, table) in child.gates.items():
        parent.drive(outside(wire), tuple(map(outside, sources)), table)
    for wire, (source, clock, initial) in child.registers.items():
        parent.registers[parent.claim(outside(wire))] = outside(source), outside(clock), initial
    for wire, ram in child.memories.items():
        if wire == ram.data[0]:
            parent.add_memory(ram.rewired(outside))
    for port, wires in child.outputs.items():
        for wire, connected in zip(wires, pins.get(port, ()), strict=False):
            parent.drive(connected, (outside(wire),), COPY)


def _enumerate(body: Body) -> None:
    """If `body` is a small combinational function, make each of its outputs a single gate."""
    inputs = tuple(wire for wires in body.inputs.values() for wire in wires)
    if len(inputs) > MAX_GATE_INPUTS:
        return
    ones = (1 << (1 << len(inputs))) - 1
    tables = {ZERO: 0, ONE: ones} | {wire: column(i, len(inputs)) for i, wire in enumerate(inputs)}
    outputs = [wire for wires in body.outputs.values() for wire in wires]
    for output in outputs:
        for wire in sources_first(body, output, tables):
            if wire not in body.gates:
                return
            sources, table = body.gates[wire]
            if table == CHOOSE and len(sources) == 3:
                low, high, select = (tables[source] for source in sources)
                tables[wire] = low & ~select | high & select
            else:
                tables[wire] = compose(table, [tables[source] for source in sources], ones)
    gates = {}
    for wire in set(outputs).intersection(body.gates):
        # Drop the inputs that an output ignores, or feeding one output of a LUT into the other
        # would look like a loop.
        used = [inputs[position] for position in support(tables[wire], len(inputs))]
        gates[wire] = tuple(used), restate(tables[wire], inputs, tuple(used))
    body.gates = gates


def sources_first(
    body: Body, target: int, done: Container[int], cut: Container[int] = ()
) -> Iterator[int]:
    """The wires that `target` needs, sources first. The caller must add each one to `done`."""
    pending, open_wires = [target], set()
    while pending:
        wire = pending[-1]
        if wire in done:
            pending.pop()
        elif wire in open_wires or (sources := body.reads(wire)) is None or wire in cut:
            yield pending.pop()
        else:
            open_wires.add(wire)
            for source in sources:
                if source not in done:
                    if source in open_wires:
                        raise LutnetError(f"{body.describe(source)} is in a combinational loop.")
                    pending.append(source)
