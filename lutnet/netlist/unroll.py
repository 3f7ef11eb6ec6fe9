"""A Network with sliding layers as a fully parallel one, with nodes for every window position."""

from collections.abc import Sequence
from itertools import count
from math import prod

from lutnet.errors import LutnetError
from lutnet.netlist.layers import AnyLayer, Convolution, LayerBuilder, Pool, Tiled
from lutnet.netlist.network import Network, channel_ranges
from lutnet.netlist.nodes import Lut, Sum, ValueRange
from lutnet.netlist.window import OUTSIDE, Window

MAX_CONNECTIONS = 20_000_000


def check_unrolled_size(network: Network, most: int = MAX_CONNECTIONS) -> None:
    if (size := sum(map(connections, network.layers))) > most:
        raise LutnetError(
            f"Fully parallel, this network would have {size:,} connections, "
            f"and the most is {most:,}."
        )


def unroll(network: Network) -> Network:
    """The same function in parallel layers. Step `S` of sliding layer `L` becomes layer `L_S`."""
    if not network.has_maps:
        return network
    check_unrolled_size(network)
    copier = _Copier(network)
    new = list(range(len(network.inputs)))
    for layer in network.layers:
        if window := layer.window:
            channels = channel_ranges(window, network.ranges[: len(new)])
            new += copier.slide(layer, window, channels, new[-prod(window.shape) :])
        else:
            copier.copy(layer, [new], layer.name)
    return network.rewired(copier.builder.layers, new.__getitem__)


def connections(layer: AnyLayer) -> int:
    """About how many sources its nodes have in all, once it is unrolled."""
    match layer:
        case Convolution():
            return layer.size * layer.window.size
        case Tiled():
            return layer.size * layer.tiles * max(len(unit.nodes) for unit in layer.units)
        case Pool():
            return layer.size * layer.window.taps
    return prod(layer.shape[1:]) * sum(len(node.sources) for node in layer.nodes)


class _Copier:
    def __init__(self, network: Network) -> None:
        self.builder = LayerBuilder(len(network.inputs))
        self._names = {layer.name for layer in network.layers}

    def copy(self, layer: AnyLayer, scopes: list[list[int]], name: str, **changes: str) -> None:
        """Copy a parallel layer once per scope. A scope maps old numbers to new, and grows."""
        nodes = [node.rewired(scope.__getitem__) for node in layer.nodes for scope in scopes]
        update = {"name": name, "nodes": tuple(nodes), **changes}
        numbers = self.builder.add(layer.model_copy(update=update))
        for place, scope in enumerate(scopes):
            scope += numbers[place :: len(scopes)]

    def slide(
        self, layer: AnyLayer, window: Window, channels: Sequence[ValueRange], read: list[int]
    ) -> list[int]:
        kernel, pixels = layer.kernel, prod(window.shape[1:])
        flags = fills = range(0)
        if window.padded:
            bits = (Lut(sources=(), table=0), Lut(sources=(), table=1))
            flags = self.builder.add_nodes(self._name(layer, "flags"), bits, layer.part)
            # Each channel's padding is a constant that has the range of that channel.
            constants = (
                Sum(sources=tuple(flags), weights=(high - fill, fill - low), bias=low)
                for (low, high), fill in zip(channels, kernel.fills, strict=True)
            )
            fills = self.builder.add_nodes(self._name(layer, "padding"), constants, layer.part)
        scopes = [
            [
                fills[channel] if pixel == OUTSIDE else read[channel * pixels + pixel]
                for channel in range(window.channels)
                for pixel in taps
            ]
            + ([flags[pixel == OUTSIDE] for pixel in taps] if kernel.flagged else [])
            for taps in window.pixels().tolist()
        ]
        for step in kernel.layers:
            self.copy(step, scopes, self._name(layer, step.name), part=layer.part)
        return [scope[output] for output in kernel.outputs for scope in scopes]

    def _name(self, layer: AnyLayer, step: str) -> str:
        names = (f"{layer.name}_{step}{number or ''}" for number in count())
        self._names.add(name := next(name for name in names if name not in self._names))
        return name
