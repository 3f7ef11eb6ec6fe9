"""Training binary neurons that begin as a model which the user already has."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.data.metrics import values
from lutnet.data.samples import Samples
from lutnet.data.targets import Value
from lutnet.data.words import Words, features_of
from lutnet.netlist.evaluate import Evaluator, evaluate
from lutnet.netlist.extract import ancestors, copy_nodes
from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Lut
from lutnet.train.containers import Concat
from lutnet.train.heads import ValueHead
from lutnet.train.lutnet import LutnetHead, LutnetLayer, Neurons
from lutnet.train.spatial import XnorConvolution
from lutnet.train.trainer.coding import InputCoding
from lutnet.train.trainer.layered import Layered
from lutnet.train.trainer.lifted_convolutions import clipped_channels
from lutnet.train.trainer.lifted_neurons import LiftedNeurons, NeuronLayer, word_of_bits
from lutnet.train.trainer.shapes import classes_of

_WEIGHT = 0.3
"""The size that the real weight behind each sign begins with. A larger one is slower to flip."""
_MOST_SURVEYED = 20_000_000  # Values of one layer.


class KeptBits(nn.Module):
    """An encoder that gives these `bits` of a Network, each of which comes from one input word."""

    def __init__(self, network: Network, bits: Sequence[int]) -> None:
        super().__init__()
        self.network, self.bits, words = network, bits, word_of_bits(network)
        self.features = torch.tensor([words[bit] for bit in bits])
        self._evaluate = Evaluator(network, bits)

    def forward(self, words: Tensor) -> Tensor:
        # The word of a threshold's port comes last, and no bit depends on it.
        words = nn.functional.pad(words, (0, len(self.network.inputs) - words.shape[1]))
        return torch.from_numpy(self._evaluate(words.numpy())).float()

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        needed = ancestors(self.network, self.bits)
        places = copy_nodes(self.network, needed, builder, dict(enumerate(sources)), "encoder")
        return [places[bit] for bit in self.bits]


def kept_coding(lifted: LiftedNeurons, samples: Samples) -> InputCoding:
    """The words and the encoder of the model, as they are."""
    network, is_image = lifted.network, samples.image_shape is not None
    words = tuple(features_of(network.inputs))
    if window := network.layers[0].window:
        return InputCoding(
            words, clipped_channels(network) or nn.Identity(), is_image, window.shape
        )
    return InputCoding(words, Concat([KeptBits(network, lifted.bits)]), is_image)


class NeuronStart:
    """Torch layers that give the model's own answers, with batch norms fitted to `words`.

    Called with a model of the same layers, which may be narrower, it sets that model's weights.
    """

    @torch.no_grad()
    def __init__(
        self, lifted: LiftedNeurons, coding: InputCoding, words: Words, fits: bool
    ) -> None:
        """`fits` says that the model is within the budget as it is."""
        network, self.fits = lifted.network, fits
        shape, bits = coding.model_input
        built = Layered(lifted.listed, shape, bits, classes_of(network.target), 0)
        self.layers = [module for module in built.modules if isinstance(module, Neurons)]
        words = words[: 2 + _MOST_SURVEYED // max(layer.size for layer in network.layers)]
        x = coding.module(torch.from_numpy(words[:, : len(coding.quantisers)].astype(np.int64)))
        self.spreads: list[Tensor] = []
        """For each layer, how much each neuron's output varies."""
        for layer, given in zip(self.layers, lifted.layers, strict=True):
            _set_weights(layer, given)
            x = x.float()
            if isinstance(layer, LutnetLayer):
                _set_norm(layer, given, x)
            else:
                _set_biases(layer, given)
            x = layer.eval()(x)
            self.spreads.append(x.transpose(0, 1).flatten(1).var(dim=1))
        self.value: tuple[NDArray[np.int64], NDArray[np.float64]] | None = None
        """For a regression, some counts of the last layer's bits, and the model's values there."""
        if isinstance(network.target, Value):
            counts = x.flatten(1).sum(dim=1).long().numpy()
            self.value = counts, values(network.target, evaluate(network, words))

    @torch.no_grad()
    def __call__(self, model: nn.Sequential) -> None:
        own = [module for module in model if isinstance(module, Neurons)]
        channels: Tensor | slice = slice(None)
        for index, (layer, full) in enumerate(zip(own, self.layers, strict=True)):
            state = full.state_dict()
            neurons = self._merits(index).topk(layer.neurons).indices.sort().values
            for key in "weight", "mask":
                width = self.layers[index - 1].neurons if index else 1
                state[key] = state[key].view(full.neurons, width, -1)[:, channels].flatten(1)
            for key, value in state.items():
                if key in ("weight", "mask", "bias") or (key.startswith("norm.") and value.dim()):
                    state[key] = value[neurons]
            layer.load_state_dict(state)
            channels = neurons
        head = model[-1]
        if self.value and isinstance(head, ValueHead) and len(neurons) == self.layers[-1].neurons:
            # A count stands for what it did, so the output word needs no new logic.
            head.calibrate(*self.value)
            head.is_fixed = True

    def _merits(self, index: int) -> Tensor:
        """How much each neuron of a layer moves the sums of the next one."""
        merits = self.spreads[index]
        for reader in self.layers[index + 1 :][:1]:
            merits = merits * reader.mask.view(reader.neurons, len(merits), -1).sum(dim=(0, 2))
        return merits


