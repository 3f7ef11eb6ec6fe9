"""Checking a streaming core against its Network: at full rate, with stalls, and across a reset.

A core also fails if it stops, gives a result too many, withdraws or changes a result that is
waiting, is ready or valid during reset, or has a handshake that depends on the data.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.planes import Packer, Planes, unpack
from lutnet.boolean.vectors import LANES, WORDS
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.netlist.evaluate import MapEvaluator, evaluate_values
from lutnet.netlist.stages import offset_of, widths_of
from lutnet.netlist.streams.dense import with_dense_layers
from lutnet.netlist.streams.timing import FRAMES
from lutnet.synthesis.load import Loader
from lutnet.verification.bench import Difference, Outcome
from lutnet.verification.result import Check, SimulatorName
from lutnet.verification.samples import Stimulus, compare, renumbered
from lutnet.verification.stream_bench import Pattern, Watch, run_stream
from lutnet.verification.taps import Tap, port_taps
from lutnet.verification.testbench import frame_bits

_CORNERS = 256
_DEEP = 2 * LANES
"""The "deep" samples, all corners or random, are checked at every stage and sent with stalls."""
_QUICK_CYCLES = 2000
"""A core with an interval up to this gets more patterns of stalls and more random samples."""
_OTHER_CYCLES = {"verilator": 1_000_000, "icarus": 20_000, "amaranth": 5_000}


class _FeatureMap(NamedTuple):
    """What a stage should give for the deep samples."""

    layer: str
    instance: str
    widths: list[int]
    planes: Planes
    """The expected bits, as [block, pixel, bit, word]."""


def _stage_watch(loaded: Loader, expected: _FeatureMap, frames: int) -> Watch | None:
    valid, ready, payload = (
        loaded.find(f"{expected.instance}.o__{member}") or ()
        for member in ("valid", "ready", "payload")
    )
    if (len(valid), len(ready), len(payload)) != (1, 1, sum(expected.widths)):
        return None
    return Watch(valid[0], ready[0], payload, frames * expected.planes.shape[1])


class StreamedChecks:
    """The checks that `verify_design` runs on a streaming core.

    A block of `LANES` samples is a frame for each copy of the core. The deep blocks go first.
    """

    def __init__(
        self, design: Design, test: Words, simulator: SimulatorName, rng: np.random.Generator
    ) -> None:
        assert design.ports.stream is not None
        self._design, self._stream, self._rng = design, design.ports.stream, rng
        self._quick = self._stream.interval <= _QUICK_CYCLES
        random = _DEEP * (3 if self._quick else 1)
        self.stimulus = Stimulus(design.network, test, random, rng, _CORNERS)
        self.watched: list[str] = []
        self.unseen_layers: set[str] = set()
        words, count = self.stimulus.words, len(self.stimulus.words)
        # The order in which samples are sent, padded with repeats to whole blocks.
        order = np.roll(np.arange(count), -len(test))
        self._order = np.resize(order, -(-count // LANES) * LANES)
        self._taps = port_taps(design.ports.outputs, 0)
        self._expected = evaluate_values(design.network, words, [tap.value for tap in self._taps])
        planes, _ = Packer(frame_bits(design.ports)).pack(words[self._order])
        self._beats = planes.reshape(len(planes) * self._stream.beats, -1, WORDS)
        self._maps = self._feature_maps()

    def as_written(self, subject: str, loaded: Loader) -> Iterator[Check]:
        maps = self._maps
        seen = [each for each in maps if _stage_watch(loaded, each, 0)]
        self.unseen_layers = {each.layer for each in maps} - {each.layer for each in seen}
        return self.at_ports(subject, loaded, seen)

    def _feature_maps(self) -> list[_FeatureMap]:
        network = with_dense_layers(self._design.network)
        evaluator = MapEvaluator(network, [network.output])
        instances = {layer: instance for instance, layer in self._design.emitted.stages[:-1]}
        found: dict[str, tuple[list[int], list[Planes]]] = {}
        deep = self.stimulus.words[self._order[:_DEEP]]
        for block in deep.reshape(-1, LANES, len(network.inputs)):
            for link, values in evaluator.maps(block):
                if (name := link.layer.name) in instances:
                    widths, offset = widths_of(link.gives), offset_of(link.gives)
                    rows = (values - offset).astype(np.min_scalar_type((1 << max(widths)) - 1))
                    columns = enumerate(widths * values.shape[1])
                    packer = Packer([(c, place) for c, width in columns for place in range(width)])
                    planes = packer.pack(rows.reshape(LANES, -1))[0].reshape(-1, sum(widths), WORDS)
                    found.setdefault(name, (widths, []))[1].append(planes)
        return [
            _FeatureMap(name, instances[name], w, np.array(p)) for name, (w, p) in found.items()
        ]

    def at_ports(
        self, subject: str, loaded: Loader, maps: Sequence[_FeatureMap] = ()
    ) -> Iterator[Check]:
        frames = len(self._order) // LANES
        few = min(frames, 6 if self._quick else _DEEP // LANES)
        first_seed, patterns, seed = self._seed(), self._patterns(), self._seed()
        check = partial(self._check, loaded, maps)
        with ThreadPoolExecutor(1) as background:
            title = f"{subject}, with stalls and a reset"
            stalled = background.submit(check, title, patterns, few, seed)
            steady = check(f"{subject}, frames back to back", [Pattern()], frames, first_seed)
        yield from (steady, stalled.result())

    def _seed(self) -> int:
        return int(self._rng.integers(1 << 31))

    def samples_for(self, simulator: SimulatorName) -> NDArray[np.intp]:
        count = int(np.clip(_OTHER_CYCLES[simulator] // self._stream.interval, 4, 1024))
        return np.linspace(0, len(self.stimulus.words) - 1, count).astype(np.intp)

    def _patterns(self) -> list[Pattern]:
        """Stall patterns. Some sink pauses fill every buffer, and each reset is mid-frame."""
        interval, latency = self._stream.interval, self._design.ports.latency
        pace = interval / self._stream.beats
        kinds = [
            (2, 2, 2, 2),
            (1, pace + 1, 1, 0),
            (1, 0, 2, latency / 2 + 1),
            (interval / 4 + 1, interval / 4 + 1, 20, 20),
        ]
        if self._quick:
            kinds += [(1, 1, 1, 0), (1, 16, 1, 0), (1, 0, 1, 1), (1, 0, 1, 2 * latency)]
            kinds += (1 + self._rng.random((8, 4)) ** 3 * latency).tolist()
        resets = self._rng.integers(1, latency * (2 if self._quick else 1) + 1, len(kinds))
        return [Pattern(*kind, at) for kind, at in zip(kinds, resets.tolist(), strict=True)]

    def _check(
        self,
        loaded: Loader,
        maps: Sequence[_FeatureMap],
        subject: str,
        patterns: Sequence[Pattern],
        frames: int,
        seed: int,
    ) -> Check:
        ports, stream = self._design.ports, self._stream
        (valid,), (ready,) = (loaded.find(name) or () for name in ("y_valid", "y_ready"))
        wires = [(loaded.find(t.net) or ())[t.first : t.first + t.width] for t in self._taps]
        stages = (_stage_watch(loaded, each, _DEEP // LANES) for each in maps)
        watches = [Watch(valid, ready, sum(wires, ()), frames), *filter(None, stages)]
        patience = 4 * (ports.latency + stream.interval)
        run = run_stream(
            loaded, watches, self._beats[: frames * stream.beats], patterns, patience, seed
        )

        outcomes = [self._at_stage(*pair) for pair in zip(maps, run.kept[1:], strict=True)]
        outcomes.append(self._results(run.kept[0]))
        wrong = np.unique(np.concatenate([outcome.wrong for outcome in outcomes]))
        first = next((outcome.first for outcome in outcomes if outcome.first), None)
        fault, gap = run.fault, np.diff(run.cycles[:FRAMES]).max()
        if (
            not fault
            and len(patterns) == 1
            and (run.cycles[0] != ports.latency or gap > stream.interval)
        ):
            fault = (
                f"its latency is {run.cycles[0]} and its interval {gap}, where the port map has "
                f"{ports.latency} and {stream.interval}"
            )
        count = min(frames * LANES, len(self.stimulus.words))
        return self.stimulus.report(subject, Outcome(wrong, first), count, fault)

    def _results(self, planes: Planes) -> Outcome:
        ends = np.cumsum([tap.width for tap in self._taps])
        parts = zip(self._taps, np.split(planes, ends, axis=1), strict=False)
        got = np.stack([unpack(part, signed=tap.signed) for tap, part in parts], axis=1)
        sent = self._order[: len(got)]
        return renumbered(compare(got, self._expected[sent], self._taps), sent)

    def _at_stage(self, expected: _FeatureMap, planes: Planes) -> Outcome:
        got = planes.reshape(expected.planes.shape)
        differs = got ^ expected.planes
        places = np.flatnonzero(unpack(np.bitwise_or.reduce(differs, axis=(1, 2))[:, None]))
        if not len(places):
            return Outcome(places, None)
        block, (lane, word) = places[0] // LANES, divmod(int(places[0]) % LANES, WORDS)

        def words(planes: Planes) -> NDArray[np.int64]:
            bits = (planes[block, :, :, word] >> np.uint64(lane) & np.uint64(1)).astype(np.int64)
            parts = np.split(bits, np.cumsum(expected.widths)[:-1], axis=1)
            return np.stack([part @ (1 << np.arange(part.shape[1])) for part in parts], axis=1)

        right, found = words(expected.planes), words(got)
        pixel, channel = np.argwhere(right != found)[0].tolist()
        tap = Tap(f"channel {channel} at pixel {pixel}", 0, "", 0, layer=expected.layer)
        values = int(right[pixel, channel]), int(found[pixel, channel])
        return Outcome(self._order[places], Difference(int(self._order[places[0]]), tap, *values))
