"""What every trial of one training run shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.data.quantisers import Quantiser
from lutnet.data.targets import Target
from lutnet.netlist.alarm import with_kept_threshold
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.network import Network
from lutnet.netlist.passes import simplify
from lutnet.targets.families import FAMILIES
from lutnet.train.counts import Counts, VoteCounter, VoteWeights
from lutnet.train.export import export
from lutnet.train.heads import ValueHead
from lutnet.train.settings import Layers, Settings
from lutnet.train.trainer.coding import InputCoding
from lutnet.train.trainer.head_shapes import HeadShape
from lutnet.train.trainer.narrow import narrow
from lutnet.train.trainer.objective import Objective
from lutnet.train.trainer.sampler import Sampler
from lutnet.train.trainer.shapes import Limits, class_counts, head_of
from lutnet.train.trainer.training_set import FeatureMapSet, TrainingSet

_SURVEY_ROWS = 10_000
_MANY_FEATURES = 100
_PIXEL_COMPARATOR_SHARE = 0.05


class SummedValue(NamedTuple):
    """A value head, called as training needs it: for the standardised value."""

    head: ValueHead
    step: float
    centre: float

    def __call__(self, bits: Tensor) -> Tensor:
        # Standardised from the count, since float32 loses a small spread round a large mean.
        return self.step * (self.head.count(bits) - self.centre)


@dataclass(frozen=True)
class TrainingJob:
    """One training run. Its models take the encoder's bits, which the training set holds ready."""

    settings: Settings
    luts: int | None
    """The budget; None if the recipe fixes the shape and names none."""
    target: Target
    coding: InputCoding
    training_set: TrainingSet
    validation: TrainingSet
    levels: int | None = None
    """The levels of logic to aim at, from the input words to the result; None for any number."""
    other_targets: tuple[Target, ...] = ()
    """The outputs after the first."""
    alarm: Callable[[Network], Network] | None = None
    """Gives a Network the decision of its working point."""
    kept_words: tuple[Quantiser, ...] = ()
    """The input words of an earlier model, which stay as they are."""
    set_start: Callable[[nn.Sequential], None] | None = None
    """Gives a new model of binary neurons the weights of an earlier one."""

    @cached_property
    def outputs(self) -> list["TrainingJob"]:
        """For each output, the job of training it alone."""
        if not self.other_targets:
            return [self]
        sets = self.training_set.outputs, self.validation.outputs
        return [
            replace(self, target=target, training_set=seen, validation=held, other_targets=())
            for target, seen, held in zip((self.target, *self.other_targets), *sets, strict=True)
        ]

    def network(self, model: nn.Module) -> Network:
        """The Network of the encoder and `model`, with nothing that it does not read."""
        whole = nn.Sequential(self.coding.module, model)
        network = export(whole, self.coding.quantisers, self.target)
        if self.alarm:
            network = with_kept_threshold(self.alarm(network), self.kept_words)
        if network.has_maps:
            return network
        network = simplify(network)
        return network if self.kept_words or self.settings.inputs.bits else narrow(network)

    def design(self, model: nn.Module, strategy: Strategy | None = None) -> MappedDesign:
        """The fully parallel design. An earlier one's `strategy` saves the search for the best."""
        unfolded = self.settings.model_copy(update=dict.fromkeys(("luts", "folds", "cycles")))
        return MappedDesign(self.network(model), unfolded, strategy=strategy)

    def area(self, model: nn.Module) -> int:
        """The footprint of the fully parallel design."""
        return self.design(model).footprint

    def objective(self, scale: float, margin: float, sampler: Sampler | None = None) -> Objective:
        focus = self.settings.training.focus
        if not (self.coding.is_image and self.settings.model.is_lut_network):
            focus = bool(focus)
        sampler = sampler or Sampler(len(self.training_set), focus=focus)
        return Objective(
            self.training_set.targets,
            self.training_set.value_scale is not None,
            scale,
            margin,
            sampler,
            self.training_set.own_loss,
        )

    def value_head(
        self, votes: int, least_step: float, counts: Counts = (), weights: VoteWeights = (1,)
    ) -> tuple[ValueHead, float, float]:
        """A head that reaches both tails of the targets, with its step and centre.

        The standardised value is `step * (count - centre)`. Few votes give up more of the tails.
        """
        assert self.training_set.value_scale is not None
        top = VoteCounter(votes, counts, weights).top
        values, tail = self.training_set.targets[:, 1], max(0.00005, 0.2 / top**2)
        low, high = np.quantile(values, (tail, 1 - tail)).tolist()
        if low == high:
            low, high = float(values.min()), float(values.max())
        if low == high:
            low, high = low - 1, high + 1
        step = max(least_step, (high - low) / top)
        # The votes that are left over go to both sides alike.
        centre = (top - (low + high) / step) / 2
        mean, deviation = self.training_set.value_scale
        start = mean - deviation * step * centre
        end = start + deviation * step * top
        return ValueHead(votes, start, end, counts=counts, weights=weights), step, centre

    def summed_value(self, bits: int) -> SummedValue | None:
        """The head of a regression, on a last layer of `bits` bits."""
        if self.training_set.value_scale is None:
            return None
        return SummedValue(*self.value_head(bits, bits**-0.5))

    def as_calibrated(self, head: ValueHead) -> SummedValue:
        """`head` with the step and the centre that its own scale gives the standardised value."""
        assert self.training_set.value_scale is not None
        (mean, deviation), scale = self.training_set.value_scale, float(head.scale)
        return SummedValue(head, scale / deviation, (mean - float(head.low)) / scale)

    def calibrate(self, model: nn.Sequential) -> None:
        """Fit what the count of the model's value head stands for, in eval mode."""
        assert self.training_set.value_scale is not None
        if self.training_set.own_loss:
            return
        mean, deviation = self.training_set.value_scale
        counts = _outputs(model[:-1], self.training_set, _SURVEY_ROWS).sum(axis=1)
        values = mean + deviation * self.training_set.targets[:_SURVEY_ROWS, 1].astype(np.float64)
        cast(ValueHead, model[-1]).calibrate(counts.astype(np.int64), values)

    def head_of(self, layers: Layers) -> HeadShape:
        """The head of a LUT network that ends in `layers`."""
        limits = Limits(self.luts, self.levels)
        return head_of(
            layers, class_counts(self.target, *self.other_targets), limits, self.settings
        )

    @cached_property
    def bit_costs(self) -> NDArray[np.float64]:
        """The LUTs that each of the encoder's bits is likely to take if it is read."""
        return self.coding.bit_costs(FAMILIES[self.settings.target])

    @cached_property
    def bit_levels(self) -> NDArray[np.int64]:
        """The levels of logic that each of the encoder's bits is likely to take."""
        own = self.coding.bit_levels(FAMILIES[self.settings.target])
        return np.asarray(own + self.adder_sizes[1, self.coding.features])

    @cached_property
    def adder_sizes(self) -> NDArray[np.int64]:
        """The LUTs and the levels before each word that the encoder reads, as two rows."""
        return self.coding.adder_sizes(self.settings.target)

    @cached_property
    def bit_shares(self) -> NDArray[np.float64]:
        """How often each of the encoder's bits is offered to a pin."""
        bits = self.training_set.bits(slice(_SURVEY_ROWS))
        means = bits.mean(axis=0)
        variances = means * (1 - means) + 1e-9
        if self.coding.is_image:
            # A neighbour's cheapest bit often serves as well, so the others must earn their way in.
            order = np.lexsort((-variances, self.bit_costs))
            is_main = self.bit_costs == 0
            is_main[order[np.unique(self.coding.features[order], return_index=True)[1]]] = True
            variances *= np.where(is_main, 1, _PIXEL_COMPARATOR_SHARE)
        shares = variances / variances.sum()
        if self.coding.is_image or len(self.coding.quantisers) <= _MANY_FEATURES:
            return np.asarray(shares)
        # Among many features, chance alone would take too long to find the few that matter.
        targets = np.hstack([each.targets[:_SURVEY_ROWS] for each in self.training_set.outputs])
        centred, parts = targets - targets.mean(axis=0), np.array_split(bits.T, 16)
        covariances = np.concatenate([part.astype(np.float32) @ centred for part in parts])
        merits = (covariances**2).sum(axis=1) / (variances + 1e-3) + 1e-9
        return np.asarray(shares + merits / merits.sum()) / 2

    def merit(self, model: nn.Module, training_set: TrainingSet, rows: int) -> float:
        """What models are chosen by: the score, or how low the user's own loss is."""
        if not (loss := training_set.own_loss):
            return self.score(model, training_set, rows)
        outputs = torch.from_numpy(_outputs(model, training_set, rows))
        return -float(loss.mean(outputs, training_set.targets[:rows]))

    def score(self, model: nn.Module, training_set: TrainingSet, rows: int) -> float:
        """The weighted accuracy, or R², of `model` in eval mode on the first `rows`.

        With several outputs it is their mean.
        """
        outputs, parts = _outputs(model, training_set, rows), training_set.outputs
        ends = np.cumsum([1 if each.value_scale else each.targets.shape[1] for each in parts])
        columns = np.hsplit(outputs.reshape(len(outputs), -1), ends[:-1])
        return float(np.mean(list(map(_score, parts, columns))))


