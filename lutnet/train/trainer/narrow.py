"""Cutting each word that is scaled off the chip down to the bits that a network reads."""

from lutnet.data.quantisers import Quantiles, Quantiser, Range
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Bit, Node, Threshold


def narrow(network: Network) -> Network:
    """The same function of the features, without the low bits that nothing reads."""
    unread = [
        word.bits - 1 if isinstance(word, Range | Quantiles) else 0 for word in network.inputs
    ]
    for value in network.results:
        if value < len(unread):
            unread[value] = 0
    for _, _, node in network.numbered():
        for source in node.sources:
            if source < len(unread):
                unread[source] = min(unread[source], _lowest_bit_read(node))

    def shifted(node: Node) -> Node:
        if not node.sources or node.sources[0] >= len(unread):
            return node
        shift = unread[node.sources[0]]
        if isinstance(node, Bit):
            return node.model_copy(update={"position": node.position - shift})
        if isinstance(node, Threshold):
            return node.model_copy(update={"at_least": node.at_least >> shift})
        return node

    return network.replace(
        inputs=tuple(map(_coarser, network.inputs, unread)),
        layers=tuple(
            layer.model_copy(update={"nodes": tuple(map(shifted, layer.nodes))})
            for layer in network.layers
        ),
    )


def _lowest_bit_read(node: Node) -> int:
    if isinstance(node, Bit):
        return node.position
    if isinstance(node, Threshold) and node.at_least > 0:
        return (node.at_least & -node.at_least).bit_length() - 1
    return 0


def _coarser(word: Quantiser, shift: int) -> Quantiser:
    if not isinstance(word, Range | Quantiles):
        return word
    stride = 1 << shift
    # A power of two scales a float exactly, so no value moves across a boundary.
    scale = (
        {"step": word.step * stride}
        if isinstance(word, Range)
        else {"edges": word.edges[stride - 1 :: stride]}
    )
    return word.model_copy(
        update={"bits": word.bits - shift, "missing": word.missing >> shift, **scale}
    )
