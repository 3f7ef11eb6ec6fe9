"""Training a LUT network that begins as a model which the user already has."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.metrics import values
from lutnet.data.targets import Value
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.nodes import Lut
from lutnet.train.heads import ValueHead
from lutnet.train.settings import LEARNING_RATE, Layers
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lifted import Lifted
from lutnet.train.trainer.lut_trial import LutTrial
from lutnet.train.trainer.refine import refine

_WEIGHTS = ((1,), (1, 2), (1, 2, 4), (1, 2, 4, 8))
_SPARE_NODES = 8

Slots = list[tuple[int | None, bool] | None]
"""For each place in a sum, its vote and whether that is inverted. A vote of None is always 0."""


@dataclass(frozen=True)
class Start:
    """The model, and what it does on some training rows."""

    lifted: Lifted
    places: dict[int, int]
    """The place of each of its encoder's bits among those of the job."""
    words: NDArray[Any]
    keeps_head: bool
    """Whether the budget is about the one that its votes were chosen for."""


class StartTrial(LutTrial):
    """With no steps, the model is only refined, which makes no change that does not pay."""

    usual_rate = LEARNING_RATE

    def __init__(
        self, job: TrainingJob, start: Start, layers: Layers, steps: int, seen: int
    ) -> None:
        """`layers` are those of a fresh network. `seen` samples bound the work of refining."""
        lifted, self.seen = start.lifted, seen
        self.sums = [_Sum(start, votes) for votes in lifted.votes]
        *hidden, last = layers
        own = self._own_head(job, start) if start.keeps_head and lifted.is_linear else None
        if own:
            shape = {"nodes": len(own[1]), "counts": (), "vote_weights": own[0]}
            last = last.model_copy(update=shape)
        needed = np.bincount([*lifted.hidden.values()], minlength=len(hidden)).tolist()
        planned = [layer.nodes or 0 for layer in hidden] + [0] * len(needed)
        widths = [max(a + _SPARE_NODES, b) for a, b in zip(needed, planned, strict=False)]
        plain = last.model_copy(update={"counts": None, "vote_weights": None})
        hidden = [plain.model_copy(update={"nodes": width}) for width in widths]
        super().__init__(job, (*hidden, last), max(steps, 1))
        self.steps = steps

        places, free = dict(start.places), list(self.network.firsts)
        for value, layer in sorted(lifted.hidden.items()):
            places[value], free[layer] = free[layer], free[layer] + 1
            table = lifted.table(value).rewired(places.__getitem__)
            self.network.layers[layer].set_node(places[value] - self.network.firsts[layer], table)
        size = (last.nodes or 0) // len(self.sums)
        slots = own[1] if own else [slot for each in self.sums for slot in each.best(size, lifted)]
        for node, slot in enumerate(slots):
            if slot:
                table = Lut(sources=(), table=0) if slot[0] is None else lifted.table(slot[0])
                table = table.rewired(places.__getitem__)
                self.network.layers[-1].set_node(node, table.inverse if slot[1] else table)
        if own:
            self._keep_scales(start)

    def finish(self, work: float, seed: int) -> None:
        if self.steps or self.objective.own_loss or self.job.settings.training.bit_errors:
            super().finish(work, seed)
        else:
            self.model.cpu()
            refine(self.job, self.network, work, self.seen, seed)

    def _own_head(self, job: TrainingJob, start: Start) -> tuple[tuple[int, ...], Slots] | None:
        """The weights and the fewest votes that give the model's own answers."""
        network, found = start.lifted.network, []
        answers = [
            evaluate_values(network, start.words, [output.value, *output.scores])
            for output in network.outputs
        ]
        greatest = (getattr(job.target, "score_word", None) or (0, np.inf))[1]
        for weights in _WEIGHTS:
            for share in count(max(1, max(each.top for each in self.sums) // sum(weights))):
                top, sizes = share * sum(weights), np.repeat(weights, share)
                added = zip(self.sums, self._ones(job, start, answers, top), strict=True)
                parts = [each.exactly(sizes, ones) for each, ones in added]
                if all(parts) or top > greatest:
                    break
            if top <= greatest:
                found.append((weights, [slot for part in parts for slot in part]))
        return min(found, key=lambda head: len(head[1]), default=None)

    def _ones(
        self, job: TrainingJob, start: Start, answers: list[np.ndarray], top: int
    ) -> list[int]:
        """What must be added to each count, so that the plain head decides as the model does."""
        sums, ones = iter(self.sums), []
        for output, found in zip(start.lifted.network.outputs, answers, strict=True):
            own = [next(sums) for _ in (output.scores if len(output.scores) > 2 else [0])]
            if len(own) > 1:
                bases = np.median(found[:, 1:].T - [each.counts for each in own], axis=1)
                ones += (bases - bases.min()).clip(0, top).astype(int).tolist()
            elif isinstance(output.target, Value):
                ones.append(0)
            elif job.alarm or not found[:, 0].any():
                ones.append((top - own[0].top) // 2)
            else:
                ones.append(top // 2 + 1 - int(own[0].counts[found[:, 0] == 1].min()))
        return ones

    def _keep_scales(self, start: Start) -> None:
        """A count stands for what it did, so the output word needs no new logic."""
        network, readouts = start.lifted.network, self.network.readouts
        for index, (readout, output) in enumerate(zip(readouts, network.outputs, strict=True)):
            counts, head = self.sums[readout.sums.start].counts, readout.head
            if isinstance(head, ValueHead) and isinstance(output.target, Value):
                found = evaluate_values(network, start.words, [output.value])[:, 0]
                head.calibrate(counts, values(output.target, found))
                head.is_fixed = True
                _, step, centre = readout.job.as_calibrated(head)
                objective = replace(readout.objective, scale=step)
                readouts[index] = readout._replace(objective=objective, centre=centre)


class _Sum:
    """The votes of one score. One with a negative weight counts as its inverse."""

    def __init__(self, start: Start, votes: dict[int, int]) -> None:
        self.votes, weights = votes, np.array([*votes.values()], np.int64)
        bits = evaluate_values(start.lifted.network, start.words, list(votes))
        self.terms = (bits ^ (weights < 0)) * np.abs(weights)
        self.counts, self.top = self.terms.sum(axis=1), int(np.abs(weights).sum())

    def exactly(self, sizes: NDArray[np.int64], ones: int) -> Slots:
        """Slots of these weights that add up to the count plus `ones`; none if they cannot."""
        slots: Slots = [(None, False)] * len(sizes)
        free = {size: np.flatnonzero(sizes == size).tolist() for size in set(sizes.tolist())}
        heaviest = sorted(self.votes.items(), key=lambda pair: -abs(pair[1]))
        for vote, weight in *heaviest, (None, -ones):
            left = abs(weight)
            for size in sorted(free, reverse=True):
                while left >= size and free[size]:
                    slots[free[size].pop()], left = (vote, weight < 0), left - size
            if left or ones < 0:
                return []
        return slots

    def best(self, size: int, lifted: Lifted) -> Slots:
        """The votes that move the count most, in `size` slots of which the last weigh most."""
        slots: Slots = [(vote, weight < 0) for vote, weight in self.votes.items()]
        if lifted.is_linear or len(slots) > size:
            merits = (self.counts - self.counts.mean()) @ self.terms
            slots = [slots[index] for index in np.argsort(merits)[-size:]]
        return [None] * (size - len(slots)) + slots
