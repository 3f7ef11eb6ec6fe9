"""A stored Network of binary neurons, taken apart into the layers that a recipe could list."""

from collections import Counter
from functools import cache
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import COPY
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import BIT, Lut, Sum, Threshold
from lutnet.netlist.passes import simplify
from lutnet.train.settings import Layers, ListedLayer
from lutnet.train.trainer.lifted import NotLiftableError

_MOST_REPEATS = 1.25
"""A weight of 2 becomes two weights of 1. Too many would drift apart and outgrow the budget."""
_EVEN_FAN_IN = 0.25

Input = tuple[int, int]
"""A value, and which copy of it: a neuron reads a value as often as its weight says."""


class NeuronLayer(NamedTuple):
    """Each neuron adds up its weights times its inputs, or else its tables."""

    listed: ListedLayer
    weights: NDArray[np.int8]
    """[neuron, input], each -1, 0 or +1."""
    boundaries: NDArray[np.float64]
    """[step, neuron]: the sums at which the output steps. For scores, minus their biases."""
    tables: list[list[Lut]] | None = None
    """Those of each neuron, on the places of the layer's inputs."""
    falls: NDArray[np.bool_] | None = None
    """The neurons whose output falls as the sum rises."""


class LiftedNeurons(NamedTuple):
    """`bits` are the values that a dense first layer reads. A convolution reads a feature map."""

    network: Network
    layers: list[NeuronLayer]
    bits: tuple[int, ...] = ()

    @property
    def listed(self) -> Layers:
        return tuple(layer.listed for layer in self.layers)


def listed_layer(sizes: NDArray[Any], inputs: int, **keys: Any) -> ListedLayer:
    """A layer that is pruned to these `sizes` of neurons, out of so many `inputs` each."""
    if "k" not in keys:
        # Learned wiring gives all neurons as many weights, which would undo an uneven layer.
        is_even = np.abs(sizes - sizes.mean()).mean() <= _EVEN_FAN_IN * sizes.mean()
        keys["wiring"] = "learned" if is_even else "fixed"
    return ListedLayer(prune=max(0, 1 - max(1, sizes.sum()) / len(sizes) / inputs), **keys)


def word_of_bits(network: Network) -> dict[int, int]:
    """For each value of the encoder, the one input word that it comes from."""
    words = {number: number for number in range(len(network.inputs))}
    for number, layer, node in network.numbered():
        read = {words.get(source) for source in node.sources}
        is_direct = max(node.sources, default=0) < len(network.inputs)
        is_encoder = layer.part == "encoder" or (is_direct and not isinstance(node, Sum | Lut))
        if is_encoder and len(read) == 1 and (word := read.pop()) is not None:
            words[number] = word
    return words


class _Terms(NamedTuple):
    """A neuron gives 1 if its weighted bits add up to `least` or more."""

    weights: dict[int, int]
    least: int


