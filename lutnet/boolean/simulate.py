"""The evaluator of Circuits: 1,024 copies side by side, stepped a clock at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import CHOOSE
from lutnet.boolean.check import check
from lutnet.boolean.circuit import MAX_GATE_INPUTS, ONE, ZERO, Circuit
from lutnet.boolean.memories import Memories, pack_memories, read_memory, write_memory
from lutnet.boolean.planes import Packer, Planes, unpack
from lutnet.boolean.vectors import (
    LANES,
    WORDS,
    Vector,
    aligned_rows,
    choose,
    load,
    look_up_words,
    parity,
    repeat,
    store,
)
from lutnet.jit import cached_jit, inlined, inner

PARITY, BY_WORD = 7, 8
"""Quicker kinds of gate: an XOR or XNOR, and one whose sources are all 0 or all 1 in each word."""
_ONES = ~np.uint64(0)
# Each entry of each three-input table as a whole word, for the kernel to broadcast.
_ENTRIES = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint64) * _ONES


class Machine(NamedTuple):
    """A circuit and its state as arrays, for compiled code that drives it a clock at a time."""

    values: Planes
    """A row for each net."""
    inputs: NDArray
    outputs: NDArray
    gates: NDArray
    """For each: its net, its kind and six sources. A plain gate's kind is its number of sources."""
    tables: NDArray
    registers: NDArray
    latched: Planes
    memories: Memories


def machine_of(circuit: Circuit) -> Machine:
    """The circuit at its start. It is not checked."""
    gates = [
        (net, len(sources), *sources, *[ZERO] * (MAX_GATE_INPUTS - len(sources)))
        for net, sources, _ in circuit.gates
    ]
    tables = np.array([gate.table for gate in circuit.gates], "<u8")
    changing = [register for register in circuit.registers if register.source != register.net]
    machine = Machine(
        values=aligned_rows(circuit.size),
        inputs=np.array([net for nets in circuit.inputs.values() for net in nets], np.intp),
        outputs=np.array([net for nets in circuit.outputs.values() for net in nets], np.intp),
        gates=np.array(gates, np.int32).reshape(-1, 2 + MAX_GATE_INPUTS),
        tables=tables.view(np.uint8).reshape(-1, 8),
        registers=np.array(changing, np.intp).reshape(-1, 3),
        latched=aligned_rows(len(changing)),
        memories=pack_memories(circuit.memories),
    )
    machine.values[[ONE, *(net for net, _, high in circuit.registers if high)]] = _ONES
    return machine


class Simulator:
    """`LANES` copies of a circuit, whose registers keep their state from one `run` to the next."""

    def __init__(self, circuit: Circuit) -> None:
        check(circuit)
        self.machine = machine_of(circuit)

    def run(self, inputs: Planes) -> Planes:
        """Take one block a clock, and give the outputs as they stand just before each clock edge.

        The planes of a block are the bits of all ports, in the circuit's order.
        """
        if inputs.shape[1:] != (bits := len(self.machine.inputs), WORDS):
            raise ValueError(f"{bits} input bits cannot take planes {inputs.shape}")
        outputs = np.empty((len(inputs), len(self.machine.outputs), WORDS), np.uint64)
        _run(self.machine, np.ascontiguousarray(inputs, np.uint64), outputs)
        return outputs


def simulate(circuit: Circuit, inputs: Mapping[str, NDArray]) -> dict[str, NDArray[np.uint8]]:
    """Each output port as [sample, bit], given each input port likewise.

    If the circuit has state, the samples are successive clocks.
    """
    for name, nets in circuit.inputs.items():
        if np.shape(inputs[name])[1:] != (len(nets),):
            raise ValueError(f"port {name} has {len(nets)} bits, not {np.shape(inputs[name])[1:]}")
    bits = np.hstack([inputs[name] for name in circuit.inputs]).astype(np.uint8)
    simulator = Simulator(circuit)
    if circuit.registers or any(memory.write for memory in circuit.memories):
        planes = simulator.run(np.repeat(bits.astype(np.uint64)[:, :, None], WORDS, axis=2))
        result = (planes[:, :, 0] & np.uint64(1)).astype(np.uint8)
    else:
        planes = simulator.run(Packer([(bit, 0) for bit in range(bits.shape[1])]).pack(bits)[0])
        result = np.empty((len(planes) * LANES, planes.shape[1]), np.uint8)
        for bit in range(planes.shape[1]):
            result[:, bit] = unpack(planes[:, bit : bit + 1])
    ends = np.cumsum([len(nets) for nets in circuit.outputs.values()])
    return dict(zip(circuit.outputs, np.hsplit(result[: len(bits)], ends), strict=False))


