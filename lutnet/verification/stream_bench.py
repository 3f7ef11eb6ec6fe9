"""Driving a loaded streaming core: 1,024 copies, in groups that each stall in their own way."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.long_runs import long_run_machine
from lutnet.boolean.planes import Planes
from lutnet.boolean.simulate import Machine, settle, tick
from lutnet.boolean.vectors import WORDS
from lutnet.hdl.ports import RESET
from lutnet.jit import cached_jit, inner
from lutnet.synthesis.load import Loader

_NONE, _ALL = np.uint64(0), ~np.uint64(0)
_RESET_CYCLES = 1
FAULTS = (
    None,
    "a handshake depends on the data",
    "a result was withdrawn or changed before it was taken",
    "it stopped giving results",
    "it gave a result for which there was no frame",
    "it is ready or valid during reset",
)
_DIVERGED, _UNSTEADY, _STUCK, _SPURIOUS, _AWAKE = range(1, len(FAULTS))


class Pattern(NamedTuple):
    """How a source and a sink behave. Runs and pauses are mean lengths, in clocks."""

    valid_run: float = 1
    valid_pause: float = 0
    ready_run: float = 1
    ready_pause: float = 0
    reset_at: float = 0
    """The clock at which to reset. Before it, the core gets other frames, which it must drop."""


class Watch(NamedTuple):
    """A stream, by its wires, and how many of its beats to keep."""

    valid: int
    ready: int
    payload: Sequence[int]
    beats: int


class Run(NamedTuple):
    kept: list[Planes]
    """For each Watch, as [beat, bit, word]. Beats that never came are zeros."""
    cycles: NDArray[np.int64]
    """When the first group took each result, counted from the end of its reset."""
    fault: str | None


def run_stream(
    loaded: Loader,
    watches: Sequence[Watch],
    beats: Planes,
    patterns: Sequence[Pattern],
    patience: int,
    seed: int,
) -> Run:
    """Send `beats` and take the results, which are the first of `watches`.

    Each of `patterns` drives one group of copies, and the words of a plane are dealt to the groups
    in turn. A core is stuck if it makes a valid source and a ready sink wait `patience` clocks.
    """
    driven = [
        wire for port in (RESET, "x_valid", "y_ready", "x") for wire in loaded.find(port) or ()
    ]
    seen = [*(loaded.find("x_ready") or ())]
    streams, size = [], 0
    for watch in watches:
        streams.append((len(seen), len(watch.payload), watch.beats, size))
        seen += [watch.valid, watch.ready, *watch.payload]
        size += watch.beats * len(watch.payload)
    circuit, wires = loaded.circuit(seen)
    # An input that nothing reads goes to a spare net.
    nets = dict(zip(wires, circuit.inputs["inputs"], strict=True))
    spares = count(circuit.size)
    inputs = tuple(nets.get(wire) or next(spares) for wire in driven)
    circuit = replace(circuit, size=next(spares), inputs={"inputs": inputs})
    machine = long_run_machine(circuit, data=inputs[3:])
    kept, cycles = np.zeros((size, WORDS), np.uint64), np.zeros(watches[0].beats, np.int64)
    table = np.array(patterns, np.float64)
    fault = _drive(machine, beats, table, np.array(streams), kept, cycles, patience, seed)
    planes = [kept[at : at + n * bits].reshape(n, bits, WORDS) for _, bits, n, at in streams]
    return Run(planes, cycles, FAULTS[fault])


@cached_jit(nogil=True)
def _drive(
    machine: Machine,
    beats: Planes,
    patterns: NDArray,
    streams: NDArray,
    kept: Planes,
    cycles: NDArray,
    patience: int,
    seed: int,
) -> int:
    np.random.seed(seed)
    values, inputs, outputs = machine.values, machine.inputs, machine.outputs
    groups, results, result_bits = len(patterns), streams[0, 2], streams[0, 1]
    sent, idle = np.zeros((2, groups), np.int64)
    taken = np.zeros((groups, len(streams)), np.int64)
    sends, takes = np.ones((2, groups), np.bool_)
    offered, waiting = np.zeros((2, groups), np.bool_)
    shown = np.zeros((result_bits, WORDS), np.uint64)
    cycle, last_reset = 0, patterns[:, 4].max()
    while taken[:, 0].min() < results or cycle <= last_reset:
        for g in range(groups):
            valid_run, valid_pause, ready_run, ready_pause, reset_at = patterns[g]
            since = cycle - int(reset_at)
            if since == 0:
                sent[g], taken[g], idle[g], waiting[g] = 0, 0, 0, False
            resets = 0 <= since < _RESET_CYCLES
            sends[g] = _goes_on(sends[g], valid_run, valid_pause)
            takes[g] = _goes_on(takes[g], ready_run, ready_pause)
            offered[g] = (offered[g] or sends[g] or resets) and sent[g] < len(beats)
            # When no real beat is offered, the data is inverted, so that wrongly taking it shows.
            flip = _NONE if offered[g] and since >= 0 else _ALL
            for word in range(g, WORDS, groups):
                values[inputs[0], word] = _ALL if resets else _NONE
                values[inputs[1], word] = _ALL if offered[g] else _NONE
                values[inputs[2], word] = _ALL if takes[g] else _NONE
                for bit in range(beats.shape[1]):
                    values[inputs[3 + bit], word] = beats[sent[g] % len(beats), bit, word] ^ flip
        settle(machine)
        for g in range(groups):
            since = cycle - int(patterns[g, 4])
            ready, valid = values[outputs[0], g] != 0, values[outputs[1], g] != 0
            for word in range(g, WORDS, groups):
                if values[outputs[0], word] != (_ALL if ready else _NONE):
                    return _DIVERGED
                if values[outputs[1], word] != (_ALL if valid else _NONE):
                    return _DIVERGED
                for bit in range(result_bits if valid else 0):
                    if waiting[g] and shown[bit, word] != values[outputs[3 + bit], word]:
                        return _UNSTEADY
                    shown[bit, word] = values[outputs[3 + bit], word]
            if 0 <= since < _RESET_CYCLES:
                if ready or valid:
                    return _AWAKE
                continue
            if waiting[g] and not valid:
                return _UNSTEADY
            if valid and sent[g] * results <= taken[g, 0] * len(beats):
                return _SPURIOUS
            waiting[g] = valid and not takes[g]
            willing = takes[g] and (offered[g] or sent[g] == len(beats)) and taken[g, 0] < results
            idle[g] = 0 if (offered[g] and ready) or (valid and takes[g]) else idle[g] + willing
            if idle[g] > patience:
                return _STUCK
            if offered[g] and ready:
                sent[g], offered[g] = sent[g] + 1, False
            if valid and takes[g] and g == 0:
                cycles[taken[g, 0]] = since - _RESET_CYCLES
            for s in range(len(streams)):
                first, bits, most, start = streams[s]
                if taken[g, s] < most and values[outputs[first], g] & values[outputs[first + 1], g]:
                    for word in range(g, WORDS, groups):
                        for bit in range(bits):
                            row = start + taken[g, s] * bits + bit
                            kept[row, word] = values[outputs[first + 2 + bit], word]
                    taken[g, s] += 1
        tick(machine)
        cycle += 1
    return 0


@inner
def _goes_on(running: bool, run: float, pause: float) -> bool:
    if not pause:
        return True
    return np.random.random() * run >= 1 if running else np.random.random() * pause < 1
