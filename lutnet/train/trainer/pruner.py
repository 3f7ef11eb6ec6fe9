"""Pruning a network of any layers further than their plans say, by one number."""

from math import prod

from torch import nn

from lutnet.train.heads import ClassHead
from lutnet.train.lut import LutLayer
from lutnet.train.lutnet import Neurons
from lutnet.train.schedule import EXPAND, Schedule, plain_tables


class Pruner:
    """A layer that was planned with n weights or tables keeps `density * sqrt(n)` of them at most.

    The root spares the small layers, in which each weight matters most. A neuron that is left with
    no weights, or with no readers, is not built.
    """

    def __init__(self, model: nn.Sequential, density: float) -> None:
        self.plans = {each: each.plan for each in model.modules() if isinstance(each, Neurons)}
        self.planned: dict[Neurons | LutLayer, int] = {
            each: each.nodes for each in plain_tables(model)
        }
        for layer, plan in self.plans.items():
            weights = _weights(layer) - round(plan.prune * _weights(layer))
            self.planned[layer] = len(layer.tables.owners) if layer.tables else weights
        self.classes: dict[LutLayer, int] = {}
        """For a layer of tables that votes, the number of its sums."""
        if isinstance(head := model[-1], ClassHead):
            self.classes[plain_tables(model)[-1]] = head.groups
        self.set_density(density)

    def set_density(self, density: float) -> None:
        """Change the layers' plans, which the schedule then follows."""
        self.density = min(density, max(self.planned.values()) ** 0.5)
        self.kept = {
            layer: min(size, round(self.density * size**0.5))
            for layer, size in self.planned.items()
        }
        for layer, plan in self.plans.items():
            share = 1 - self.kept[layer] / _weights(layer)
            is_cut = self.kept[layer] < self.planned[layer]
            layer.plan = plan.model_copy(update={"prune": share}) if is_cut else plan

    def scale(self, factor: float, schedule: Schedule) -> None:
        """Multiply the density by `factor`, and prune the layers to it at once."""
        before = self.kept
        self.set_density(self.density * factor)
        for layer in self.plans:
            if layer.tables is None and self.kept[layer] != before[layer]:
                layer.prune(layer.plan.prune)
        self.hold_tables(schedule)

    def hold_tables(self, schedule: Schedule) -> None:
        """Keep the surplus tables constant. Call it after each step, which moves them."""
        if schedule.done < schedule.at(EXPAND):
            return
        for layer, kept in self.kept.items():
            if isinstance(layer, LutLayer):
                schedule.luts.prune(layer, kept, self.classes.get(layer, 1))
            elif layer.tables is not None:
                schedule.expanded.prune(layer.tables, kept * layer.tables.levels)


def _weights(layer: Neurons) -> int:
    """The weights of one tile, which is the whole layer unless it is tiled."""
    return layer.weight.numel() // prod(layer.plan.tiles or ())
