"""Training a convolutional network, and pruning it until its streaming core is within the budget.

Early on it loses the channels that the next layer relies on least. What is then left over or still
too much goes to the weights of the parallel layers, which the schedule prunes and brings back.

Towards the end the layers stop learning one after another, and become exactly their hardware. A
threshold that hovers at a common sum, such as that of a blank ground, would otherwise fall on
either side of it by chance, after the later layers had last seen it.
"""

import logging
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lutnet.netlist.folding import Plan
from lutnet.netlist.streams.parallel import Parallel
from lutnet.train.spatial import XnorConvolution, XnorScores
from lutnet.train.trainer.convolutions import smallest_core
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.schedule_trial import ScheduleTrial
from lutnet.train.trainer.shapes import BudgetError

log = logging.getLogger(__name__)

# Shares of the steps.
_CUTS = (0.1, 0.18, 0.26)
_RECOUNTS = (0.41, 0.48, 0.55)
_FIRST_END = 0.7
_MARGIN = 0.98  # Training aims a little low, since a cut at the very end is not retrained.
_NEAR = 0.012
_AREA_EXPONENT = 1.4
_FAN_IN_CHANGE = (0.85, 1.15)  # In one recount.
_MOST_DENSITY = 0.7
_SETTLING_BATCHES = 30