class DenseLifter:
    """Sorts neurons into layers. A bit that skips a layer passes through a neuron of one weight."""

    def __init__(self, network: Network) -> None:
        if network.other_outputs or network.history:
            raise NotLiftableError
        self.network = network = simplify(network)
        self.nodes = {number: node for number, _, node in network.numbered()}
        self.encoder = word_of_bits(network)
        self.depth = cache(self._depth)

    def lifted(self) -> LiftedNeurons:
        network, layers = self.network, list[NeuronLayer]()
        classes = len(getattr(network.target, "labels", ()))
        results = network.scores or [network.output]
        sums = [self._terms_of(count, 0) for each in results for count in self._counts(each)]
        if len(sums) == 1 and classes == 2:
            sums = self._as_two_scores(sums[0])
        if len(sums) != max(1, classes):
            raise NotLiftableError
        unit = gcd(*(weight for each in sums for weight in each.weights.values())) or 1
        sums = [
            _Terms({value: weight // unit for value, weight in own.items()}, round(least / unit))
            for own, least in sums
        ]
        if classes:
            level = max(map(self._depth_of, sums))
        else:
            # A value is a plain count of the last layer's bits, so those carry the signs.
            (votes,) = (each.weights for each in sums)
            level = max([1, *map(self.depth, votes)])
            sums = [self._neuron(v, level, w < 0) for v, w in votes.items() for _ in range(abs(w))]
        while level:
            layer, inputs = self._layer(sums, level, gives_scores=bool(classes and not layers))
            layers.insert(0, layer)
            level -= 1
            sums = [self._neuron(value, level) for value, _ in inputs] if level else []
        return LiftedNeurons(network, layers, tuple(value for value, _ in inputs))

    def _counts(self, value: int) -> list[int]:
        """The sums of bits behind a score or a value."""
        if (node := self.nodes.get(value)) is None:
            raise NotLiftableError
        words = [source for source in node.sources if not self._is_bit(source)]
        if isinstance(node, Sum) and not words:
            return [value]
        return [count for word in words for count in self._counts(word)]

    def _as_two_scores(self, count: _Terms) -> list[_Terms]:
        """Class 0 gets a constant score, just under the threshold on the count."""
        decision = self.nodes.get(self.network.output)
        at_least = decision.at_least if isinstance(decision, Threshold) else 0
        return [_Terms({}, 1 - at_least), count]

    def _is_bit(self, value: int) -> bool:
        return BIT.holds(self.network.ranges[value])

    def _terms_of(self, value: int, at_least: int) -> _Terms:
        node, weights = self.nodes.get(value), Counter[int]()
        if not isinstance(node, Sum) or not all(map(self._is_bit, node.sources)):
            raise NotLiftableError
        for source, weight in zip(node.sources, node.weights, strict=True):
            weights[source] += weight
        return _Terms(dict(weights), at_least - node.bias)

    def _is_table(self, value: int) -> bool:
        return value not in self.encoder and isinstance(self.nodes[value], Lut)

    def _depth(self, value: int) -> int:
        """The layer that gives a bit. A table lies in the layer of the neuron that counts it."""
        if not self._is_bit(value):
            raise NotLiftableError
        if value in self.encoder:
            return 0
        node = self.nodes[value]
        if isinstance(node, Lut):
            return 1 + max(map(self.depth, node.sources), default=0)
        if not isinstance(node, Threshold):
            raise NotLiftableError
        return self._depth_of(self._terms_of(node.sources[0], node.at_least))

    def _depth_of(self, terms: _Terms) -> int:
        return max([1, *(self.depth(each) + (not self._is_table(each)) for each in terms.weights)])

    def _neuron(self, value: int, level: int, inverted: bool = False) -> _Terms:
        node, terms = self.nodes.get(value), _Terms({value: 1}, 1)
        if isinstance(node, Threshold) and self.depth(value) == level:
            terms = self._terms_of(node.sources[0], node.at_least)
        negated = {source: -weight for source, weight in terms.weights.items()}
        return _Terms(negated, 1 - terms.least) if inverted else terms

    def _layer(
        self, neurons: list[_Terms], level: int, *, gives_scores: bool
    ) -> tuple[NeuronLayer, list[Input]]:
        """The layer of these neurons, and the inputs that it reads."""
        terms = [pair for each in neurons for pair in each.weights.items()]
        if not terms or sum(abs(weight) for _, weight in terms) > _MOST_REPEATS * len(terms) + 8:
            raise NotLiftableError
        tables = {v for v, _ in terms if self._is_table(v) and self.depth(v) == level}
        nodes = None if gives_scores else len(neurons)
        sizes = np.array([sum(map(abs, each.weights.values())) for each in neurons])
        boundaries = np.array([[each.least - 0.5 * bool(nodes) for each in neurons]])
        if tables:
            own = [self._tables(each, tables) for each in neurons]
            read = sorted({source for each in own for table in each for source in table.sources})
            places = {value: place for place, value in enumerate(read)}
            own = [[table.rewired(places.__getitem__) for table in each] for each in own]
            # A table that is subtracted is added inverted, which makes the sum 1 more.
            boundaries += [sum(-w for w in each.weights.values() if w < 0) for each in neurons]
            k = max(2, *(len(table.sources) for each in own for table in each))
            listed = listed_layer(sizes, max(1, len(read)), kind="lutnet", nodes=nodes, k=k)
            weights = np.zeros((len(neurons), len(read)), np.int8)
            return NeuronLayer(listed, weights, boundaries, own), [(value, 0) for value in read]
        inputs = sorted({(value, copy) for value, weight in terms for copy in range(abs(weight))})
        columns = {each: column for column, each in enumerate(inputs)}
        weights = np.zeros((len(neurons), len(inputs)), np.int8)
        for row, neuron in zip(weights, neurons, strict=True):
            for value, weight in neuron.weights.items():
                row[[columns[value, copy] for copy in range(abs(weight))]] = np.sign(weight)
        listed = listed_layer(sizes, len(inputs), kind="bnn", nodes=nodes)
        return NeuronLayer(listed, weights, boundaries), inputs

    def _tables(self, neuron: _Terms, tables: set[int]) -> list[Lut]:
        found = []
        for value, weight in neuron.weights.items():
            node = self.nodes[value] if value in tables else Lut(sources=(value,), table=COPY)
            assert isinstance(node, Lut)
            found += [node.inverse if weight < 0 else node] * abs(weight)
        return found
