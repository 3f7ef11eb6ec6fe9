"""A Network as a memory for simulated chips: its answers when stored bits are flipped."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import prange, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from lutnet.data import metrics
from lutnet.data.targets import Classes, Target
from lutnet.data.words import Words
from lutnet.jit import cached_jit
from lutnet.netlist.evaluate import checked_words, evaluate
from lutnet.netlist.layers import AnyLayer
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import MAX_LUT_INPUTS, Lut, Sum
from lutnet.studies.faults.chips import Bits
from lutnet.studies.faults.storage import flipped, stored_bits, weight_masks

log = logging.getLogger(__name__)

_BATCH_BYTES = 1 << 28
_MOST_SIZES = 8
_RUN = 256  # Samples that are worked on together, so that their words stay in cache.
_operation: Callable[..., Callable[..., int]] = intrinsic


class Scorer:
    """Scores a design's output words against labels."""

    def __init__(self, target: Target, targets: NDArray[Any], balance: bool) -> None:
        self._target, self._targets = target, targets
        self.measure = metrics.measure_for(target, balance=balance)
        self.samples = len(targets)

    def judge(self, outputs: NDArray[np.integer]) -> float:
        if self.measure == "balanced_accuracy":
            return metrics.balanced_accuracy(self._targets, outputs)
        if isinstance(self._target, Classes):
            return metrics.accuracy(self._targets, outputs)
        return metrics.r2(self._targets, metrics.values(self._target, outputs))


class NetworkMemory(Scorer):
    def __init__(
        self, network: Network, words: Words, targets: NDArray[Any], balance: bool = False
    ) -> None:
        super().__init__(network.target, targets, balance)
        stored = stored_bits(network)
        self.bits = np.concatenate([np.zeros(0, bool), *stored.values()])
        self.parts = {name: len(bits) for name, bits in stored.items()}
        self._network, self._words = network, checked_words(network, words)
        on_bits = not (network.has_maps or network.has_word_nodes)
        self._quick = _BitNetwork(network, self._words) if on_bits else None
        if any(_multiplies(layer) for layer in network.layers if layer.name in stored):
            log.warning(
                "This model's weights have several bits, which are wiring: only the signs of their "
                "terms flip. --netlist flips what its design really holds."
            )

    def score(self, flips: Bits) -> float:
        return self.judge(self.outputs(flips))

    def outputs(self, flips: Bits) -> NDArray[np.int64]:
        """The value on port `y` for each sample."""
        if self._quick is None:
            return evaluate(flipped(self._network, flips), self._words)
        parts = np.split(self.bits ^ flips, np.cumsum([*self.parts.values()], dtype=int))
        return self._quick.outputs(dict(zip(self.parts, parts, strict=False)))


def _multiplies(layer: AnyLayer) -> bool:
    """Whether a sum has multi-bit weights: more magnitudes than residual binarisation gives."""
    sums = (node for node in layer.nodes if isinstance(node, Sum)) if not layer.window else ()
    return any(len({abs(weight) for weight in node.weights}) > _MOST_SIZES for node in sums)


def as_tables(bits: Bits, sizes: NDArray[np.intp]) -> NDArray[np.uint64]:
    """Cut `bits` into tables of these sizes."""
    entries = np.zeros((len(sizes), 64), bool)
    entries[np.arange(64) < sizes[:, None]] = bits
    return np.packbits(entries, 1, "little").view("<u8").ravel()


