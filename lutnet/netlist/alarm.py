"""The decision of a Network with two classes: its threshold, and a check of its inputs' ranges."""

from collections.abc import Mapping, Sequence

from lutnet.data.quantisers import FixedWord, Quantiser
from lutnet.data.words import features_of
from lutnet.netlist.layers import Part
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import Lut, Node, Sum, Threshold, ValueRange


class _Extension:
    """Layers that are added to a Network, and end in a new decision for its first output."""

    def __init__(self, network: Network) -> None:
        self.network, self.builder = network, NetworkBuilder(network.inputs)
        *layers, last = network.layers
        is_old_decision = last.size == 1 and network.output == len(network.ranges) - 1
        for layer in layers if is_old_decision else network.layers:
            self.builder.add(layer)

    def add(self, name: str, nodes: Sequence[Node], part: Part = "head") -> range:
        taken = {layer.name for layer in self.builder.layers}
        return self.builder.add_nodes(f"{name}{len(taken)}" if name in taken else name, nodes, part)

    def finish(self, score: int, decision: Threshold) -> Network:
        (output,) = self.add("decision", [decision])
        return self.network.replace(layers=self.builder.layers, output=output, scores=(score,))


def with_threshold(network: Network, at_least: int) -> Network:
    """Class 1 from a score of `at_least`. Of two scores, that is the second less the first."""
    extension, (score, *second) = _Extension(network), network.scores
    if second:
        (score,) = extension.add("lead", [Sum(sources=network.scores, weights=(-1, 1))])
    return extension.finish(score, Threshold(sources=(score,), at_least=at_least))


def with_range_check(network: Network, ranges: Mapping[int, ValueRange], pins: int) -> Network:
    """A score above all others wherever one of these inputs is outside its range.

    The comparisons are gathered by tables of so many `pins`.
    """
    extension, (score,) = _Extension(network), network.scores
    comparisons, inside = [], []
    for source, (low, high) in ranges.items():
        word = network.ranges[source]
        for at_least, level in (low, 1), (high + 1, 0):
            if word.low < at_least <= word.high:
                comparisons.append(Threshold(sources=(source,), at_least=at_least))
                inside.append(level)
    if not comparisons:
        return network
    bits = extension.add("bounds", comparisons, "encoder")
    while len(bits) > 1 or any(inside):
        tables = []
        for first in range(0, len(bits), pins):
            levels = inside[first : first + pins]
            usual = sum(level << pin for pin, level in enumerate(levels))
            table = (1 << (1 << len(levels))) - 1 - (1 << usual)
            tables.append(Lut(sources=tuple(bits[first : first + pins]), table=table))
        bits, inside = extension.add("outside", tables, "layers"), [0] * len(tables)
    # The flag becomes a new top bit, which takes no adder.
    flag = 1 << network.ranges[score].width
    (score,) = extension.add("checked", [Sum(sources=(score, bits[0]), weights=(1, flag))])
    return extension.finish(score, Threshold(sources=(score,), at_least=flag))


def with_threshold_port(network: Network, at_least: int) -> Network:
    """The same decision from one score, but against a last input word, which is `at_least`."""
    low, high = network.ranges[network.scores[0]]
    # One more than the greatest score turns the alarm off.
    scores = ValueRange(*getattr(network.target, "score_word", None) or (low, high))
    word = ValueRange.union([scores, ValueRange(0, high + 1)])
    name, count = "threshold", len(network.inputs)
    while any(each.name == name for each in network.inputs):
        name += "_"
    port = FixedWord(
        name=name, bits=word.width, signed=word.signed, missing=at_least, is_threshold=True
    )

    def moved(number: int) -> int:
        return number + (number >= count)

    layers = [
        layer.model_copy(update={"nodes": tuple(node.rewired(moved) for node in layer.nodes)})
        for layer in network.parallel_layers()
    ]
    network = network.rewired(layers, moved).replace(inputs=(*network.inputs, port))
    extension, (score,) = _Extension(network), network.scores
    (excess,) = extension.add("excess", [Sum(sources=(score, count), weights=(1, -1))])
    return extension.finish(score, Threshold(sources=(excess,), at_least=0))


def with_kept_threshold(network: Network, inputs: Sequence[Quantiser]) -> Network:
    """With the word that the threshold's port has among an earlier model's `inputs`, if any."""
    if not len(inputs) == len(network.inputs) > len(features_of(network.inputs)):
        return network
    threshold = inputs[-1].model_copy(update={"missing": network.inputs[-1].missing})
    return network.replace(inputs=(*network.inputs[:-1], threshold))


def threshold_of(network: Network) -> int | None:
    """The least score that gives class 1, if the class follows from one score by a threshold."""
    if len(features_of(network.inputs)) < len(network.inputs):
        return network.inputs[-1].missing
    number = len(network.inputs)
    for layer in network.layers:
        if not layer.window and 0 <= network.output - number < layer.size:
            node = layer.nodes[network.output - number]
            if isinstance(node, Threshold) and node.sources == network.scores:
                return node.at_least
        number += layer.size
    return None
