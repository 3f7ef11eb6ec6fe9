"""Lipschitz constants of a Network: from its input words to each layer, and to its scores."""

import time
from collections.abc import Callable
from dataclasses import replace

from lutnet.boolean.circuit import CircuitBuilder, Nets
from lutnet.boolean.lipschitz.coding import Coding, TwosComplement
from lutnet.boolean.lipschitz.metric import Metric, Space, Word
from lutnet.boolean.lipschitz.ports import INPUT, OUTPUT, Reading
from lutnet.boolean.lipschitz.search import Bounds, Search
from lutnet.boolean.lipschitz.subject import Subject
from lutnet.data.targets import Classes
from lutnet.errors import LutnetError
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Sum
from lutnet.netlist.plain import bit_weights, build_network
from lutnet.netlist.unroll import check_unrolled_size, unroll

MAX_CONNECTIONS = 1_000_000
_SCORES_FIRST = 0.6
"""The share of the time limit that is spent on the scores, before the layers are searched."""


class LayerBounds(Bounds):
    """Bounds from the inputs to a layer's values. The witness lists only the values that differ."""

    name: str
    nodes: int


def network_bounds(
    network: Network,
    reading: Reading,
    *,
    method: str,
    seed: int,
    seconds: float,
    report: Callable[[str, Search], None],
) -> tuple[Bounds, list[LayerBounds]]:
    """The bounds for the scores, or the output if there are none, and for each layer up to them."""
    check_unrolled_size(network, MAX_CONNECTIONS)
    network.require_no_delays("A Lipschitz constant")
    network = unroll(network)
    deadline = time.monotonic() + seconds
    if OUTPUT in {*reading.coding, *reading.word} - {word.name for word in network.inputs}:
        raise LutnetError("A model's scores are numbers already: they take a metric alone.")
    builder = CircuitBuilder()
    x = builder.input("x", sum(word.bits for word in network.inputs))
    values = build_network(builder, network, x)
    if INPUT not in reading.coding:
        signed = {word.name: TwosComplement.name for word in network.inputs if word.signed}
        reading = replace(reading, coding={**signed, **reading.coding})
    inputs, _ = reading.spaces({w.name: values[i] for i, w in enumerate(network.inputs)}, {})
    final = network.scores or (network.output,)
    watched = [*values[len(network.inputs) :], *(values[number] for number in final)]
    subject = Subject(builder.finish({"values": [net for nets in watched for net in nets]}), inputs)

    metric = reading.metric.get(OUTPUT, "l1")
    words = _words(network, values, "l1" if callable(metric) else metric)
    names = ["y"]
    if network.scores and isinstance(network.target, Classes):
        names = [f"score {label}" for label in network.target.labels[-len(final) :]]
    ends = (
        replace(words[n], name=name, metric=metric) for n, name in zip(final, names, strict=True)
    )
    whole = Search(subject, Space(ends), method, seed)

    layers: dict[str, tuple[int, Search]] = {}
    first = len(network.inputs)
    for layer in network.layers:
        numbers = tuple(range(first, first := first + len(layer.nodes)))
        if numbers == final:
            layers[layer.name] = len(numbers), whole
        elif numbers and numbers[0] <= max(final):
            space = Space(words[number] for number in numbers)
            layers[layer.name] = len(numbers), Search(subject, space, method, seed)

    def spend(share: float, name: str, search: Search) -> None:
        search.tighten(share * (deadline - time.monotonic()), lambda: report(name, search))

    spend(_SCORES_FIRST, "scores", whole)
    inner = {name: search for name, (_, search) in layers.items() if search is not whole}
    for turn, (name, search) in enumerate(inner.items()):
        if whole.pair:
            search.offer(*whole.pair)
        spend(1 / (len(inner) - turn), name, search)
        if search.pair:
            whole.offer(*search.pair)
    for name, search in (("scores", whole), *inner.items()):
        spend(1, name, search)
    return whole.bounds(), [
        LayerBounds(name=name, nodes=count, **_changes_only(search.bounds()))
        for name, (count, search) in layers.items()
    ]


def _words(network: Network, values: list[Nets], metric: Metric) -> list[Word]:
    """A word for every value."""
    words = [
        Word(word.name, nets, (TwosComplement if word.signed else Coding)(word.bits), metric)
        for word, nets in zip(network.inputs, values, strict=False)
    ]
    for layer in network.layers:
        for index, node in enumerate(layer.nodes):
            nets, addends = values[len(words)], None
            coding = TwosComplement if network.ranges[len(words)].signed else Coding
            if isinstance(node, Sum):
                weights = bit_weights(node, [network.ranges[s] for s in node.sources])
                bits = (bit for source in node.sources for bit in values[source])
                addends = tuple(zip(bits, weights, strict=True))
            words.append(Word(f"{layer.name}[{index}]", nets, coding(len(nets)), metric, addends))
    return words


def _changes_only(bounds: Bounds) -> dict:
    fields = bounds.model_dump()
    if witness := fields["witness"]:
        first, second = witness["first"], witness["second"]
        for name in [n for n, value in first["outputs"].items() if value == second["outputs"][n]]:
            for point in (first, second):
                del point["outputs"][name]
                point["patterns"].pop(name, None)
    return fields
