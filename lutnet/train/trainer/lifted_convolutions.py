"""A stored convolutional Network, taken apart into the layers that a recipe could list.

It undoes the export of `XnorConvolution`, `XnorScores` and `ClippedChannels`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lutnet.netlist.layers import AnyLayer, Convolution, Layer, Pool
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Sum, Threshold
from lutnet.train.encoders import ClippedChannels, SaturatingCode
from lutnet.train.trainer.lifted import NotLiftableError
from lutnet.train.trainer.lifted_neurons import LiftedNeurons, NeuronLayer, listed_layer


def lifted_convolutions(network: Network) -> LiftedNeurons:
    """Each convolution, with the pooling and the thresholds that follow it, becomes one layer."""
    sliding = [layer for layer in network.layers if layer.window]
    if clipped_channels(network):
        del sliding[0]
    elif len(set(network.input_ranges)) > 1 or network.input_ranges[0].signed:
        raise NotLiftableError
    starts = [index for index, layer in enumerate(sliding) if isinstance(layer, Convolution)]
    if starts[:1] != [0] or not network.layers[0].window or network.other_outputs:
        raise NotLiftableError
    ends, classes = [*starts[1:], len(sliding)], len(getattr(network.target, "labels", ()))
    layers = [
        _layer(sliding[start:end], gives_scores=bool(classes) and end == len(sliding))
        for start, end in zip(starts, ends, strict=True)
    ]
    after = next((layer.nodes[0] for layer in network.layers if not layer.window), None)
    is_count = isinstance(after, Sum) and after.weights == (1,) * sliding[-1].size
    if not layers[0].listed.kernel or not (sliding[-1].size == classes if classes else is_count):
        raise NotLiftableError
    return LiftedNeurons(network, layers)


def clipped_channels(network: Network) -> ClippedChannels | None:
    """The encoder that cuts whole words to short codes, if the Network begins with one."""
    layer = network.layers[0]
    if not (isinstance(layer, Layer) and layer.window and layer.part == "encoder"):
        return None
    ends = [node.at_least for node in layer.nodes if isinstance(node, Threshold)]
    widths = [len(node.sources) for node in layer.nodes if isinstance(node, Sum)]
    if not len(ends) == 2 * len(widths) == 2 * layer.window.channels:
        raise NotLiftableError
    clips = [
        SaturatingCode(low, (end - low).bit_length() - 1 - bits, bits)
        for low, end, bits in zip(ends[::2], ends[1::2], widths, strict=True)
    ]
    return ClippedChannels(layer.window.shape, clips)


def _layer(layers: Sequence[AnyLayer], *, gives_scores: bool) -> NeuronLayer:
    convolution, *rest = layers
    assert isinstance(convolution, Convolution)
    window, weights, neurons = convolution.window, convolution.weights, convolution.channels
    pool = next((layer for layer in rest if isinstance(layer, Pool)), None)
    kinds = [layer.kind for layer in rest]
    keys: dict[str, Any] = {}
    limits = np.zeros((1, neurons))
    if gives_scores:
        is_known = not (rest or convolution.sign) and window.is_whole
    elif convolution.sign:
        is_known = kinds in ([], ["pool"])
    else:
        found = [n.at_least for each in rest[:1] for n in each.nodes if isinstance(n, Threshold)]
        keys["bits"] = (len(found) // neurons).bit_length()
        is_known = kinds in (["slide"], ["slide", "pool", "slide"])
        is_known &= 1 < keys["bits"] <= 4 and len(found) == neurons * ((1 << keys["bits"]) - 1)
        limits = np.reshape(found, (-1, neurons)) if is_known else limits
    if not is_known or (convolution.fill and not convolution.bipolar):
        raise NotLiftableError
    if not gives_scores:
        keys["nodes"] = neurons
        limits = limits - 0.5
    if not window.is_whole:
        keys |= {"kernel": window.kernel, "stride": window.stride, "padding": window.padding}
        keys["fill"] = convolution.fill if convolution.bipolar else -1
    if pool:
        if pool.window.padded or pool.window.stride != pool.window.kernel or window.is_whole:
            raise NotLiftableError
        keys["pool"] = pool.window.kernel

    # The trainer's sums take bits as 0 and 1, and have no bias.
    boundaries = limits - convolution.biases
    if convolution.bipolar:
        boundaries = (boundaries + weights.sum(axis=1)) / 2
    # Export negates the weights of a neuron that falls, and pools it by the least.
    falls = np.isin(np.arange(neurons), pool.least if pool else ())
    directions = np.where(falls, -1, 1).astype(np.int8)
    listed = listed_layer(np.count_nonzero(weights, axis=1), window.size, **keys)
    return NeuronLayer(listed, weights * directions[:, None], boundaries * directions, falls=falls)
