"""Training a list of layers by the LUTNet schedule, and pruning it to the budget on the way."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lutnet.train.bit_errors import bit_errors
from lutnet.train.lut import LutLayer
from lutnet.train.schedule import SHRINK, Schedule
from lutnet.train.settings import LEARNING_RATE, ListedLayer
from lutnet.train.trainer.head_shapes import node_inputs
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.layered import Layered
from lutnet.train.trainer.pruner import Pruner
from lutnet.train.trainer.shapes import BudgetError, classes_of

_RECOUNTS = (0.45, 0.62, 0.72, 0.85)  # Shares of the steps. Before them, pruning is under way.
_MARGIN = 0.98  # Training aims a little low, since a cut at the very end is not retrained.
_MOST_GROWTH = 1.5


class ScheduleTrial:
    """`density` is where the `Pruner` starts. With None, the layers are pruned only as planned."""

    def __init__(
        self, job: TrainingJob, layers: Sequence[ListedLayer], density: float | None, steps: int
    ) -> None:
        self.job, self.steps = job, steps
        settings, (shape, bits) = job.settings, job.coding.model_input
        built = Layered(layers, shape, bits, classes_of(job.target), node_inputs(settings))
        self.value = job.summed_value(prod(built.shape))
        head = [self.value.head] if self.value else []
        self.model = nn.Sequential(*built.modules, *head)
        if job.set_start:
            job.set_start(self.model)
            self.value = self.value and job.as_calibrated(self.value.head)
        self.model.to(settings.training.device)
        self.objective = job.objective(scale=0, margin=1)
        self.luts = None if density is None else job.luts
        self.pruner = Pruner(self.model, inf if density is None else density)
        rate = settings.training.rate or LEARNING_RATE
        self.schedule = Schedule(self.model, max(1, steps), rate=rate)
        if isinstance(first := self.model[0], LutLayer):
            self.schedule.luts.prefer(first, torch.from_numpy(job.bit_shares))
        settled = SHRINK[-1] if any(layer.shrink for layer in layers) else 0
        self.recounts = {self.schedule.at(share) for share in _RECOUNTS if share > settled}

    def step(self, rows: NDArray[np.int64], seed: int) -> None:
        training = self.job.settings.training
        self.schedule.zero_grad()
        inputs = torch.from_numpy(self.job.training_set.batch(rows, seed))
        inputs = inputs.to(training.device).float()
        with bit_errors(self.model, training.bit_errors):
            with torch.autocast(inputs.device.type, torch.bfloat16, enabled=training.bfloat16):
                last = self.model[:-1](inputs)
            head = self.value or self.model[-1]
            self.objective.backward(head(last.float()), rows)
        self.schedule.step()
        self.pruner.hold_tables(self.schedule)
        if self.luts is not None and self.schedule.done in self.recounts:
            area = max(1, self.job.area(self.model))
            if not _MARGIN * self.luts <= area <= self.luts:
                self.pruner.scale(min(_MOST_GROWTH, _MARGIN * self.luts / area), self.schedule)

    def finish(self, work: float, seed: int) -> None:
        self.model.cpu()
        boldness = 1.0
        while True:
            # Before counting, since it changes the logic that scales a count to a declared word.
            if self.value:
                self.job.calibrate(self.model)
            if self.luts is None or (area := self.job.area(self.model)) <= self.luts:
                return
            if not any(self.pruner.kept.values()):
                raise BudgetError(self.luts, area)
            self.pruner.scale(min(0.99, self.luts / area) ** boldness, self.schedule)
            boldness *= 1.4

    def state_dict(self) -> dict[str, Any]:
        return self.schedule.state_dict() | {"density": self.pruner.density}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.pruner.set_density(saved["density"])
        self.schedule.load_state_dict(saved)
