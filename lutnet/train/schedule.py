"""The LUTNet schedule, as an optimiser that takes each layer through the steps of its plan."""

from collections import defaultdict
from math import prod
from typing import Any

import torch
from torch import nn

from lutnet.budget import MAX_LUTS
from lutnet.errors import LutnetError
from lutnet.train.expanded import Tables
from lutnet.train.lut import LutLayer
from lutnet.train.lutnet import Neurons
from lutnet.train.optimiser import LutOptimiser

# The shares of the steps at which things happen.
PRUNE = 0.03
BINARISE = {"bnn": 0.4, "lutnet": 0.2}
EXPAND = 0.25
SHRINK = (0.4, 0.5, 0.6)

_PRUNE_EVERY = 20
_DECAY = 0.3
# Factors on the learning rate.
_ADAM_RATE = 0.25
_TABLE_RATE = 2.0
_WIRING_RATE = 1.5


class Schedule:
    """An optimiser for a whole model: pretrain, prune, binarise, expand and retrain.

    A BNN layer trains its signs to the end, so every kind has the same effort. Tables have a
    `LutOptimiser`, and all else has Adam at a rate that falls to zero. The weights of layers that
    will be pruned or expanded decay, which is the L2 penalty.

    Pruning starts at 3% of the steps. Weights are binarised at 20%, or at 40% in a BNN layer. Each
    XNOR is expanded to a table at 25%, and Logic Shrinkage follows at 40, 50 and 60%. To resume,
    load the model's state and then the schedule's.

    Args:
        model: Any of the layers of this package, each of which follows its `plan`.
        steps: The number of times that `step` will be called.
        rate: The learning rate of plain tables, of which the other rates are multiples.
    """

    def __init__(self, model: nn.Module, steps: int, *, rate: float = 0.02) -> None:
        if steps < 1:
            raise LutnetError(f"A schedule needs at least one step, not {steps}.")
        self.model, self.steps, self.rate, self.done = model, steps, rate, 0
        self.ends: dict[nn.Module, int] = {}
        """For a layer that is to stop early, the step at which its rate is 0; then call `renew`."""
        self.layers = [layer for layer in model.modules() if isinstance(layer, Neurons)]
        for layer in self.layers:
            _check_size(layer)
        self._decayed = [each for each in self.layers if each.plan.prune or each.plan.kind != "bnn"]
        self._first_shares = [float(layer.mask.mean()) or 1.0 for layer in self.layers]
        """The share of each layer's weights that pruning starts from."""
        self.luts = LutOptimiser(nn.ModuleList(plain_tables(model)), steps, rate=rate)
        """The optimiser of the layers that are tables from the start."""
        self.renew()

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def step(self) -> None:
        for group in self._adam.param_groups:
            group["lr"] = self.rate * _ADAM_RATE * max(0.0, 1 - self.done / group["end"])
        self._adam.step()
        self.luts.step()
        self.expanded.step()
        self.done += 1
        for layer, first_share in zip(self.layers, self._first_shares, strict=True):
            self._advance(layer, first_share)
        if self.done == self.at(EXPAND) and any(layer.tables for layer in self.layers):
            self.renew()

    def at(self, share: float) -> int:
        """The step at whose end something happens."""
        return max(1, round(share * self.steps))

    def state_dict(self) -> dict[str, Any]:
        optimisers = {"adam": self._adam, "luts": self.luts, "tables": self.expanded}
        own = {"done": self.done, "first_shares": self._first_shares}
        return own | {name: each.state_dict() for name, each in optimisers.items()}  # type: ignore[attr-defined]

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Load the model's state first, since that says which layers have tables."""
        self.done = saved["done"]
        self._first_shares = saved.get("first_shares", [1.0] * len(self.layers))
        self.renew()
        self._adam.load_state_dict(saved["adam"])
        self.luts.load_state_dict(saved["luts"])
        self.expanded.load_state_dict(saved["tables"])

    def _advance(self, layer: Neurons, first_share: float) -> None:
        done, plan = self.done, layer.plan
        start, end = self.at(PRUNE), self.at(BINARISE[plan.kind])
        last = self.ends.get(layer, self.steps) if plan.wiring == "learned" else end
        due = done == end or (start < done < last and done % _PRUNE_EVERY == 0)
        if due and plan.prune and layer.tables is None:
            # The weights that are left fall by a ratio, which slows as it nears the goal.
            left = max(0, end - done) / max(1, end - start)
            kept = first_share ** (left**2) * (1 - plan.prune) ** (1 - left**2)
            layer.prune(1 - kept if left else plan.prune)
        if done == end:
            layer.binarise()
        if done == self.at(EXPAND) and plan.kind == "lutnet" and layer.tables is None:
            layer.expand()
        for cut, share in enumerate(SHRINK, 1):
            if done == self.at(share) and plan.shrink:
                layer.shrink(plan.shrink * cut / len(SHRINK))

    def renew(self) -> None:
        """Make the optimisers for the parameters that the model has now."""
        self._parameters = list(self.model.parameters())
        expanded = [layer.tables for layer in self.layers if layer.tables is not None]
        self.expanded = LutOptimiser(
            nn.ModuleList(expanded),
            max(1, self.steps - self.at(EXPAND)),
            rate=self.rate * _TABLE_RATE,
            wiring_rate=self.rate * _WIRING_RATE,
        )
        for tables in expanded:
            self.expanded.offer(tables, tables.chances)
        taken = set()
        for state in self.luts.states + self.expanded.states:
            taken |= {state.layer.tables, state.layer.wiring}
        decays = {layer.weight: _DECAY for layer in self._decayed}
        ends = {each: end for layer, end in self.ends.items() for each in layer.parameters()}
        alike = defaultdict(list)
        for each in self._parameters:
            if each not in taken:
                alike[decays.get(each, 0), ends.get(each, self.steps)].append(each)
        groups: list[dict[str, Any]] = [
            {"params": own, "weight_decay": decay, "end": end}
            for (decay, end), own in alike.items()
        ] or [{"params": [], "end": self.steps}]
        self._adam = torch.optim.AdamW(groups, weight_decay=0, fused=True)


def plain_tables(model: nn.Module) -> list[LutLayer]:
    """The layers that are tables from the start, and not by expansion."""
    return [m for m in model.modules() if isinstance(m, LutLayer) and not isinstance(m, Tables)]


def _check_size(layer: Neurons) -> None:
    plan = layer.plan
    tables = (1 - plan.prune) * layer.in_features * layer.neurons / prod(plan.tiles or ())
    if plan.kind == "lutnet" and layer.tables is None and tables > MAX_LUTS:
        raise LutnetError(
            f"A lutnet layer of {layer.in_features} inputs and {layer.neurons} neurons would grow "
            f"to {tables:,.0f} tables, and the most is {MAX_LUTS:,}. Give it a higher `prune`."
        )
