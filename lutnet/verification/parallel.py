"""Checking a fully parallel core: at its ports, at each layer's outputs, and layer by layer."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.circuit import Nets
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import BIT, Delay, MovingSum
from lutnet.synthesis.load import Loader
from lutnet.verification.bench import Bench
from lutnet.verification.result import Check, SimulatorName
from lutnet.verification.samples import Stimulus, mismatch
from lutnet.verification.stimulus import DirectedStimulus
from lutnet.verification.taps import Tap, port_taps, probe_taps

_RANDOM_SAMPLES = {"yosys": 1 << 15, "verilator": 1 << 13, "icarus": 256, "amaranth": 256}
# A layer gets from 1 to 16 draws, fewer if it has many sources. Half of a draw is uniform, so even
# one misses a given entry of a six-input table with odds below 1e-27.
_DRAW, _MOST_DRAWS, _SOURCES_FOR_ONE_DRAW = 1 << 13, 16, 1 << 14


class ParallelChecks:
    """The checks that `verify_design` runs on a fully parallel core."""

    def __init__(
        self, design: Design, test: Words, simulator: SimulatorName, rng: np.random.Generator
    ) -> None:
        self._design, self._rng = design, rng
        self._probes = probe_taps(design.network, design.emitted.probes)
        self.stimulus = Stimulus(design.network, test, _RANDOM_SAMPLES[simulator], rng)
        self.watched = [probe.net for probe in self._probes]
        self.unseen_layers: set[str] = set()

    def as_written(self, subject: str, loaded: Loader) -> Iterator[Check]:
        seen = [probe for probe in self._probes if len(loaded.find(probe.net) or ()) == 1]
        self.unseen_layers = {str(probe.layer) for probe in set(self._probes).difference(seen)}
        yield from self.at_ports(subject, loaded, seen)
        yield from check_layers(self._design, loaded, seen, self._rng)

    def at_ports(self, subject: str, loaded: Loader, probes: Sequence[Tap] = ()) -> Iterator[Check]:
        bench = whole_bench(self._design, loaded, probes)
        yield self.stimulus.report(subject, bench.run(self.stimulus.words))

    def samples_for(self, simulator: SimulatorName) -> NDArray[np.intp]:
        return np.arange(len(self.stimulus.words))


def whole_bench(design: Design, loaded: Loader, probes: Sequence[Tap] = ()) -> Bench:
    """A bench that takes input words, and checks `probes` and then the output ports."""
    ports = design.ports
    outputs = [*probes, *port_taps(ports.outputs, ports.latency)]
    return Bench(design.network, loaded, port_taps(ports.inputs, 0), outputs)


def check_layers(
    design: Design, loaded: Loader, probes: Sequence[Tap], rng: np.random.Generator
) -> Iterator[Check]:
    """Force the bits that each layer reads, to reach entries that earlier layers rarely address."""
    network, words = design.network, port_taps(design.ports.inputs, 0)
    wires = {probe: loaded.find(probe.net) for probe in probes}
    # These wires are not forced. Forcing one bit of a number could put it out of its range.
    spared = {wires[p] for p in probes if network.ranges[p.value] != BIT or p.offset or p.position}
    # Forcing a wire that feeds its own layer would change nodes that do not read it in the model.
    spared |= {loaded.find(probe.wire) for probe in design.emitted.probes if probe.feeds_layer}
    # Forcing a delay would also change longer delays of that bit, which share its flip-flops.
    delays = {layer.name for layer in network.layers if layer.kind == "delays"}
    spared |= {wires[probe] for probe in probes if probe.layer in delays}
    forced: list[Tap] = []
    checked: set[Nets | None] = set()
    for layer, group in groupby(probes, lambda probe: probe.layer):
        own = list(group)
        # A layer of slices or of plain wiring only passes on wires that are checked already.
        fresh = [probe for probe in own if wires[probe] not in checked]
        checked.update(wires[probe] for probe in own)
        if bench := _layer_bench(network, loaded, words, fresh, forced):
            yield _check_layer(f"layer {layer!r} on its own", network, bench, rng)
        forced += [probe for probe in own if wires[probe] not in spared]


def _layer_bench(
    network: Network, loaded: Loader, words: Sequence[Tap], own: Sequence[Tap], forced: list[Tap]
) -> Bench | None:
    """A bench for one layer. A node is not forced if edited Verilog recomputes it elsewhere."""
    while True:
        cut = {loaded.find(probe.net) for probe in forced}
        timed = _timed_values(network, {probe.value for probe in forced})
        outputs = [p for p in own if loaded.find(p.net) not in cut and p.value not in timed]
        if not outputs:
            return None
        bench = Bench(network, loaded, words, outputs, forced)
        suspects: set[int] = set()
        for number, _, node in network.numbered():
            if any(source in bench.strays or source in suspects for source in node.sources):
                suspects.add(number)
        freed = {loaded.find(probe.net) for probe in forced if probe.value in suspects}
        if not freed:
            return bench
        forced = [probe for probe in forced if loaded.find(probe.net) not in freed]


def _timed_values(network: Network, forced: set[int]) -> set[int]:
    """The values of a signal's core that depend on its timer, even with these values `forced`."""
    timed: set[int] = set()
    for number, _, node in network.numbered() if network.framing else ():
        if isinstance(node, Delay | MovingSum) or timed.intersection(node.sources) - forced:
            timed.add(number)
    return timed


def _check_layer(subject: str, network: Network, bench: Bench, rng: np.random.Generator) -> Check:
    directed = DirectedStimulus(bench.sources, network.ranges, bench.nodes)
    draws = min(_MOST_DRAWS, 1 + _SOURCES_FOR_ONE_DRAW // (1 + len(bench.sources)))
    mismatches, first = 0, None
    for draw in range(draws):
        wrong, difference = bench.run(directed.draw(_DRAW, rng))
        mismatches += len(wrong)
        if difference and not first:
            first = mismatch(difference, "layer", draw * _DRAW + difference.sample, ())
    return Check(subject=subject, samples=draws * _DRAW, mismatches=mismatches, first=first)
