"""The LUT network that is being trained: layers that may read every earlier value, and a head."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import nn

from lutnet.train.containers import Concat
from lutnet.train.counts import Counts, VoteCounter, VoteWeights
from lutnet.train.heads import ClassHead, Head, SeveralHeads
from lutnet.train.kernels.lut import Floats
from lutnet.train.lut import LutLayer
from lutnet.train.settings import Layers
from lutnet.train.trainer.head_shapes import node_inputs, sums_for
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.objective import Objective
from lutnet.train.trainer.shapes import classes_of, room_for_head

_VOTE_SPREAD = 4.0
_VALUE_SPREAD = 0.4
_RANKING_RANGE = 14.0  # The logits from no vote to all, where the order of all rows counts.


class Readout(NamedTuple):
    """One output. Its loss is taken of `scale * (count - centre)`, for each of its sums."""

    job: TrainingJob
    head: Head
    objective: Objective
    centre: float
    sums: slice
    """The place of its sums among those of all outputs."""

    @classmethod
    def of(
        cls,
        job: TrainingJob,
        earlier: list["Readout"],
        votes: int,
        counts: Counts,
        weights: VoteWeights,
    ) -> "Readout":
        """The output of `job`, which comes after the `earlier` ones and shares their batches."""
        first, sampler = (
            (earlier[-1].sums.stop, earlier[-1].objective.sampler) if earlier else (0, None)
        )
        classes, margin = classes_of(job.target), 1.0
        head: Head
        effective = VoteCounter(votes, counts, weights).effective_votes
        if classes:
            scale, size = _VOTE_SPREAD / max(effective, 2) ** 0.5, votes * sums_for(classes)
            if job.training_set.is_ranking:
                scale = _RANKING_RANGE / VoteCounter(votes, counts, weights).top
            head = ClassHead(size, classes, scale=scale, counts=counts, weights=weights)
            centre = head.centre
        else:
            least_step = _VALUE_SPREAD / effective**0.5
            head, scale, centre = job.value_head(votes, least_step, counts, weights)
        if head.groups > 1:
            # Many votes can afford a wide margin, and generalise better with one.
            margin = float(np.clip(0.35 * min(effective, votes) ** 0.5, 1, 3))
        sums = slice(first, first + head.groups)
        return cls(job, head, job.objective(scale, margin, sampler), centre, sums)


class LutNetwork:
    """Values are numbered as the layers see them: the encoder's bits, then each layer's nodes."""

    def __init__(self, job: TrainingJob, layers: Layers) -> None:
        self.groups = sum(sums_for(classes_of(each.target)) for each in job.outputs)
        """The number of sums, of all outputs. Each has the same number of votes."""
        widths, k = [layer.nodes or 0 for layer in layers], node_inputs(job.settings)
        counting = (
            widths[-1] // self.groups,
            layers[-1].counts or (),
            layers[-1].vote_weights or (1,),
        )
        self.counter = VoteCounter(*counting)
        self.firsts: list[int] = np.cumsum([job.coding.size, *widths]).tolist()
        """The number of each layer's first node, and then the number of values."""
        self.layers = [
            LutLayer(first, width, k) for first, width in zip(self.firsts, widths, strict=False)
        ]
        self.readable = [_early_bits(job, layers[first:]) for first in range(len(layers))]
        """For each layer, the encoder's bits that come early enough for the limit on depth."""
        self.readouts: list[Readout] = []
        for output in job.outputs:
            self.readouts.append(Readout.of(output, self.readouts, *counting))
        heads = [each.head for each in self.readouts]
        head = SeveralHeads(heads, job.other_targets) if job.other_targets else heads[0]
        skips = (Concat([nn.Identity(), layer]) for layer in self.layers[:-1])
        self.model = nn.Sequential(*skips, self.layers[-1], head)

    def to_gradient(self, counts: Floats, rows: NDArray[np.int64]) -> None:
        """Replace `counts`, [sum, sample], by the gradient of the loss on `rows`."""
        for readout in self.readouts:
            own, scale = counts[readout.sums], readout.objective.scale
            own -= readout.centre
            own *= scale
            readout.objective.to_gradient(own, rows)
            own *= scale


def _early_bits(job: TrainingJob, layers: Layers) -> NDArray[np.bool_]:
    """The encoder's bits that the first of `layers` can read within the levels of the job."""
    head = job.head_of(layers)
    if (depth := head.options.depth) is None:
        return np.ones(len(job.bit_levels), bool)
    earliest, room = job.bit_levels.min(), room_for_head(head, job.luts, job.settings)
    # A late bit leaves fewer levels to the head, which may then outgrow the budget.
    affordable = (
        late
        for late in np.unique(job.bit_levels)[:0:-1].tolist()
        if late <= depth - head.least_depth and head.within(depth - late).luts <= room
    )
    return job.bit_levels <= next(affordable, earliest)