class _BitNetwork:
    """Parallel layers on bits, whose stored bits can change without their being compiled again."""

    def __init__(self, network: Network, words: Words) -> None:
        self._words, self._output = np.ascontiguousarray(words.T), network.output
        masks = weight_masks(network)
        self._runners = [_runner(layer, masks) for layer in network.layers]
        widest = max(max(-low, high) for low, high in network.ranges)
        kind = np.dtype(np.int16 if widest < 1 << 15 else np.int64)
        batch = max(_RUN, _BATCH_BYTES // (len(network.ranges) * kind.itemsize))
        self._values = np.empty((len(network.ranges), min(batch, len(words))), kind)

    def outputs(self, stored: Mapping[str, Bits]) -> NDArray[np.int64]:
        for runner in self._runners:
            if runner.layer.name in stored:
                runner.store(stored[runner.layer.name])
        values, (features, samples) = self._values, self._words.shape
        outputs = np.empty(samples, np.int64)
        for start in range(0, samples, batch := values.shape[1]):
            # The last batch overlaps the one before it, and so has the same size.
            rows = slice(min(start, samples - batch), start + batch)
            values[:features], first = self._words[:, rows], features
            for runner in self._runners:
                runner.run(values, values[first : (first := first + len(runner.layer.nodes))])
            outputs[rows] = values[self._output]
        return outputs


class _LayerRunner:
    """A layer that stores nothing, and so runs by its nodes' definitions."""

    def __init__(self, layer: AnyLayer) -> None:
        self.layer = layer

    def store(self, bits: Bits) -> None:
        pass

    def run(self, values: NDArray, results: NDArray) -> None:
        for node, result in zip(self.layer.nodes, results, strict=True):
            result[:] = node.evaluate(values[list(node.sources)])


class _Tables(_LayerRunner):
    def __init__(self, layer: AnyLayer) -> None:
        super().__init__(layer)
        nodes = [node for node in layer.nodes if isinstance(node, Lut)]
        self._counts = np.array([len(node.sources) for node in layer.nodes], np.intp)
        self._sources = np.zeros((len(layer.nodes), MAX_LUT_INPUTS), np.intp)
        for sources, node in zip(self._sources, layer.nodes, strict=True):
            sources[: len(node.sources)] = node.sources
        self._tables = np.array([node.table for node in nodes], np.uint64)

    def store(self, bits: Bits) -> None:
        self._tables = as_tables(bits, 1 << self._counts)

    def run(self, values: NDArray, results: NDArray) -> None:
        _look_up(self._sources, self._counts, self._tables, values, results)


class _Counts(_LayerRunner):
    """Computes each sum as its maximum, less the weights whose input disagrees with their sign.

    A term holds the weights of one node that have the same magnitude, and whose sources are packed
    in the same 64-bit word.
    """

    def __init__(self, layer: AnyLayer, stored: Bits) -> None:
        super().__init__(layer)
        nodes = [node for node in layer.nodes if isinstance(node, Sum)]
        owners = np.repeat(np.arange(len(nodes)), [len(node.sources) for node in nodes])
        weights = np.concatenate([np.array(node.weights, np.int64) for node in nodes])
        sources = np.concatenate([np.array(node.sources, np.intp) for node in nodes])
        self._sources, places = np.unique(sources, return_inverse=True)
        self._order = np.lexsort((places, np.abs(weights), owners))
        owners, places, sizes = (each[self._order] for each in (owners, places, np.abs(weights)))
        opens = np.ones(len(places), bool)
        # A source that is read twice starts a new term, as one word has one bit for it.
        opens[1:] = np.diff([owners, sizes, places // 64]).any(axis=0) | (np.diff(places) == 0)
        self._starts = np.flatnonzero(opens)
        self._places = np.uint64(1) << (places % 64).astype(np.uint64)
        self._terms = (
            np.searchsorted(owners[opens], np.arange(len(nodes) + 1)),
            places[opens] // 64,
            sizes[opens],
            np.bitwise_or.reduceat(self._places, self._starts),
            np.array([node.range_on_bits.high for node in nodes], np.int64),
        )
        self._stored, self._plus = stored, weights > 0
        self.store(self._plus[stored])

    def store(self, bits: Bits) -> None:
        self._plus[self._stored] = bits
        self._signs = np.bitwise_or.reduceat(self._places * self._plus[self._order], self._starts)

    def run(self, values: NDArray, results: NDArray) -> None:
        _count(self._sources, *self._terms, self._signs, values, results)


def _runner(layer: AnyLayer, masks: Mapping[str, Bits]) -> _LayerRunner:
    if layer.kind == Lut.kind and layer.nodes:
        return _Tables(layer)
    if layer.kind == Sum.kind and any(node.sources for node in layer.nodes):
        return _Counts(layer, masks[layer.name])
    return _LayerRunner(layer)


@_operation
def _ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


@cached_jit(parallel=True)
def _look_up(
    sources: NDArray, counts: NDArray, tables: NDArray, values: NDArray, results: NDArray
) -> None:
    for node in prange(len(tables)):
        result, table = results[node], tables[node]
        addresses = np.zeros(len(result), np.uint8)
        for pin in range(counts[node]):
            bits, place = values[sources[node, pin]], np.uint8(1 << pin)
            for sample in range(len(bits)):
                addresses[sample] |= place if bits[sample] else np.uint8(0)
        for sample in range(len(result)):
            result[sample] = table >> np.uint64(addresses[sample]) & np.uint64(1)


@cached_jit(parallel=True)
def _count(
    sources: NDArray,
    bounds: NDArray,
    words: NDArray,
    sizes: NDArray,
    masks: NDArray,
    greatest: NDArray,
    signs: NDArray,
    values: NDArray,
    results: NDArray,
) -> None:
    for run in prange(-(-values.shape[1] // _RUN)):
        start, end = run * _RUN, min((run + 1) * _RUN, values.shape[1])
        packed = np.zeros((-(-len(sources) // 64), _RUN), np.uint64)
        for place in range(len(sources)):
            bits, word = values[sources[place], start:end], packed[place // 64]
            for sample in range(len(bits)):
                word[sample] |= np.uint64(bits[sample]) << np.uint64(place % 64)
        totals = np.empty(_RUN, np.int64)
        for node in range(len(greatest)):
            totals[:] = greatest[node]
            for term in range(bounds[node], bounds[node + 1]):
                word, sign, mask, size = packed[words[term]], signs[term], masks[term], sizes[term]
                for sample in range(_RUN):
                    totals[sample] -= size * _ones((word[sample] ^ sign) & mask)
            result = results[node, start:end]
            for sample in range(len(result)):
                result[sample] = totals[sample]
