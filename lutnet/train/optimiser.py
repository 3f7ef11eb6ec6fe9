"""The optimiser of LUT layers, which also searches for their wiring."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.train.kernels import update
from lutnet.train.kernels.lut import CANDIDATES
from lutnet.train.lut import LutLayer

REDRAW_EVERY = 20
WIRING_SHARE = 0.8
"""The share of the steps in which wiring is learned."""
_OFFERS = 1 << 15
# The final pull on weights and entries, times the root of the number of steps. That on the weights
# works against their updates, so it is given as a multiple of their rate.
_SHARPEN = 12.5
_PUSH = 0.35


@dataclass
class LayerState:
    layer: LutLayer
    moments: dict[str, NDArray[np.float32]]
    offers: NDArray[np.int32]
    """The inputs from which new candidates are drawn, each as often as it should be tried."""
    penalties: NDArray[np.float32]
    """For each candidate, what its source costs, as a term added to its gradient."""


class LutOptimiser:
    """Trains the tables and the wiring of `LutLayer`s, on a schedule of its own.

    Tables take Adam steps, at a rate that falls to zero over the second half. Wiring takes
    projected steps, which bring most weights to exactly zero; a candidate left at zero is replaced
    by another input. Weights are sharpened ever more until, at 80% of the steps, each pin keeps
    its best source. The update runs on the CPU, wherever the layers are.

    Args:
        model: Its `LutLayer`s are trained. Other parameters need an optimiser of their own.
        steps: The number of times that `step` will be called.
        rate: The learning rate of the tables.
        wiring_rate: The learning rate of the wiring.
    """

    def __init__(
        self, model: nn.Module, steps: int, *, rate: float = 0.02, wiring_rate: float = 0.02
    ) -> None:
        self.steps, self.rate, self.wiring_rate = steps, rate, wiring_rate
        self.done = 0
        self.seed = int(torch.randint(1 << 31, ()))
        self.states = [
            LayerState(
                layer,
                moments={
                    "table_first": np.zeros(layer.tables.numel(), np.float32),
                    "table_second": np.zeros(layer.tables.numel(), np.float32),
                    "wiring_first": np.zeros((CANDIDATES, layer.nodes * layer.k), np.float32),
                    "wiring_second": np.zeros(layer.nodes * layer.k, np.float32),
                },
                offers=torch.randint(layer.in_features, (_OFFERS,)).int().numpy(),
                penalties=np.zeros((CANDIDATES, layer.nodes * layer.k), np.float32),
            )
            for layer in model.modules()
            if isinstance(layer, LutLayer)
        ]

    def prefer(self, layer: LutLayer, weights: Tensor) -> None:
        """Try `layer`'s inputs in proportion to `weights`, such as their variance."""
        offers = self.offer(layer, weights)
        if self.done == 0:
            layer.sources.copy_(offers[torch.randint(_OFFERS, layer.sources.shape)])

    def offer(self, layer: LutLayer, weights: Tensor) -> Tensor:
        """`prefer` for the candidates to come, which leaves the present ones as they are."""
        offers = torch.multinomial(weights.cpu(), _OFFERS, replacement=True).int()
        self._state_of(layer).offers = offers.numpy()
        return offers

    def prune(self, layer: LutLayer, kept: int, classes: int = 1) -> None:
        """Make all but `kept` of the nodes of `layer` constant: those that the loss misses least.

        Each entry counts by the square of its recent gradients, as in Optimal Brain Damage. If the
        nodes vote for several `classes`, each keeps as many as the others, and the rest give 0.
        """
        if kept >= layer.nodes:
            return
        tables = layer.tables.data
        weights = torch.from_numpy(self._state_of(layer).moments["table_second"]).to(tables)
        weights = weights.view_as(tables) + 1e-12
        levels = ((weights * tables).sum(dim=1) / weights.sum(dim=1)).round()[:, None]
        losses = (weights * (tables - levels) ** 2).sum(dim=1)
        nodes = torch.arange(layer.nodes, device=tables.device).view(classes, -1)
        ranked = nodes.gather(1, losses[nodes].argsort(dim=1, stable=True))
        surplus = ranked[:, : nodes.shape[1] - kept // classes].flatten()
        # Constant votes that differ between the classes could leave one unable to win.
        tables[surplus] = levels[surplus] * (classes == 1)

    def zero_grad(self) -> None:
        for state in self.states:
            state.layer.zero_grad()

    def step(self) -> None:
        self.done += 1
        share = min(1.0, self.done / self.steps)
        correction = update.bias_correction(self.done)
        for index, state in enumerate(self.states):
            layer = state.layer
            if layer.tables.grad is not None:
                self._step_tables(state, layer.tables.grad, share, correction)
            if layer.wiring.requires_grad and share >= WIRING_SHARE:
                layer.fix_wiring()
            elif layer.wiring.requires_grad and layer.wiring.grad is not None:
                self._step_wiring(state, layer.wiring.grad, share / WIRING_SHARE, correction)
                if self.done % REDRAW_EVERY == 0:
                    self._redraw(state, np.random.default_rng((self.seed, self.done, index)))

    def state_dict(self) -> dict[str, Any]:
        layers = [
            {name: torch.tensor(array) for name, array in self._arrays(state).items()}
            for state in self.states
        ]
        return {"done": self.done, "seed": self.seed, "layers": layers}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.done, self.seed = saved["done"], saved["seed"]
        for state, tensors in zip(self.states, saved["layers"], strict=True):
            for name, array in self._arrays(state).items():
                array[...] = tensors[name].cpu().numpy()
            if self.done / self.steps >= WIRING_SHARE:
                state.layer.wiring.requires_grad_(False)

    def _state_of(self, layer: LutLayer) -> LayerState:
        return next(state for state in self.states if state.layer is layer)

    @staticmethod
    def _arrays(state: LayerState) -> dict[str, NDArray[Any]]:
        return {**state.moments, "offers": state.offers, "penalties": state.penalties}

    def _step_tables(
        self, state: LayerState, gradient: Tensor, share: float, correction: float
    ) -> None:
        tables = state.layer.tables.data.cpu()
        rate = self.rate * min(1.0, 2 * (1 - share))
        update.step_tables(
            tables.numpy().reshape(-1),
            gradient.numpy(force=True).reshape(-1),
            state.moments["table_first"],
            state.moments["table_second"],
            rate * correction,
            _PUSH / self.steps**0.5 * share**4,
        )
        _put_back(state.layer.tables, tables)

    def _step_wiring(
        self, state: LayerState, gradient: Tensor, share: float, correction: float
    ) -> None:
        wiring = state.layer.wiring.data.cpu()
        update.step_wiring(
            wiring.numpy().reshape(CANDIDATES, -1),
            gradient.numpy(force=True).reshape(CANDIDATES, -1),
            state.penalties,
            state.moments["wiring_first"],
            state.moments["wiring_second"],
            self.wiring_rate * correction,
            _SHARPEN * self.wiring_rate / self.steps**0.5 * share**3,
        )
        _put_back(state.layer.wiring, wiring)

    def _redraw(self, state: LayerState, generator: np.random.Generator) -> None:
        sources = state.layer.sources.cpu()
        update.redraw(
            state.layer.wiring.numpy(force=True).reshape(CANDIDATES, -1),
            state.moments["wiring_first"],
            sources.numpy().reshape(CANDIDATES, -1),
            state.offers,
            generator.integers(_OFFERS),
        )
        _put_back(state.layer.sources, sources)


def _put_back(tensor: Tensor, host_copy: Tensor) -> None:
    if not tensor.is_cpu:
        tensor.data.copy_(host_copy)
