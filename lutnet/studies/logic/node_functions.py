"""The Boolean functions that a Network's nodes learned."""

from collections.abc import Container, Iterator, Sequence
from math import prod

from lutnet.boolean.table import TruthTable
from lutnet.boolean.threshold import Neuron
from lutnet.netlist.layers import AnyLayer
from lutnet.netlist.network import Block, Netlist, Network
from lutnet.netlist.nodes import Lut, Sum, Threshold
from lutnet.netlist.plain import bit_weights

_Sums = frozenset[tuple[tuple[int, ...], int]]
"""The sorted weights and the bias of each sum that a value may be."""


def node_functions(network: Network) -> dict[str, TruthTable | Neuron]:
    """Each distinct table, and each neuron outside the head, named after its first node.

    A neuron is a threshold on a sum, and the order of its weights is ignored. A table counts as a
    function of its inputs. A convolution counts once, at a window position without padding, since
    the padding's constants were not learned.
    """
    names: dict[TruthTable | Neuron, str] = {}
    values = [_Sums()] * len(network.inputs)
    for layer in network.layers:
        if window := layer.window:
            pixels, end = prod(window.shape[1:]), len(values)
            first = end - window.channels * pixels
            kernel, block = layer.kernel, Block.of_kernel(layer, network.ranges[first:end:pixels])
            channels = (_Sums().union(*values[i : i + pixels]) for i in range(first, end, pixels))
            inner = window.spread(channels)
            flags = range(len(inner), len(block.inputs))
            inner += [_Sums()] * len(flags)
            found = list(_functions(block, kernel.layers, inner, layer, flags))
            values += [inner[output] for output in kernel.outputs for _ in range(window.positions)]
        else:
            found = list(_functions(network, [layer], values, layer))
        for function, name in found:
            names.setdefault(function, name)
    return {name: function for function, name in names.items()}


def _functions(
    netlist: Netlist,
    steps: Sequence[AnyLayer],
    values: list[_Sums],
    layer: AnyLayer,
    flags: Container[int] = (),
) -> Iterator[tuple[TruthTable | Neuron, str]]:
    """The functions of the `steps` that make up `layer`. Their values are appended to `values`."""
    for step in steps:
        for index, node in enumerate(step.nodes):
            name = f"{layer.name}_" * (step is not layer) + f"{step.name}[{index}]"
            sums = _Sums()
            if isinstance(node, Lut):
                table = TruthTable(len(node.sources), node.table)
                yield table, f"{name} = {table}"
            elif isinstance(node, Sum):
                ranges = [netlist.ranges[source] for source in node.sources if source not in flags]
                terms = zip(node.sources, node.weights, strict=True)
                own = node.model_copy(update={"weights": [w for s, w in terms if s not in flags]})
                sums = _Sums([(tuple(sorted(bit_weights(own, ranges))), node.bias)])
            elif isinstance(node, Threshold) and layer.part != "head":
                for place, (weights, bias) in enumerate(sorted(values[node.sources[0]])):
                    neuron = Neuron(weights, node.at_least - bias)
                    yield neuron, f"{name}[{place}]" if place else name
            values.append(sums)
