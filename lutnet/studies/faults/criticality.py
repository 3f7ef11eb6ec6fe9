"""The predictions that each single upset of a table bit changes, for all of them at once.

An upset at address `a` matters only on the samples that address `a`, and there it inverts the LUT's
output. So one simulation of what lies downstream of an inverted output serves all the LUT's bits.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import XOR
from lutnet.boolean.circuit import MAX_GATE_INPUTS, Circuit, Gate
from lutnet.boolean.planes import Packer, Planes, unpack
from lutnet.boolean.simulate import Machine, Simulator, evaluate_gates, settle
from lutnet.boolean.table import TruthTable
from lutnet.boolean.vectors import LANES, WORDS, load, store
from lutnet.jit import cached_jit
from lutnet.progress import progress
from lutnet.studies.faults.fabric import Fabric, Site

_ONES, _NONE, _ONE = ~np.uint64(0), np.uint64(0), np.uint64(1)
_MOST_READS = 2
_TABLE_BITS = 1 << MAX_GATE_INPUTS
_STILL_EQUAL = TruthTable.of(3, lambda so_far, first, second: so_far and first == second).bits


def changed_predictions(fabric: Fabric, planes: Planes, samples: int) -> NDArray[np.int64]:
    """[site, bit]: on how many of the first `samples` lanes an output changes if that bit flips."""
    circuit = fabric.circuit
    if circuit.registers:
        return _changed_in_sequence(fabric, planes, samples)
    readers: list[list[int]] = [[] for _ in range(circuit.size)]
    for index, gate in enumerate(circuit.gates):
        for source in set(gate.sources):
            readers[source].append(index)
    bounds = np.cumsum([0, *map(len, readers)])
    fanout = np.array([index for indices in readers for index in indices], np.int32)

    drivers = {gate.net: index for index, gate in enumerate(circuit.gates)}
    reads = np.full((len(fabric.sites), _MOST_READS, 2), -1, np.intp)
    for row, site in zip(reads, fabric.sites, strict=True):
        row[: len(site.reads)] = [(drivers[read.net], read.first) for read in site.reads]
    machine = Simulator(circuit).machine
    watched = np.isin(np.arange(circuit.size), machine.outputs)

    changed = np.zeros((len(fabric.sites), _TABLE_BITS), np.int64)
    with progress("Simulating upsets", samples) as update:
        for block, (start, end) in enumerate(pairwise([*range(0, samples, LANES), samples])):
            machine.values[machine.inputs] = planes[block]
            real = (np.arange(LANES) < end - start).reshape(64, WORDS).T
            lanes = np.ascontiguousarray(np.packbits(real, 1, "little")).view("<u8").ravel()
            _upset_all(machine, bounds, fanout, reads, watched, lanes, changed)
            update(end)
    return changed


def _changed_in_sequence(fabric: Fabric, planes: Planes, samples: int) -> NDArray[np.int64]:
    """The same counts for a design with delay registers, where an error reaches later samples.

    The samples must then run in order, so each lane simulates one upset instead of one sample.
    """
    changed, together = np.zeros((len(fabric.sites), _TABLE_BITS), np.int64), LANES // _TABLE_BITS
    clean = [
        block[:, :, :1].copy() for block in fabric.in_sequence(fabric.circuit, planes, samples)
    ]
    with progress("Simulating upsets", len(changed)) as update:
        for start in range(0, len(changed), together):
            circuit, held = _with_upsets(fabric.circuit, fabric.sites[start : start + together])
            counts = changed[start : start + together].reshape(-1)
            for right, got in zip(
                clean, fabric.in_sequence(circuit, planes, samples, held), strict=True
            ):
                differs = np.bitwise_or.reduce(got ^ right, axis=1, keepdims=True)
                counts += unpack(differs).reshape(-1, LANES).sum(axis=0)[: len(counts)]
            update(min(start + together, len(changed)))
    return changed


def _with_upsets(circuit: Circuit, sites: Sequence[Site]) -> tuple[Circuit, Planes]:
    """A circuit with more inputs, and the planes on them that flip one table bit in each lane."""
    site_of, bit_of = np.divmod(np.arange(LANES), _TABLE_BITS)
    reads = {read.net: (index, read) for index, site in enumerate(sites) for read in site.reads}
    fresh, gates, inputs = count(circuit.size), [], {}
    for gate in circuit.gates:
        if gate.net not in reads:
            gates.append(gate)
            continue
        index, (_, pins, first) = reads[gate.net]
        address, hit = bit_of - first, next(fresh)
        inputs[hit] = (site_of == index) & (address >> len(pins) == 0)
        for place, pin in enumerate(pins):
            inputs[wanted := next(fresh)] = address >> place & 1
            gates.append(Gate(next(fresh), (hit, pin, wanted), _STILL_EQUAL))
            hit = gates[-1].net
        gates += [gate._replace(net=(right := next(fresh))), Gate(gate.net, (right, hit), XOR)]
    bits = np.array(list(inputs.values()), np.uint8).T
    held, _ = Packer([(column, 0) for column in range(len(inputs))]).pack(bits)
    ports = {**circuit.inputs, "upsets": tuple(inputs)}
    return replace(circuit, size=next(fresh), inputs=ports, gates=tuple(gates)), held


@cached_jit(nogil=True)
def _same_bit(gates: NDArray, reads: NDArray, values: NDArray, word: int) -> np.uint64:
    """The lanes in which both outputs of a LUT read one bit. The second has fewer pins."""
    if reads[1, 0] < 0 or reads[0, 1] != reads[1, 1]:
        return _NONE
    wide, same = gates[reads[0, 0]], _ONES
    for pin in range(gates[reads[1, 0], 1], wide[1]):
        same &= ~values[wide[2 + pin], word]
    return same


@cached_jit(nogil=True)
def _upset_all(
    machine: Machine,
    bounds: NDArray,
    fanout: NDArray,
    reads: NDArray,
    watched: NDArray,
    lanes: NDArray,
    changed: NDArray,
) -> None:
    gates, tables, values = machine.gates, machine.tables, machine.values
    settle(machine)
    clean = values.copy()
    pending = np.zeros(len(gates), np.bool_)
    touched = np.empty(len(gates), np.intp)
    inverted = np.zeros((_MOST_READS, WORDS), np.uint64)
    wrong = np.empty(WORDS, np.uint64)

    for site in range(len(reads)):
        own = reads[site, :, 0]
        for read in range(1 + (own[1] >= 0)):
            # In lanes where both outputs read the same table bit, invert both in the first pass.
            for word in range(WORDS):
                same = _same_bit(gates, reads[site], clean, word)
                inverted[0, word] = _NONE if read else lanes[word]
                inverted[1, word] = lanes[word] & (~same if read else same)
            index, waiting, count = len(gates), 0, 0
            for gate in own:
                if gate >= 0:
                    pending[gate], index, waiting = True, min(index, gate), waiting + 1
            wrong[:] = _NONE
            while waiting:
                while not pending[index]:
                    index += 1
                pending[index], waiting, net = False, waiting - 1, gates[index, 0]
                evaluate_gates(gates[index : index + 1], tables[index : index + 1], values)
                for output in range(_MOST_READS):
                    if own[output] == index:
                        for word in range(WORDS):
                            values[net, word] ^= inverted[output, word]
                differs = _NONE
                for word in range(WORDS):
                    differs |= values[net, word] ^ clean[net, word]
                if not differs:
                    continue
                touched[count], count = net, count + 1
                if watched[net]:
                    for word in range(WORDS):
                        wrong[word] |= values[net, word] ^ clean[net, word]
                for reader in fanout[bounds[net] : bounds[net + 1]]:
                    waiting += not pending[reader]
                    pending[reader] = True
            for net in touched[:count]:
                store(values, net, load(clean, net))
            _tally(gates[own[read]], clean, wrong, changed[site, reads[site, read, 1] :])


@cached_jit(nogil=True)
def _tally(gate: NDArray, values: NDArray, wrong: NDArray, changed: NDArray) -> None:
    """Count each lane with a wrong output against the table address that the gate reads there."""
    for word in range(WORDS):
        left = wrong[word]
        while left:
            lane = left & ~(left - _ONE)
            left ^= lane
            address = 0
            for pin in range(gate[1]):
                address |= (values[gate[2 + pin], word] & lane != 0) << pin
            changed[address] += 1