@inlined
def _of_two(table: int, first: int, a: Vector, b: Vector) -> Vector:
    low = choose(a, repeat(_ENTRIES[table, first]), repeat(_ENTRIES[table, first + 1]))
    high = choose(a, repeat(_ENTRIES[table, first + 2]), repeat(_ENTRIES[table, first + 3]))
    return choose(b, low, high)


@inlined
def _of_three(table: int, a: Vector, b: Vector, c: Vector) -> Vector:
    return choose(c, _of_two(table, 0, a, b), _of_two(table, 4, a, b))


@inlined
def _of_four(low: int, high: int, a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    return choose(d, _of_three(low, a, b, c), _of_three(high, a, b, c))


@cached_jit(nogil=True)
def _run(machine: Machine, inputs: Planes, outputs: Planes) -> None:
    values, input_nets, output_nets = machine.values, machine.inputs, machine.outputs
    for clock in range(len(inputs)):
        for bit in range(len(input_nets)):
            store(values, input_nets[bit], load(inputs, clock * len(input_nets) + bit))
        settle(machine)
        for bit in range(len(output_nets)):
            store(outputs, clock * len(output_nets) + bit, load(values, output_nets[bit]))
        tick(machine)


@inner
def settle(machine: Machine) -> None:
    """Bring every net in `machine.values` into line with the inputs, registers and memories."""
    done = 0
    for memory in range(len(machine.memories.shapes)):
        after = machine.memories.shapes[memory, 0]
        evaluate_gates(machine.gates[done:after], machine.tables[done:after], machine.values)
        read_memory(machine.memories, memory, machine.values)
        done = after
    evaluate_gates(machine.gates[done:], machine.tables[done:], machine.values)


@inner
def tick(machine: Machine) -> None:
    """A clock edge, after `settle`."""
    values, registers, latched = machine.values, machine.registers, machine.latched
    for memory in range(len(machine.memories.shapes)):
        write_memory(machine.memories, memory, values)
    for register in range(len(registers)):
        store(latched, register, load(values, registers[register, 1]))
    for register in range(len(registers)):
        store(values, registers[register, 0], load(latched, register))


@cached_jit(nogil=True)
def evaluate_gates(gates: NDArray, tables: NDArray, values: NDArray) -> None:
    """Update `values` through some rows of a Machine's `gates` and `tables`."""
    for g in range(len(gates)):
        kind = gates[g, 1]
        a, b = load(values, gates[g, 2]), load(values, gates[g, 3])
        if kind <= 2:
            store(values, gates[g, 0], _of_two(tables[g, 0], 0, a, b))
            continue
        c = load(values, gates[g, 4])
        if kind == 3:
            is_choice = tables[g, 0] == CHOOSE
            result = choose(c, a, b) if is_choice else _of_three(tables[g, 0], a, b, c)
            store(values, gates[g, 0], result)
            continue
        d, e = load(values, gates[g, 5]), load(values, gates[g, 6])
        if kind == PARITY:
            result = parity(
                (a, b, c, d, e, load(values, gates[g, 7]), repeat(_ENTRIES[tables[g, 0], 0]))
            )
        elif kind == BY_WORD:
            result = look_up_words(tables, g, (a, b, c, d, e, load(values, gates[g, 7])))
        else:
            result = _of_four(tables[g, 0], tables[g, 1], a, b, c, d)
            if kind > 4:
                result = choose(e, result, _of_four(tables[g, 2], tables[g, 3], a, b, c, d))
            if kind > 5:
                low = _of_four(tables[g, 4], tables[g, 5], a, b, c, d)
                high = _of_four(tables[g, 6], tables[g, 7], a, b, c, d)
                result = choose(load(values, gates[g, 7]), result, choose(e, low, high))
        store(values, gates[g, 0], result)
