"""Tiny hand-built Networks, and what their mapped hardware computes."""

from itertools import product

import numpy as np

from lutnet.boolean.simulate import simulate
from lutnet.data.targets import Value
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Argmax, Lut, Sum, Threshold
from lutnet.targets.families import FAMILIES
from tests.netlist.lowering import lower
from tests.networks import random_table, word_inputs

TARGETS = list(product(FAMILIES, ("area", "depth")))


def stack(widths, *layers, scores=()):
    """Layers, each a list of nodes, on words of these widths. The last node is the output."""
    builder = NetworkBuilder(word_inputs(widths))
    for index, nodes in enumerate(layers):
        part = "head" if isinstance(nodes[0], Sum | Argmax) else "layers"
        builder.add_nodes(f"step{index}", nodes, part)
    return builder.finish(output=builder.size - 1, target=Value(), scores=scores)


def lut(table, *sources):
    return Lut(sources=sources, table=table)


def count(sources):
    return Sum(sources=tuple(sources), weights=(1,) * len(sources))


def gather(sources):
    """A sum that needs no logic, and shows each of its bits on the output."""
    return Sum(sources=tuple(sources), weights=tuple(1 << i for i in range(len(sources))))


def reach(source, at_least):
    return Threshold(sources=(source,), at_least=at_least)


def popcount(bits):
    return stack([1] * bits, [count(range(bits))])


def voting(classes, vote_inputs, pixels=200, seed=0):
    """For each class, a random table of each size in `vote_inputs`; then sums and an argmax."""
    rng = np.random.default_rng(seed)
    votes = [
        lut(random_table(rng, size), *rng.choice(pixels, size, replace=False).tolist())
        for size in list(vote_inputs) * classes
    ]
    each, end = len(vote_inputs), pixels + len(votes)
    sums = [count(range(start, start + each)) for start in range(pixels, end, each)]
    return stack([1] * pixels, votes, sums, [Argmax(sources=tuple(range(end, end + classes)))])


def all_words(network):
    words = np.indices([1 << word.bits for word in network.inputs]).reshape(len(network.inputs), -1)
    return words.T + np.array(network.input_ranges)[:, 0]


def ports(network, words, *target, **options):
    """Each output port of the mapped design as [sample, bit]."""
    return circuit_ports(lower(network, *target, **options), network, words)


def circuit_ports(circuit, network, words):
    columns = [
        words[:, [feature]].astype(np.int64) >> np.arange(word.bits) & 1
        for feature, word in enumerate(network.inputs)
    ]
    return simulate(circuit, {"x": np.hstack(columns)})


def number(bits):
    return bits.astype(np.int64) @ (1 << np.arange(bits.shape[1]))


def outputs(network, words, *target, **options):
    return number(ports(network, words, *target, **options)["y"])


def defined(network, words):
    return network.trace(words)[network.output]
