"""A front end: chosen features as words for a network, and the two as one Network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.data.layout import Framing, Layout
from lutnet.data.quantisers import FixedWord, Quantiser
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import (
    BitSlice,
    Delay,
    Lut,
    MovingSum,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)
from lutnet.netlist.passes import simplify
from lutnet.train.encoders import ClippedBits, SaturatingCode
from lutnet.train.signals.features import (
    CODE_BITS,
    Channel,
    Comb,
    Feature,
    Filter,
    Frames,
    Mix,
    events_in,
    filters_in,
    range_of,
)
from lutnet.train.signals.windows import Windows

_CLIPPED_BITS = 4


class FrameCode(NamedTuple):
    """How a frame's sum is cut to a few bits before it is kept for later frames."""

    clip: SaturatingCode
    entries: tuple[int, ...]

    @classmethod
    def of(cls, sums: NDArray[np.int64], word: ValueRange) -> "FrameCode":
        bulk = ValueRange(*np.quantile(sums, (0.02, 0.98)).astype(int).tolist())
        whole = ValueRange.of_word(word.width, signed=word.signed)
        clip = SaturatingCode.covering(bulk, whole, _CLIPPED_BITS)
        cells = clip(torch.from_numpy(sums)).numpy().ravel()
        # Steps that follow the square root of the density lose the least.
        shares = np.sqrt(np.bincount(cells, minlength=1 << clip.bits))
        middles = (np.cumsum(shares) - shares / 2) / shares.sum()
        codes = np.minimum(middles * (1 << CODE_BITS), (1 << CODE_BITS) - 1).astype(int)
        return cls(clip, tuple(codes.tolist()))

    def __call__(self, sums: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.array(self.entries)[self.clip(torch.from_numpy(sums)).numpy()]


class Front(ABC):
    """Logic that turns each window of a signal into a row of a table."""

    inputs: tuple[Quantiser, ...]
    """The word of each channel."""

    @abstractmethod
    def table(self, windows: Windows) -> NDArray[np.float64]:
        """The words that the network reads, as [window, column]."""

    @property
    @abstractmethod
    def words(self) -> dict[int, Quantiser]:
        """The word of each column of the table."""

    @abstractmethod
    def _add_columns(self, builder: NetworkBuilder) -> list[int]:
        """Add the logic, and give the value of each column."""

    def before(self, network: Network, framing: Framing) -> Network:
        """The model of the signal, given the `network` that was trained on the table."""
        # A word that sets the working point passes a register, as all that the network reads must.
        builder = NetworkBuilder((*self.inputs, *network.inputs[len(self.words) :]))
        columns = self._add_columns(builder)
        others = range(len(self.inputs), len(builder.inputs))
        columns += _add(builder, "held", (MovingSum(sources=(n,), samples=1) for n in others))
        first = builder.size - len(columns)

        def renumber(value: int) -> int:
            return columns[value] if value < len(columns) else first + value

        for layer in network.parallel_layers():
            name = layer.name
            while any(each.name == name for each in builder.layers):
                name += "_"
            builder.add(layer.rewired(renumber).model_copy(update={"name": name}))
        layout = Layout(shape=(len(self.inputs), framing.window))
        joined = network.rewired(builder.layers, renumber)
        return simplify(joined.replace(inputs=builder.inputs, framing=framing, layout=layout))


class FrontEnd(Front):
    """The front end of these `features`. Its codes are fitted to `windows`."""

    def __init__(
        self,
        features: Sequence[Feature],
        frames: Frames,
        inputs: tuple[Quantiser, ...],
        windows: Windows,
    ) -> None:
        self.features, self.frames, self.inputs = features, frames, inputs
        self.ranges = tuple(ValueRange(*word.value_range) for word in inputs)
        self.codes = {
            feature: FrameCode.of(windows.sums(feature, frames), self._sum_range(feature))
            for feature in features
            if frames.columns > 1
        }

    def table(self, windows: Windows) -> NDArray[np.float64]:
        sums = {feature: windows.sums(feature, self.frames) for feature in self.features}
        coded = [self.codes[each](sums[each]) if self.codes else sums[each] for each in sums]
        return np.vstack(coded).T.astype(np.float64)

    @property
    def words(self) -> dict[int, Quantiser]:
        ranges = []
        for feature in self.features:
            if self.codes:
                entries = self.codes[feature].entries
                ranges += [ValueRange(0, max(entries))] * len(self.frames.ages(feature))
            else:
                ranges.append(self._sum_range(feature))
        return {
            column: FixedWord(name=f"sum{column}", bits=word.width, signed=word.signed)
            for column, word in enumerate(ranges)
        }

    def _add_columns(self, builder: NetworkBuilder) -> list[int]:
        return self._add_frames(builder, self._add_sums(builder))

    def _sum_range(self, feature: Feature) -> ValueRange:
        low, high = range_of(feature, self.ranges)
        pooled = len(self.frames.ages(feature)) if self.frames.is_pooled else 1
        return ValueRange(*(end * pooled * self.frames.length for end in (low, high)))

    def _add_sums(self, builder: NetworkBuilder) -> list[int]:
        """Add the logic that works at every sample, and give each feature's sum over the latest
        frame."""
        events = [event for feature in self.features for event in events_in(feature)]
        taps = list(dict.fromkeys(tap for event in events for tap in event.taps))
        summed = [feature for feature in self.features if isinstance(feature, Channel)]
        values: dict[Any, int] = self._add_filters(builder, [*summed, *(t.source for t in taps)])
        nodes = (Threshold(sources=(values[tap.source],), at_least=tap.at_least) for tap in taps)
        lags = zip(_add(builder, "levels", nodes), (tap.lag for tap in taps), strict=True)
        values |= zip(taps, _add_delays(builder, "taps", lags), strict=True)
        tables = (
            Lut(sources=tuple(map(values.__getitem__, t)), table=table) for t, table in events
        )
        values |= zip(events, _add(builder, "events", tables), strict=True)
        mixes = [feature for feature in self.features if isinstance(feature, Mix)]
        addends = (
            Sum(
                sources=tuple(values[event] for event, _ in mix.terms),
                weights=tuple(weight for _, weight in mix.terms),
                bias=mix.bias,
            )
            for mix in mixes
        )
        values |= zip(mixes, _add(builder, "mixes", addends), strict=True)
        sums = (MovingSum(sources=(values[f],), samples=self.frames.length) for f in self.features)
        return list(builder.add_nodes("counters", sums, "encoder"))

    def _add_filters(self, builder: NetworkBuilder, wanted: list[Filter]) -> dict[Filter, int]:
        filters = list(dict.fromkeys(each for last in wanted for each in filters_in(last)))
        values: dict[Filter, int] = {}

        def add_shifted(name: str, shifted: dict[Any, tuple[int, int]]) -> None:
            values.update({each: source for each, (source, _) in shifted.items()})
            words = {each: range_of(each, self.ranges) for each in shifted if shifted[each][1]}
            slices = (
                BitSlice(
                    sources=(values[f],), position=shifted[f][1], width=w.width, signed=w.signed
                )
                for f, w in words.items()
            )
            values.update(zip(words, _add(builder, name, slices), strict=True))

        add_shifted("channels", {each: each for each in filters if isinstance(each, Channel)})
        waiting = [each for each in filters if isinstance(each, Comb)]
        while combs := [c for c in waiting if c not in values and {c.first, c.second} <= {*values}]:
            name = f"filters{len(builder.layers)}"
            earlier = _add_delays(
                builder, f"{name}_lags", ((values[c.second], c.lag) for c in combs)
            )
            sums = (
                Sum(sources=(values[comb.first], second), weights=(1, 1 if comb.is_mean else -1))
                for comb, second in zip(combs, earlier, strict=True)
            )
            late = zip(_add(builder, name, sums), (comb.delay for comb in combs), strict=True)
            results = zip(combs, _add_delays(builder, f"{name}_registers", late), strict=True)
            add_shifted(f"{name}_means", {c: (value, int(c.is_mean)) for c, value in results})
        return values

    def _add_frames(self, builder: NetworkBuilder, latest: list[int]) -> list[int]:
        """The value of each column of the table."""
        if self.codes:
            codes = list(self.codes.values())
            bits = iter(ClippedBits([code.clip for code in codes]).export(builder, latest, "sums"))
            tables = []
            for clip, entries in codes:
                sources = tuple(next(bits) for _ in range(clip.bits))
                tables.append(WordTable(sources=sources, widths=(1,) * clip.bits, entries=entries))
            latest = _add(builder, "frame_codes", tables)
        ages = [self.frames.ages(feature) for feature in self.features]
        lags = (
            (v, age * self.frames.stride)
            for v, own in zip(latest, ages, strict=True)
            for age in own
        )
        columns = _add_delays(builder, "frames", lags)
        if not self.frames.is_pooled:
            return columns
        rest = iter(columns)
        sums = (
            Sum(sources=tuple(next(rest) for _ in own), weights=(1,) * len(own)) for own in ages
        )
        return _add(builder, "windows", sums)


def _add(builder: NetworkBuilder, name: str, nodes: Iterable[Node]) -> list[int]:
    """A layer with one of each of `nodes`. Gives the value of every one."""
    listed = list(nodes)
    distinct = list(dict.fromkeys(listed))
    values = dict(zip(distinct, builder.add_nodes(name, distinct, "encoder"), strict=True))
    return [values[node] for node in listed]


def _add_delays(builder: NetworkBuilder, name: str, lags: Iterable[tuple[int, int]]) -> list[int]:
    """Each value, so many samples ago."""
    pairs = list(lags)
    delays = (Delay(sources=(value,), samples=lag) for value, lag in pairs if lag)
    delayed = iter(_add(builder, name, delays))
    return [next(delayed) if lag else value for value, lag in pairs]
