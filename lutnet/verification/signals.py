"""Checking the core of a signal: each window after a reset, and long streams with gaps and resets.

A core also fails if `y_valid` is high in any clock but those in which a result is due.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.planes import Packer, Planes, unpack
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.vectors import LANES
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.hdl.ports import RESET
from lutnet.netlist.evaluate import evaluate_values
from lutnet.synthesis.load import Loader
from lutnet.verification.bench import Outcome
from lutnet.verification.parallel import check_layers
from lutnet.verification.result import Check, SimulatorName
from lutnet.verification.samples import Stimulus, compare, renumbered
from lutnet.verification.schedule import SampleSchedule, windows_ending
from lutnet.verification.taps import Tap, port_taps, probe_taps

_SAMPLES = 1 << 20
"""About this many samples go into the random windows, and as many into the long streams."""
_MOST_RESULTS = 32
"""The most results of one long stream whose values are compared."""
_BATCH_CLOCKS = 256


class SignalChecks:
    """The checks that `verify_design` runs on the core of a signal. A sample here is a window."""

    def __init__(
        self, design: Design, test: Words, simulator: SimulatorName, rng: np.random.Generator
    ) -> None:
        network = design.network
        assert network.framing
        self._design, self._framing, self._rng = design, network.framing, rng
        random = int(np.clip(_SAMPLES // network.framing.window, 64, 4 * LANES))
        self.stimulus = Stimulus(network, test, random, rng)
        self._probes = probe_taps(network, design.emitted.probes)
        self.watched = [probe.net for probe in self._probes]
        self.unseen_layers: set[str] = set()
        self._expected: dict[int, NDArray[np.int64]] = {}

    def as_written(self, subject: str, loaded: Loader) -> Iterator[Check]:
        seen = [probe for probe in self._probes if len(loaded.find(probe.net) or ()) == 1]
        self.unseen_layers = {str(probe.layer) for probe in set(self._probes).difference(seen)}
        # Faults before the moving sums show in the sums, so probe only from there on. Those values
        # come a clock later.
        summed = (probe for probe in seen if probe.value in self._design.network.summed)
        yield from self.at_ports(subject, loaded, [p._replace(cycle=p.cycle + 1) for p in summed])
        if not self.stimulus.wrong:
            yield from check_layers(self._design, loaded, seen, self._rng)

    def at_ports(self, subject: str, loaded: Loader, probes: Sequence[Tap] = ()) -> Iterator[Check]:
        ports, words = self._design.ports, self.stimulus.words
        taps = [*probes, *port_taps(ports.outputs, ports.latency)]
        bench = SignalBench(self._design, loaded, port_taps(ports.inputs, 0), taps)
        outcome, count, fault = bench.stream(words, self._rng)
        yield self.stimulus.report(f"{subject}, with gaps and resets", outcome, count, fault)

        if missing := sorted({tap.value for tap in taps}.difference(self._expected)):
            values = evaluate_values(self._design.network, words, missing)
            self._expected |= zip(missing, values.T, strict=True)
        schedule = SampleSchedule.of_windows(self._framing, ports.latency, -(-len(words) // LANES))
        recordings, _ = schedule.recordings(words, len(ports.inputs), LANES)
        got, fault = bench.run(schedule, recordings, schedule.due)
        expected = np.array([self._expected[tap.value] for tap in taps]).T
        outcome = compare(got.reshape(-1, len(taps))[: len(words)], _coded(expected, taps), taps)
        yield self.stimulus.report(f"{subject}, each window after a reset", outcome, 0, fault)

    def samples_for(self, simulator: SimulatorName) -> NDArray[np.intp]:
        return self._rng.permutation(len(self.stimulus.words))[:64]


class SignalBench:
    """`LANES` copies of a core or its wrapper, with its input `words` and the `taps` to read."""

    def __init__(
        self, design: Design, loaded: Loader, words: Sequence[Tap], taps: Sequence[Tap]
    ) -> None:
        def wires(tap: Tap) -> Sequence[int]:
            return (loaded.find(tap.net) or ())[tap.first : tap.first + tap.width]

        self._design, self._taps = design, taps
        shown = [*(loaded.find("y_valid") or ()), *(wire for tap in taps for wire in wires(tap))]
        circuit, pins = loaded.circuit(shown)
        bits = {wire: (tap.value, n) for tap in words for n, wire in enumerate(wires(tap))}
        self._packer = Packer([bits.get(pin, (0, 0)) for pin in pins])
        ports = (name for name in ("x_valid", RESET, "ce") if name in loaded.ports)
        named = {wire: name for name in ports for wire in loaded.find(name) or ()}
        self._controls = {place: named[pin] for place, pin in enumerate(pins) if pin in named}
        self._simulator, self._stalls = Simulator(circuit), "ce" in loaded.ports

    def stream(self, windows: Words, rng: np.random.Generator) -> tuple[Outcome, int, str | None]:
        """Run `windows` as long streams. Returns the outcome, a result count and any fault."""
        network, taps = self._design.network, self._taps
        assert network.framing
        window = network.framing.window
        schedule = SampleSchedule.of_stream(network.framing, self._design.ports.latency, rng)
        count = len(schedule.due)
        spread = np.linspace(0, 1, _MOST_RESULTS) ** 3 * (count - 1)
        chosen = np.unique(spread.round().astype(np.intp))
        lanes = int(np.clip(_SAMPLES // (len(chosen) * window), 8, LANES))
        order = rng.permutation(len(windows))
        recordings, rows = schedule.recordings(windows[order], len(network.inputs), lanes)
        got, fault = self.run(schedule, recordings, schedule.due[chosen])
        whole = windows_ending(recordings, schedule.ends[chosen], window)
        expected = _coded(evaluate_values(network, whole, [tap.value for tap in taps]), taps)
        outcome = compare(got[:, :lanes].reshape(expected.shape), expected, taps)
        return renumbered(outcome, order[rows[chosen].ravel()]), len(whole), fault

    def run(
        self, schedule: SampleSchedule, recordings: Words, due: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], str | None]:
        """The taps for the results that are `due`, as [result, lane, tap], and any fault."""
        taps, latency = self._taps, self._design.ports.latency
        clocks = np.unique([due - latency + cycle for cycle in {tap.cycle for tap in taps}])
        strobes, kept = self._simulate(schedule, recordings, clocks)
        got, first = np.empty((len(due), LANES, len(taps)), np.int64), 1
        for index, tap in enumerate(taps):
            rows = np.searchsorted(clocks, due - latency + tap.cycle)
            planes = kept[rows, first : (first := first + tap.width)]
            got[:, :, index] = unpack(planes, signed=tap.signed).reshape(-1, LANES)
        strobes[schedule.due] = ~strobes[schedule.due]
        for clock in np.flatnonzero(strobes.any(axis=1))[:1]:
            level = "low" if clock in schedule.due else "high"
            return got, f"y_valid is wrongly {level} in clock {clock:,}"
        return got, None

    def _simulate(
        self, schedule: SampleSchedule, recordings: Words, wanted: NDArray[np.intp]
    ) -> tuple[Planes, Planes]:
        """`y_valid` in every clock, and all the outputs in the `wanted` ones."""
        rng, count = np.random.default_rng(0), len(schedule.valid)
        clocks = np.arange(count).repeat(1 + self._stalls * (rng.random(count) < 0.3))
        is_real, noise = np.diff(clocks, append=count) > 0, rng.random(len(clocks)) < 0.5
        reset = schedule.reset[clocks] & is_real
        valid = np.where(is_real, schedule.valid[clocks], noise)
        levels = {"x_valid": valid, RESET: reset, "ce": is_real & ~(reset & noise)}
        positions = schedule.positions[np.where(is_real, clocks, clocks // 2)]
        samples, lanes = recordings.swapaxes(0, 1), np.arange(LANES) % len(recordings)
        is_wanted, strobes, kept = is_real & np.isin(clocks, wanted), [], []
        for start in range(0, len(clocks), _BATCH_CLOCKS):
            batch = slice(start, start + _BATCH_CLOCKS)
            rows = samples[positions[batch]].take(lanes, axis=1)
            planes = self._packer.pack(rows.reshape(-1, rows.shape[2]))[0]
            for place, name in self._controls.items():
                planes[:, place] = ~np.uint64(0) * levels[name][batch, None]
            outputs = self._simulator.run(planes)
            strobes.append(outputs[is_real[batch], 0])
            kept.append(outputs[is_wanted[batch]])
        return np.concatenate(strobes), np.concatenate(kept)


def _coded(values: NDArray[np.int64], taps: Sequence[Tap]) -> NDArray[np.int64]:
    """What each tap should carry, given its value. Both are [sample, tap]."""
    fields = [(t.offset, t.position, t.inverted, t.signed << t.width - 1, t.width) for t in taps]
    offset, position, inverted, sign, width = np.array(fields, np.int64).T
    return ((values - offset >> position ^ -inverted) + sign) % (1 << width) - sign
