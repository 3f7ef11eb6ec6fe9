"""Taking a part out of a Network's parallel layers, to build it into another Network."""

from collections.abc import Collection, Iterable, Mapping

from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.network import Network


def ancestors(network: Network, values: Iterable[int]) -> set[int]:
    """`values`, and every value that they depend on."""
    found = set(values)
    for number, _, node in reversed(list(network.numbered())):
        if number in found:
            found.update(node.sources)
    return found


def copy_nodes(
    network: Network,
    values: Collection[int],
    builder: LayerBuilder,
    places: Mapping[int, int],
    stem: str = "",
) -> dict[int, int]:
    """Add the nodes of `values` to `builder`, and give the new number of every old value.

    `places` has the new numbers of the other values that those nodes read. The layers keep their
    names, unless there is a `stem` to number them after.
    """
    places, first = dict(places), len(network.inputs)
    for index, layer in enumerate(network.parallel_layers()):
        own = {n: node for n, node in enumerate(layer.nodes, first) if n in values}
        nodes = [node.rewired(places.__getitem__) for node in own.values()]
        name = f"{stem}{index}" if stem else layer.name
        places |= zip(own, builder.add_nodes(name, nodes, layer.part), strict=True)
        first += layer.size
    return places