class ConvolutionTrial(ScheduleTrial):
    """For the layers that `with_convolutions` has put in the job's settings."""

    def __init__(self, job: TrainingJob, steps: int) -> None:
        assert job.settings.model.layers and job.luts
        super().__init__(job, job.settings.model.layers, None, steps)
        self.budget = job.luts
        self.layers = [m for m in self.model if isinstance(m, XnorConvolution | XnorScores)]
        self.sparse = [layer for layer in self.layers if layer.plan.prune]
        ends = np.linspace(_FIRST_END, 1, len(self.layers))
        self.schedule.ends = dict(zip(self.layers, map(self.schedule.at, ends), strict=True))
        self.schedule.renew()
        self.has_room = False
        """Whether the budget is too large to bind, so that nothing needs counting."""
        self.model.register_load_state_dict_pre_hook(self._fit_saved)  # type: ignore[no-untyped-call]

    def step(self, rows: NDArray[np.int64], seed: int) -> None:
        for layer, end in self.schedule.ends.items():
            learns = self.schedule.done < end
            layer.train(learns).requires_grad_(learns)
        super().step(rows, seed)
        done, at = self.schedule.done, self.schedule.at
        is_early = done in map(at, _CUTS)
        if self.has_room or not (is_early or done in map(at, _RECOUNTS)):
            return
        plan, aim = self._plan(), _MARGIN * self.budget
        self.has_room = plan.luts < 0.75 * aim and done == at(_CUTS[0])
        # The last change is not counted again, so it may only make the design smaller.
        may_grow = plan.luts < (1 - _NEAR) * aim and done < at(_RECOUNTS[-1])
        if is_early and plan.luts > (1 + _NEAR) * aim:
            self._prune_channels((aim / plan.luts) ** (1 / _AREA_EXPONENT))
        elif not is_early and (plan.luts > (1 + _NEAR) * aim or may_grow):
            self._approach(plan, aim)

    def finish(self, work: float, seed: int) -> None:
        self.model.cpu()
        aim = float(self.budget)
        while True:
            if self.value:
                self.job.calibrate(self.model)
            if (plan := self._plan()).luts <= self.budget:
                break
            if all(layer.neurons == 1 for layer in self.layers[:-1]):
                raise BudgetError(self.budget, plan.luts)
            aim *= _MARGIN
            self._approach(plan, aim)
            self._settle(seed)
        widths = ", ".join(str(layer.neurons) for layer in self.layers)
        log.info("The layers of the convolutional network have %s neurons.", widths)

    def state_dict(self) -> dict[str, Any]:
        shares = [layer.plan.prune for layer in self.layers]
        return self.schedule.state_dict() | {"pruned": shares, "has_room": self.has_room}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for layer, share in zip(self.layers, saved["pruned"], strict=True):
            layer.plan = layer.plan.model_copy(update={"prune": share})
        self.has_room = saved["has_room"]
        self.schedule.load_state_dict(saved)

    def _plan(self) -> Plan:
        """The smallest core that meets the limits on cycles and RAM, once pruning is complete."""
        model = nn.Sequential(*map(deepcopy, self.model)).cpu()
        for layer in model:
            if isinstance(layer, XnorConvolution) and layer.plan.prune and not layer.binary:
                layer.prune(layer.plan.prune)
        plan = smallest_core(self.job.network(model), self.job.settings).plan
        assert plan
        log.debug("%s: %d LUTs.", [layer.neurons for layer in self.layers], plan.luts)
        return plan

    def _approach(self, plan: Plan, aim: float) -> None:
        """Change the weights of the parallel layers, or if those are too few, the channels."""
        parallel = sum(
            size.luts
            for stage, size in zip(plan.stages, plan.sizes, strict=True)
            if isinstance(stage, Parallel) and stage.link.layer.kind == "convolution"
        )
        factor, (least, most) = 1 + (aim - plan.luts) / max(1, parallel), _FAN_IN_CHANGE
        weights = sum(int(layer.mask.sum()) for layer in self.sparse)
        if factor >= least and parallel:
            for layer in self.sparse:
                _scale_density(layer, min(factor, most))
                layer.prune(layer.plan.prune)
        is_unchanged = weights == sum(int(layer.mask.sum()) for layer in self.sparse)
        if factor < 1 and is_unchanged:
            self._prune_channels((aim / plan.luts) ** (1 / _AREA_EXPONENT))

    @torch.no_grad()
    def _prune_channels(self, share: float) -> None:
        """Keep `share` of each layer's channels, by the size of the weights that read them."""
        widths = [layer.neurons for layer in self.layers[:-1]]
        counts = [max(1, round(share * width)) for width in widths]
        if counts == widths:
            counts[int(np.argmax(widths))] -= max(widths) > 1
        kept = []
        for reader, width, count in zip(self.layers[1:], widths, counts, strict=True):
            sizes = (reader.weight * reader.mask).square().view(reader.neurons, width, -1)
            kept.append(sizes.sum(dim=(0, 2)).topk(count).indices.sort().values)
            if reader in self.sparse:
                # Each of its neurons keeps as many weights as before.
                _scale_density(reader, width / count)
        self._keep(kept)
        for layer in self.sparse:
            if layer.binary:
                layer.prune(layer.plan.prune)
        self.schedule.renew()

    def _keep(self, kept: list[torch.Tensor]) -> None:
        """Leave each layer but the last with these neurons."""
        ends = torch.arange(self.layers[0].window.channels), torch.arange(self.layers[-1].neurons)
        for layer, pair in zip(self.layers, pairwise([ends[0], *kept, ends[1]]), strict=True):
            layer.keep(*pair) if isinstance(layer, XnorConvolution) else layer.keep(pair[0])

    def _fit_saved(self, _: nn.Module, saved: dict[str, torch.Tensor], *__: Any) -> None:
        """Take the widths of the state that is about to be loaded."""
        widths = [len(saved[f"{index}.weight"]) for index in range(len(self.layers) - 1)]
        self._keep([torch.arange(width) for width in widths])

    @torch.no_grad()
    def _settle(self, seed: int) -> None:
        """Take the norms' statistics afresh, for the weights as they now are."""
        job, batch = self.job, self.job.settings.training.batch
        generator, sampler = np.random.default_rng(seed), self.objective.sampler
        for norm in self.model.train().modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.reset_running_stats()
                norm.momentum = None
        for index, rows in enumerate(sampler.draw(generator, _SETTLING_BATCHES, batch)):
            self.model(torch.from_numpy(job.training_set.batch(rows, index)).float())


def _scale_density(layer: XnorConvolution | XnorScores, factor: float) -> None:
    """Weights of 0 are worth keeping some of, so the density does not rise past a limit."""
    density = 1 - layer.plan.prune
    density = min(density * factor, max(density, _MOST_DENSITY))
    layer.plan = layer.plan.model_copy(update={"prune": 1 - density})
