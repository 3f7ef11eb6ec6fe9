"""A training step of a LUT network that calls the CPU kernels directly.

It gives the gradients that autograd would, without its cost a step, which is most of the time in
a small network.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.train.kernels import batch, lut
from lutnet.train.kernels.lut import GRAIN, Activations, Floats
from lutnet.train.lut import LutLayer
from lutnet.train.trainer.lut_network import LutNetwork
from lutnet.train.trainer.training_set import Packed

_NOTHING = np.empty((0, 0, 0), np.float32)


def _aligned(*shape: int) -> Floats:
    # torch aligns to a cache line, and NumPy does not.
    return torch.zeros(shape).numpy()


class _FusedLayer:
    """One layer, with NumPy views of its parameters, its gradients and its rows of the values."""

    def __init__(self, layer: LutLayer, values: Activations, slopes: Floats, bits: int) -> None:
        self.layer = layer
        first = layer.in_features
        self.x, self.x_grad = values[:first], slopes[:first]
        self.y, self.y_grad = values[first:][: layer.nodes], slopes[first:][: layer.nodes]
        self.first_learned = bits
        self.all_nodes = np.arange(layer.nodes, dtype=np.int32)
        self.tables, self.wiring = layer.tables.data.numpy(), layer.wiring.data.numpy()
        self.sources, self.read = layer.sources.numpy(), self.tables
        layer.tables.grad = torch.zeros_like(layer.tables)
        layer.wiring.grad = torch.zeros_like(layer.wiring)
        self.table_grad, self.wiring_grad = layer.tables.grad.numpy(), layer.wiring.grad.numpy()
        self.pin_grad = _NOTHING
        if first > bits:
            self.pin_grad = _aligned(slopes.shape[1] // GRAIN, layer.nodes * layer.k, GRAIN)
        self.use(self.all_nodes)

    def use(self, nodes: NDArray[np.int32]) -> None:
        self.nodes = nodes
        self.table_grad[:], self.wiring_grad[:] = 0, 0

    def forward(self, seed: int) -> None:
        nodes = self.all_nodes if self.layer.wiring.requires_grad else self.nodes
        rate = self.layer.error_rate
        self.read = rate + (1 - 2 * rate) * self.tables if rate else self.tables
        operands = (nodes, self.x, self.read, self.wiring, self.sources)
        lut.forward(*self.layer.counts, *operands, lut.NOISE, seed, self.y)

    def backward(self) -> None:
        operands = (self.nodes, self.x, self.read, self.wiring, self.sources)
        wiring_grad = self.wiring_grad if self.layer.wiring.requires_grad else _NOTHING
        gradients = (self.y_grad, self.table_grad, wiring_grad, self.pin_grad)
        lut.backward(*self.layer.counts, *operands, *gradients)
        if rate := self.layer.error_rate:
            self.table_grad *= 1 - 2 * rate
        if self.pin_grad.size:
            lut.scatter(
                self.nodes,
                self.wiring,
                self.sources,
                self.pin_grad,
                self.first_learned,
                self.x_grad,
            )


class FusedStep:
    """Calling it leaves the gradients for one batch in the layers' `grad`."""

    def __init__(self, network: LutNetwork, batch_size: int) -> None:
        self.to_gradient, firsts = network.to_gradient, network.firsts
        values = np.zeros((firsts[-1], batch_size // 8), np.uint8)
        slopes = _aligned(firsts[-1], batch_size)
        self.stages = [_FusedLayer(layer, values, slopes, firsts[0]) for layer in network.layers]
        self.hidden_slopes = slopes[firsts[0] : firsts[-2]]
        self.counter = network.counter
        self.sums, self.slopes = _aligned(2, network.groups * self.counter.parts, batch_size)

    def use(self, nodes: Sequence[NDArray[np.int32]]) -> None:
        """Train only these nodes of each layer: nothing reads the others."""
        for stage, live in zip(self.stages, nodes, strict=True):
            stage.use(live)

    def __call__(self, packed: Packed, rows: NDArray[np.int64], seed: int) -> None:
        batch.unpack(packed, rows, self.stages[0].x)
        for index, stage in enumerate(self.stages):
            stage.forward(seed + index)
        batch.count_votes(self.stages[-1].y, self.sums)
        self.slopes.fill(1)
        outputs = self.counter.scores(self.sums, self.slopes)
        self.to_gradient(outputs, rows)
        by_group = self.slopes.reshape(len(outputs), -1, len(rows))
        by_group *= outputs[:, None]
        batch.spread_to_votes(self.slopes, self.stages[-1].y_grad)
        self.hidden_slopes.fill(0)
        for stage in reversed(self.stages):
            stage.backward()
