"""Inputs that find faults: corners, and random values directed at what reads them.

Uniform noise alone never exercises the top bits of a long sum or the low bits of a wide comparator.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from lutnet.data.words import Words, word_type
from lutnet.netlist.evaluate import checked_words
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import BIT, Node, Sum, Threshold, ValueRange

_WALKING_FEATURES = 1024
_WINDOW_BITS = 6
_CORNER_WINDOWS, _POOL = 32, 1 << 14


def corner_words(network: Network) -> Words:
    """The extremes, both sides of each threshold on a word, and each word alone at an extreme.

    For a model of a signal, a row is a window: one such sample held, or two of them in turn.
    """
    count = len(network.inputs)
    low, high = np.array(network.input_ranges).T
    even, every = np.arange(count) % 2 == 0, high - low
    rows = [low + each for each in (0, every, every * even, every * ~even)]
    rows += [low + (every & 0x55555555), low + (every & 0xAAAAAAAA)]
    limits = _limits(_nodes(network))
    columns = [limits.get(feature, [0]) for feature in range(count)]
    for index in range(max(map(len, columns))):
        row = np.array([column[index % len(column)] for column in columns])
        rows += [row.clip(low, high), (row - 1).clip(low, high)]
    corners = checked_words(network, np.array(rows))
    bottom, top = low.astype(corners.dtype), high.astype(corners.dtype)
    walking = np.arange(0, count, -(-count // _WALKING_FEATURES))[:, None] == np.arange(count)
    corners = np.vstack([corners, np.where(walking, top, bottom), np.where(walking, bottom, top)])
    if not network.framing:
        return corners
    turns = np.arange(network.framing.window) % 2
    chosen = np.arange(2 * len(corners))[:_CORNER_WINDOWS, None]
    return _flat(corners[(chosen // 2 + turns * (chosen % 2)) % len(corners)])


def directed_words(network: Network, count: int, rng: np.random.Generator) -> Words:
    """Rows for the evaluator. The windows of a signal vary in amplitude and in rate of change."""
    if not network.framing:
        return directed_samples(network, count, rng)
    window, samples = network.framing.window, directed_samples(network, _POOL, rng)
    changes = rng.random((count, window)) < 2 ** rng.uniform(-5, 1, (count, 1))
    order = rng.integers(_POOL, size=(count, 1)) + changes.cumsum(axis=1) * 7919
    widths = [word.bits for word in network.inputs]
    shifts = (rng.random((count, 1, 1)) ** 2 * widths).astype(samples.dtype)
    return _flat(samples[order % _POOL] >> shifts)


def _flat(windows: Words) -> Words:
    """Flat rows, from an array of [window, time, channel]."""
    return windows.swapaxes(1, 2).reshape(len(windows), -1)


def directed_samples(network: Network, count: int, rng: np.random.Generator) -> Words:
    """Values for port `x`."""
    features = range(len(network.inputs))
    return DirectedStimulus(features, network.ranges, _nodes(network)).draw(count, rng)


def _nodes(network: Network) -> list[Node]:
    """The nodes that come before any sliding layer."""
    layers = takewhile(lambda layer: not layer.window, network.layers)
    return [node for layer in layers for node in layer.nodes]


class DirectedStimulus:
    """Draws `sources`, which are words or bits, so as to exercise the `nodes` that read them."""

    def __init__(
        self, sources: Sequence[int], ranges: Sequence[ValueRange], nodes: Sequence[Node]
    ) -> None:
        self._ranges = [
            ValueRange.of_word(ranges[s].width, signed=ranges[s].signed) for s in sources
        ]
        columns = {source: column for column, source in enumerate(sources)}
        self._limits = {columns[s]: found for s, found in _limits(nodes).items() if s in columns}
        self._sums = []
        for node in nodes:
            if isinstance(node, Sum):
                pairs = zip(node.sources, node.weights, strict=True)
                terms = [(columns[s], weight < 0) for s, weight in pairs if s in columns]
                self._sums.append(np.array(terms, np.intp).reshape(-1, 2).T)
        self._summed = {column for columns, _ in self._sums for column in columns.tolist()}

    def draw(self, count: int, rng: np.random.Generator) -> Words:
        """[sample, source]."""
        rows = self._bits(count, rng).astype(word_type(self._ranges), copy=False)
        for column, value_range in enumerate(self._ranges):
            if value_range != BIT:
                values = rng.integers(*value_range, count, endpoint=True)
                if column in self._summed:
                    # In a quarter of the samples, words take the extreme that their random bit
                    # picks, to drive sums to their limits.
                    ends = np.where(rows[:, column], value_range.high, value_range.low)
                    values = np.where(np.arange(count) >= count - count // 4, ends, values)
                if column in self._limits:
                    centres = rng.choice(self._limits[column], count)
                    values = _mostly_near(centres, values, value_range, rng)
                rows[:, column] = values
        return rows

    def _bits(self, count: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Random bits. Half the samples are uniform, and the others have any density of ones."""
        size, fair = count * len(self._ranges), count // 2
        raw = rng.bit_generator.random_raw(-(-size // 8)).astype("<u8", copy=False)
        noise = raw.view(np.uint8)[:size].reshape(count, len(self._ranges))
        density = np.concatenate([np.full(fair, 128), rng.integers(0, 256, count - fair)])
        bits = (noise < density.astype(np.uint8)[:, None]).view(np.uint8)
        # Then drive each sum over its whole range, allowing for the signs of its weights. A few
        # sums share each level, since a near tie for the top score is what exercises an argmax.
        for columns, negative in (self._sums[i] for i in rng.permutation(len(self._sums))):
            share = min(0.4, 4 / len(self._sums))
            chosen = fair + np.flatnonzero(rng.random(count - fair) < share)[:, None]
            level = np.where(chosen % 2, density[chosen], rng.integers(0, 256, chosen.shape))
            bits[chosen, columns] = (noise[chosen, columns] < level) ^ negative
        return bits


def _limits(nodes: Iterable[Node]) -> dict[int, list[int]]:
    """The thresholds on each value."""
    limits = defaultdict(list)
    for node in nodes:
        if isinstance(node, Threshold):
            limits[node.sources[0]].append(min(max(node.at_least, -(1 << 62)), 1 << 62))
    return limits


def _mostly_near(
    centres: NDArray[np.int64],
    uniform: NDArray[np.int64],
    value_range: ValueRange,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Values that match `centres` but for one or two runs of bits, each about a table wide."""
    count = len(centres)
    values = centres - value_range.low - rng.integers(0, 2, count)
    for share in (0.9, 0.5):
        window = rng.integers(0, 1 << _WINDOW_BITS, count) << rng.integers(
            0, value_range.width + 4, count
        )
        values ^= (window >> _WINDOW_BITS - 1 & (1 << value_range.width) - 1) * (
            rng.random(count) < share
        )
    values += value_range.low
    usable = (rng.random(count) < 0.75) & (values >= value_range.low) & (values <= value_range.high)
    return np.where(usable, values, uniform)
