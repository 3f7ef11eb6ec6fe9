"""Streaming samples through hardware, one a clock, beside the Network's plain circuit."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import NOT
from lutnet.boolean.circuit import CircuitBuilder, Nets, reachable
from lutnet.boolean.planes import Packer, Planes, unpack
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.vectors import LANES, WORDS
from lutnet.data.words import Words
from lutnet.netlist.evaluate import interleaved
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Delay, Node
from lutnet.netlist.plain import add_constant, build_in
from lutnet.synthesis.load import Loader
from lutnet.verification.taps import Tap

_BATCH_PLANES = 1 << 14


class Difference(NamedTuple):
    """The first wrong value of the first wrong sample."""

    sample: int
    tap: Tap
    expected: int
    got: int | None
    """The hardware's value, or None if a bit was x or z."""


class Outcome(NamedTuple):
    wrong: NDArray[np.intp]
    """The samples on which any output differs."""
    first: Difference | None


class Bench:
    """Checks the `outputs` of a design, each at its own cycle.

    `words` are the taps of the input port. Each tap in `forced` carries a bit, and is cut from its
    driver and driven by the stimulus, in the design and in the Network alike.
    """

    def __init__(
        self,
        network: Network,
        design: Loader,
        words: Sequence[Tap],
        outputs: Sequence[Tap],
        forced: Sequence[Tap] = (),
    ) -> None:
        def wires(tap: Tap) -> Nets:
            return (design.find(tap.net) or ())[tap.first : tap.first + tap.width]

        port = design.find(words[0].net) or ()
        drivers = {port[tap.first + i]: (tap, i) for tap in words for i in range(tap.width)}
        cuts = {tap.value: (tap, wires(tap)[0]) for tap in forced}
        drivers |= {wires(tap)[0]: (tap, 0) for tap in reversed(forced)}
        hardware, pins = design.circuit([w for tap in outputs for w in wires(tap)], drivers)
        nodes, leaves = _cone(network, [tap.value for tap in outputs], cuts)
        # Of the values that share a forced wire, only the first is drawn at random. The others are
        # derived from it.
        drawn = {drivers[cuts[leaf][1]][0].value if leaf in cuts else leaf for leaf in leaves}
        self.strays = {drivers[wire][0].value for wire in pins} - drawn
        """The sources that the hardware reads and the Network does not."""
        drawn |= self.strays
        self.sources = sorted(drawn) if forced else [tap.value for tap in words]
        """The value that each column of the stimulus gives."""
        self.nodes = list(nodes.values())
        """The nodes that lie between the sources and the outputs."""

        builder = CircuitBuilder()
        values = {n: builder.input(str(n), network.ranges[n].width) for n in self.sources}
        for value in leaves.difference(self.sources):
            tap, wire = cuts[value]
            leader = drivers[wire][0]
            values[value] = _inverted(
                builder, values[leader.value], tap.inverted != leader.inverted
            )
        for value, node in nodes.items():
            values[value] = build_in(builder, network, node, [values[s] for s in node.sources])

        def coded(tap: Tap) -> Nets:
            value_range, width = network.ranges[tap.value], tap.position + tap.width
            bits = add_constant(builder, values[tap.value], value_range, -tap.offset, width)
            return _inverted(builder, bits[tap.position :], tap.inverted)

        driven = [coded(tap)[index] for tap, index in map(drivers.__getitem__, pins)]
        expected = [net for tap in outputs for net in coded(tap)]
        self._outputs = outputs
        self._packer = Packer(
            [(column, i) for column, n in enumerate(self.sources) for i in range(len(values[n]))]
        )
        self._hardware = Simulator(hardware)
        self._reference = Simulator(builder.finish({"driven": driven, "expected": expected}))
        self._pins = len(pins)
        self._history = network.history * any(isinstance(node, Delay) for node in self.nodes)
        self._at_rest = not forced
        """Whether the delays start at rest, and do not hold an earlier run's data."""
        self._input_cycles = _by_cycle([drivers[wire][0].cycle for wire in pins])
        self._output_cycles = _by_cycle([tap.cycle for tap in outputs for _ in range(tap.width)])
        self._latency = max([*self._input_cycles, *self._output_cycles], default=0)
        self._batch = LANES * max(8, _BATCH_PLANES // max(1, len(pins) + len(expected)))

    def run(self, rows: Words) -> Outcome:
        """`rows` is [sample, source]. With delays, they are a sequence."""
        samples, size, skipped = np.arange(len(rows)), self._batch, 0
        if self._history:
            last, (rows, samples) = len(rows) - 1, interleaved(rows, self._history, LANES)
            samples, size = samples.clip(0, last), len(rows)
            skipped, self._at_rest = 0 if self._at_rest else self._history, False
        wrong, first = [np.empty(0, np.intp)], None
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            planes = self._reference.run(self._packer.pack(batch)[0])
            expected, got = planes[:, self._pins :], self._stream(planes[:, : self._pins])
            differs = np.bitwise_or.reduce(expected ^ got, axis=1, keepdims=True)
            differs[:skipped] = 0
            if differs.any() and len(found := np.flatnonzero(unpack(differs)[: len(batch)])):
                wrong.append(samples[start + found])
                first = first or self._difference(expected, got, int(found[0]), int(wrong[-1][0]))
        return Outcome(np.unique(np.concatenate(wrong)), first)

    def _stream(self, pins: Planes) -> Planes:
        if not self._latency:
            return self._hardware.run(pins)
        # Noise before and after the samples exposes a path with a register too few or too many.
        shape = (len(pins) + self._latency, self._pins, WORDS)
        stream = np.random.PCG64(0).random_raw(shape)
        for cycle, bits in self._input_cycles.items():
            stream[cycle : cycle + len(pins), bits] = pins[:, bits]
        outputs = self._hardware.run(stream)
        for cycle, bits in self._output_cycles.items():
            outputs[: len(pins), bits] = outputs[cycle : cycle + len(pins), bits]
        return outputs[: len(pins)]

    def _difference(self, expected: Planes, got: Planes, row: int, sample: int) -> Difference:
        block, lane = divmod(row, LANES)
        first = 0
        for tap in self._outputs:
            right, found = (
                tap.decode(int(unpack(planes[block : block + 1, first : first + tap.width])[lane]))
                for planes in (expected, got)
            )
            if right != found:
                return Difference(sample, tap, right, found)
            first += tap.width
        raise AssertionError("the sample has no wrong output")


def _by_cycle(cycles: Sequence[int]) -> Mapping[int, NDArray[np.intp]]:
    return {cycle: np.flatnonzero(np.array(cycles) == cycle) for cycle in set(cycles)}


def _inverted(builder: CircuitBuilder, bits: Nets, invert: bool) -> Nets:
    return tuple(builder.gate((bit,), NOT) for bit in bits) if invert else bits


def _cone(
    network: Network, wanted: Sequence[int], cuts: Container[int]
) -> tuple[dict[int, Node], set[int]]:
    """The nodes that `wanted` values need, in order, and the words and `cuts` that those read."""
    nodes = {number: node for number, _, node in network.numbered() if number not in cuts}
    needed = reachable(wanted, {number: node.sources for number, node in nodes.items()})
    return {n: node for n, node in nodes.items() if n in needed}, needed.difference(nodes)