def _score(training_set: TrainingSet, outputs: NDArray[np.floating]) -> float:
    targets = training_set.targets[: len(outputs)]
    if training_set.is_ranking:
        chances = targets[:, 1] / targets.sum(axis=1).clip(1e-9)
        logits = outputs[:, 1] - outputs[:, 0]
        return float(1 - np.mean(np.abs(0.5 + 0.5 * np.tanh(logits / 2) - chances)))
    if training_set.value_scale is None:
        earned = targets[np.arange(len(targets)), outputs.argmax(axis=1)]
        return float(earned.sum() / max(targets.sum(), 1e-9))
    mean, deviation = training_set.value_scale
    errors = (outputs[:, 0] - mean) / deviation - targets[:, 1]
    return float(1 - np.mean(errors**2) / (targets[:, 1].var() or 1.0))


def _outputs(model: nn.Module, training_set: TrainingSet, rows: int) -> NDArray[np.floating]:
    was_training, device = model.training, next(model.parameters()).device
    model.eval()
    rows, step = (
        min(rows, len(training_set)),
        128 if isinstance(training_set, FeatureMapSet) else 2048,
    )
    with torch.no_grad():
        chunks = (slice(at, min(at + step, rows)) for at in range(0, rows, step))
        bits = (torch.from_numpy(training_set.bits(chunk)).to(device).float() for chunk in chunks)
        outputs = torch.cat([model(chunk) for chunk in bits]).cpu().numpy()
    model.train(was_training)
    return outputs