def _set_weights(layer: Neurons, given: NeuronLayer) -> None:
    layer.weight.copy_(_WEIGHT * torch.from_numpy(given.weights))
    if given.tables is None:
        layer.mask.copy_(layer.weight != 0)
        return
    owners = [neuron for neuron, own in enumerate(given.tables) for _ in own]
    tables: list[Lut] = [table for own in given.tables for table in own]
    layer.binarise()
    layer.tables = own = layer.new_tables(len(tables))
    own.owners.copy_(torch.tensor(owners))
    for node, table in enumerate(tables):
        own.set_node(node, table)
        own.live[node, len(table.sources) :] = False


def _set_biases(layer: Neurons, given: NeuronLayer) -> None:
    """A head's logit is its bias plus its count, less half of the greatest count."""
    assert isinstance(layer, LutnetHead)
    # Its count of agreeing inputs is the plain sum, plus one for each weight of -1.
    offsets = -given.boundaries[0] - (given.weights < 0).sum(axis=1)
    layer.bias.copy_(torch.from_numpy(np.floor(offsets)) + layer.sizes() / 2)


def _set_norm(layer: LutnetLayer, given: NeuronLayer, x: Tensor) -> None:
    """Measure the sums on `x`, and make the norm step at the model's boundaries."""
    norm, momentum = layer.norm, layer.norm.momentum
    norm.momentum = 1.0
    layer.train()(x)
    norm.momentum = momentum
    assert norm.running_var is not None and norm.running_mean is not None
    deviations = (norm.running_var + norm.eps).sqrt().double()
    boundaries = torch.from_numpy(given.boundaries)
    if not isinstance(layer, XnorConvolution):
        boundaries = boundaries - (layer.sizes() if layer.tables else _signs(layer)) / 2
    if len(boundaries) == 1:
        falls = torch.from_numpy(np.zeros(1, bool) if given.falls is None else given.falls)
        spacing, first, level = torch.where(falls, -deviations, deviations), boundaries[0], 0.0
    else:
        (spacing, first), level = _even_steps(boundaries), 0.5
    norm.weight.copy_(deviations / spacing)
    norm.bias.copy_(level + (norm.running_mean - first) / spacing)


def _signs(layer: Neurons) -> Tensor:
    return (layer.weight.sign() * layer.mask).sum(dim=1)


def _even_steps(boundaries: Tensor) -> tuple[Tensor, Tensor]:
    """The spacing and the first of the even steps whose greatest miss of `boundaries` is least."""
    steps = torch.arange(len(boundaries))[:, None]
    pairs = combinations(range(len(boundaries)), 2)
    spacings = torch.stack([(boundaries[b] - boundaries[a]) / (b - a) for a, b in pairs])
    low, high = (boundaries - spacings[:, None] * steps).aminmax(dim=1)
    best = (high - low).argmin(dim=0, keepdim=True)
    spacing, first = (each.gather(0, best)[0] for each in (spacings, (low + high) / 2))
    return spacing.where(spacing != 0, 1e-3), first
