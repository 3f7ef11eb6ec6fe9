"""Training a LUT network under the area penalty, and refining it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.train.bit_errors import bit_errors
from lutnet.train.optimiser import REDRAW_EVERY, LutOptimiser
from lutnet.train.settings import Layers
from lutnet.train.trainer.fused import FusedStep
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lut_network import LutNetwork
from lutnet.train.trainer.objective import backward
from lutnet.train.trainer.penalty import AreaPenalty
from lutnet.train.trainer.refine import refine

_SKIP_SHARE = 0.2  # The share of a later layer's candidates that are the encoder's bits.
_LATE_SKIP_SHARE = 0.9  # The same where sums of words come too late for the layers before.


class LutTrial:
    usual_rate = 0.05
    """A slower rate leaves the wiring near its first guess."""

    def __init__(self, job: TrainingJob, layers: Layers, steps: int) -> None:
        self.job, self.steps = job, steps
        training = job.settings.training
        self.network = network = LutNetwork(job, layers)
        self.model = network.model.to(training.device)
        self.objective = network.readouts[0].objective
        rate = training.rate or self.usual_rate
        self.optimiser = LutOptimiser(self.model, steps, rate=rate, wiring_rate=rate)
        for layer, readable in zip(network.layers, network.readable, strict=True):
            bits = job.bit_shares * readable / (job.bit_shares @ readable)
            nodes = np.ones(layer.in_features - len(bits))
            is_first_for_sums = job.coding.sums and job.levels and layer is not network.layers[-1]
            skip = _LATE_SKIP_SHARE if is_first_for_sums else _SKIP_SHARE
            weights = np.concatenate([skip * bits, (1 - skip) * nodes / len(nodes)])
            self.optimiser.prefer(layer, torch.from_numpy(weights))
        self.penalty = AreaPenalty(job, network, self.optimiser, job.head_of(layers).luts)
        self.fused = FusedStep(network, training.batch) if training.device == "cpu" else None

    def step(self, rows: NDArray[np.int64], seed: int) -> None:
        with bit_errors(self.model, self.job.settings.training.bit_errors):
            if self.fused:
                self.fused(self.job.training_set.packed, rows, seed)
            else:
                self._autograd_step(rows)
        self.optimiser.step()
        if self.optimiser.done % REDRAW_EVERY == 0:
            usage = self._skip_unread_nodes()
            if self.job.luts is not None and self.network.layers[0].wiring.requires_grad:
                self.penalty.update(usage)

    def finish(self, work: float, seed: int) -> None:
        self.model.cpu()
        # Refining judges the clean network, and would trade away what was learned of bit errors.
        # Nor does it know the user's loss.
        work = 0 if self.job.settings.training.bit_errors or self.objective.own_loss else work
        seen = self.steps * self.job.settings.training.batch
        refine(self.job, self.network, work, seen, seed)

    def state_dict(self) -> dict[str, Any]:
        return {"optimiser": self.optimiser.state_dict(), "penalty": self.penalty.state}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.optimiser.load_state_dict(saved["optimiser"])
        self.penalty.state = saved["penalty"]
        self._skip_unread_nodes()

    def _skip_unread_nodes(self) -> NDArray[np.float64]:
        usage, live = self.penalty.usage()
        if self.fused:
            self.fused.use(live)
        return usage

    def _autograd_step(self, rows: NDArray[np.int64]) -> None:
        network, device = self.network, self.job.settings.training.device
        self.optimiser.zero_grad()
        votes = self.model[:-1](
            torch.from_numpy(self.job.training_set.bits(rows)).to(device).float()
        )
        backward(network.counter(votes), rows, network.to_gradient)
