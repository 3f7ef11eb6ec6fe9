"""Evaluating a Network on many samples: exactly `Network.trace`, but fast and in bounded memory."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.circuit import CircuitBuilder
from lutnet.data.words import Words, word_type
from lutnet.errors import LutnetError
from lutnet.netlist.layers import Convolution, Pool
from lutnet.netlist.network import Block, Netlist, Network
from lutnet.netlist.nodes import Delay, MovingSum
from lutnet.netlist.plain import build_network
from lutnet.netlist.stages import Link, chain

# Up to this many samples times connections, `Network.trace` finishes before Numba would load.
_SMALL_JOB = 10_000_000
_BATCH_BYTES = 1 << 20
_BATCH_SAMPLES = 1 << 17


def evaluate(network: Network, words: Words) -> NDArray[np.int64]:
    """The value on port `y` for each row of `words`, which is [sample, feature].

    If the network has delays, the rows are successive samples from its start. A model of a signal
    takes a recording as [time, channel], and gives a result for each hop. It also takes separate
    windows, as [window, channel, time] or as the same in flat rows, and gives a result for each.
    """
    return evaluate_values(network, words, [network.output])[:, 0]


def evaluate_values(network: Network, words: Words, numbers: Sequence[int]) -> NDArray[np.int64]:
    """The values with the given numbers, as [sample, value]."""
    if network.has_maps or network.framing:
        return Evaluator(network, numbers)(words)
    connections = len(network.inputs) + sum(1 + len(n.sources) for _, _, n in network.numbered())
    if len(words) * connections > _SMALL_JOB:
        return Evaluator(network, numbers)(words)
    return network.trace(checked_words(network, words))[list(numbers)].T


def checked_words(network: Network, words: Words) -> Words:
    """`words` in the smallest integer type that fits the network, if each is in its range."""
    words = _as_rows(network, words)
    ranges = network.input_ranges
    steps = words.shape[1] // len(ranges)
    low, high = np.repeat(ranges, steps, axis=0).T
    if words.size and ((words.min(axis=0) < low) | (words.max(axis=0) > high)).any():
        sample, feature = np.argwhere((words < low) | (words > high))[0]
        raise LutnetError(
            f"Sample {sample} has {words[sample, feature]} for input "
            f"{network.inputs[feature // steps].name!r}, whose words run from {low[feature]} to "
            f"{high[feature]}."
        )
    return words.astype(word_type(ranges), copy=False)


def windows_of(network: Network, words: Words) -> Words:
    """Cut a recording into a flat row per window, for a model of a signal. Else return `words`."""
    framing, channels = network.framing, len(network.inputs)
    if not framing or words.shape[1] != channels or framing.window == 1:
        return words
    starts = np.arange(0, len(words) - framing.window + 1, framing.hop)
    windows = words[starts[:, None] + np.arange(framing.window)]
    return windows.swapaxes(1, 2).reshape(len(starts), channels * framing.window)


def input_bits(netlist: Netlist) -> list[tuple[int, int]]:
    """The feature, and the position in its word, of each bit of port `x`."""
    words = enumerate(netlist.input_ranges)
    return [(feature, position) for feature, word in words for position in range(word.width)]


def interleaved(words: Words, history: int, lanes: int) -> tuple[Words, NDArray[np.intp]]:
    """Cut a sequence into one run per lane, so that the runs can be simulated in parallel.

    Returns the rows, ordered by clock and then lane, and the sample index of each row. Each run
    starts `history` samples early, to fill the delays. Before sample 0 the words are 0.
    """
    run = -(-len(words) // lanes)
    samples = (np.arange(-history, run)[:, None] + run * np.arange(lanes)).ravel()
    return words.take(samples, axis=0, mode="clip") * (samples >= 0)[:, None], samples


class Evaluator:
    """Evaluates chosen values of a Network, which is compiled once. Not thread-safe."""

    def __init__(self, network: Network, numbers: Sequence[int]) -> None:
        self._network = network
        kind = MapEvaluator if network.has_maps else _Signal if network.framing else _BitParallel
        self._run = kind(network, numbers)

    def __call__(self, words: Words) -> NDArray[np.int64]:
        """The values as [sample, value]."""
        try:
            return self._run(_as_rows(self._network, words))
        except OverflowError:
            checked_words(self._network, words)  # Raises an error that names the word.
            raise


class MapEvaluator:
    """Evaluates sliding layers in batches. Feature maps are [sample, pixel, channel]."""

    def __init__(self, network: Network, numbers: Sequence[int]) -> None:
        # Values that lie before the last sliding layer are the outputs of a shorter network.
        layers, end = list(network.layers), len(network.ranges)
        while layers and end - layers[-1].size > max(numbers):
            end -= layers.pop().size
        self._network = network
        self._links = chain(network.replace(layers=layers), numbers)
        if min(self._links[-1].layer.kernel.outputs) < 0:
            raise LutnetError("Values on both sides of a sliding layer must be evaluated apart.")
        self._steps = [_step(link) for link in self._links]

    def __call__(self, words: Words) -> NDArray[np.int64]:
        words = checked_words(self._network, words)
        windows = [link.window for link in self._links]
        batch = max(1, _BATCH_BYTES // max(window.positions * window.size for window in windows))
        result = np.empty((len(words), self._links[-1].layer.channels), np.int64)
        # Layers with few positions take many batches at once.
        for start in range(0, len(words), 64 * batch):
            *_, (_, maps) = self.maps(words[start : start + 64 * batch])
            result[start : start + len(maps)] = maps[:, 0]
        return result

    def maps(self, words: Words) -> Iterator[tuple[Link, NDArray]]:
        """Each link with its output feature maps. `words` must hold at least one sample."""
        maps = words.reshape(len(words), self._links[0].window.channels, -1).swapaxes(1, 2)
        for link, step in zip(self._links, self._steps, strict=True):
            size = max(1, _BATCH_BYTES // (link.window.positions * link.window.size))
            maps = np.concatenate([step(maps[i : i + size]) for i in range(0, len(maps), size)])
            yield link, maps


def _step(link: Link) -> Callable[[NDArray], NDArray]:
    layer, window = link.layer, link.window
    if isinstance(layer, Convolution):
        # Sums of whole numbers are exact in floating point while they fit the mantissa.
        most = window.size * max(1, *(max(-low, high) for low, high in link.reads))
        exact: type[np.floating] = np.float32 if most < 1 << 24 else np.float64
        weights, biases = layer.weights[:, window.stream_order()].T.astype(exact), layer.biases
        limits = np.clip(-biases, -most, most + 1).astype(exact)

        def convolve(maps: NDArray) -> NDArray:
            values = maps.astype(exact)
            values = window.gather(2 * values - 1 if layer.bipolar else values, layer.fill)
            sums = (values.reshape(-1, window.size) @ weights).reshape(
                len(maps), window.positions, -1
            )
            return (sums >= limits).view(np.uint8) if layer.sign else sums.astype(np.int64) + biases

        return convolve
    if isinstance(layer, Pool):
        flip = np.isin(np.arange(window.channels), layer.least).astype(np.uint8)
        return lambda maps: window.gather(maps ^ flip, 0).max(axis=2) ^ flip

    block = Block.of_kernel(layer, link.reads)
    logic, dtype = _BitParallel(block, block.outputs), word_type(link.reads)

    def slide(maps: NDArray) -> NDArray:
        values = window.gather(maps.astype(dtype), layer.fill).swapaxes(2, 3)
        return logic(values.reshape(-1, window.size)).reshape(len(maps), window.positions, -1)

    return slide


class _Signal:
    """Evaluates a model of a signal: up to the moving sums per sample, the rest per frame."""

    def __init__(self, network: Network, numbers: Sequence[int]) -> None:
        assert network.framing
        self._network, self._framing, self._numbers = network, network.framing, numbers
        nodes = {number: node for number, _, node in network.numbered()}
        self._sums = {n: node for n, node in nodes.items() if isinstance(node, MovingSum)}
        self._later = {n: nodes[n] for n in sorted(network.summed.difference(self._sums))}
        read = {source for node in self._later.values() for source in node.sources}
        for number in read.union(numbers) - network.summed:
            self._sums[number] = MovingSum(sources=(number,), samples=1)
        self._addends = _BitParallel(network, [node.sources[0] for node in self._sums.values()])

    def __call__(self, words: Words) -> NDArray[np.int64]:
        channels, window, hop = len(self._network.inputs), self._framing.window, self._framing.hop
        if hop % self._network.frame:
            words = windows_of(self._network, words)
        if words.shape[1] != channels:
            # The windows become one recording, with gaps that keep their ends a whole frame apart.
            gap = -window % self._network.frame
            padded = np.pad(words.reshape(-1, channels, window), ((0, 0), (0, 0), (0, gap)))
            words, hop = padded.swapaxes(1, 2).reshape(-1, channels), window + gap
        step = hop * -(-max(_BATCH_SAMPLES, window) // hop)
        parts = [
            self._run(words[start : start + step - hop + window], hop)
            for start in range(0, len(words) - window + 1, step)
        ]
        return np.vstack([np.empty((0, len(self._numbers)), np.int64), *parts])

    def _run(self, words: Words, hop: int) -> NDArray[np.int64]:
        window, frame = self._framing.window, self._network.frame
        ends = np.arange((window - 1) % frame + 1, len(words) + 1, frame)
        values, totals = {}, np.zeros(len(words) + 1, np.int64)
        for (number, each), row in zip(self._sums.items(), self._addends(words).T, strict=True):
            np.cumsum(row, out=totals[1:])
            values[number] = totals[ends] - totals[np.maximum(ends - each.samples, 0)]
        for number, node in self._later.items():
            if isinstance(node, Delay):
                node = Delay(sources=node.sources, samples=node.samples // frame)
            values[number] = node.evaluate(np.array([values[source] for source in node.sources]))
        due = slice((window - 1) // frame, None, hop // frame)
        return np.array([values[number][due] for number in self._numbers]).T


class _BitParallel:
    """Simulates parallel layers as a plain circuit. A word out of range raises OverflowError."""

    def __init__(self, netlist: Netlist, numbers: Sequence[int]) -> None:
        from lutnet.boolean.planes import Packer
        from lutnet.boolean.simulate import Simulator

        builder, bits = CircuitBuilder(), input_bits(netlist)
        values = build_network(builder, netlist, builder.input("x", len(bits)))
        outputs = [net for number in numbers for net in values[number]]
        self._history = max((netlist.lags[number] for number in numbers), default=0)
        self._bits = len(bits)
        self._ranges = [netlist.ranges[number] for number in numbers]
        self._lows, self._highs = np.array(netlist.input_ranges).T
        self._widths = np.array([word.width for word in netlist.input_ranges], np.uint64)
        self._type = word_type(netlist.input_ranges)
        self._packer = Packer(bits)
        self._simulator = Simulator(builder.finish({"values": outputs}))

    def __call__(self, words: Words) -> NDArray[np.int64]:
        from lutnet.boolean.vectors import LANES

        if words.size and not words.dtype.kind == self._type.kind == "u":
            if ((words.min(axis=0) < self._lows) | (words.max(axis=0) > self._highs)).any():
                raise OverflowError
            words = words.astype(self._type, copy=False)
        count, history = len(words), self._history if len(words) else 0
        if history:
            words, _ = interleaved(words, history, LANES)
        result = np.empty((len(self._ranges), len(words)), np.int64)
        batch = LANES * max(1, 8 * _BATCH_BYTES // (LANES * max(64, self._bits)))
        for start in range(0, len(words), batch):
            self._run(words[start : start + batch], result[:, start : start + batch])
        if history:
            runs = result.reshape(len(result), -1, LANES)[:, history:].swapaxes(1, 2)
            result = runs.reshape(len(result), -1)[:, :count]
        return result.T

    def _run(self, words: Words, results: NDArray[np.int64]) -> None:
        from lutnet.boolean.planes import unpack

        # Packing also gives the OR of each input's words, which is enough to check unsigned ranges.
        planes, union = self._packer.pack(words)
        if union.dtype.kind == "u" and (union >> self._widths).any():
            raise OverflowError
        outputs, first = self._simulator.run(planes), 0
        for result, value_range in zip(results, self._ranges, strict=True):
            bits = outputs[:, first : (first := first + value_range.width)]
            result[:] = unpack(bits, signed=value_range.signed)[: len(words)]


def _as_rows(network: Network, words: Words) -> Words:
    words, count = np.asarray(words), len(network.inputs)
    window = network.framing.window if network.framing else 1
    if network.framing and words.shape[1:] == (count, window):
        words = words.reshape(len(words), count * window)
    if words.ndim != 2 or words.shape[1] not in (count, count * window):
        windows = f" or [window, {count}, {window}]" if network.framing else ""
        raise LutnetError(
            f"The network takes words as [sample, {count}]{windows}, not {list(words.shape)}."
        )
    if words.dtype.kind not in "biu":
        raise LutnetError(f"Input words are whole numbers, not {words.dtype}: quantise them first.")
    return words
