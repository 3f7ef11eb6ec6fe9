"""The last module of a network: it counts votes, and gives class logits or a value."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.data.targets import Classes, Target, Value
from lutnet.errors import LutnetError
from lutnet.netlist.network import Network, NetworkBuilder, Output
from lutnet.netlist.nodes import Argmax, Threshold
from lutnet.train.counts import Counts, VoteCounter, VoteWeights
from lutnet.train.value_word import add_value_word


class Head(nn.Module):
    """Counts equal shares of its input bits, and gives `scale * (count - centre)` for each."""

    scale: Tensor

    def __init__(self, in_features: int, groups: int, counts: Counts, weights: VoteWeights) -> None:
        super().__init__()
        if in_features < groups or in_features % groups:
            raise LutnetError(f"{in_features} bits do not make {groups} equal groups of votes.")
        self.in_features, self.groups, self.votes = in_features, groups, in_features // groups
        self.counter = VoteCounter(self.votes, counts, weights)
        self.centre = self.counter.top // 2 + 0.5 if groups == 1 else self.counter.top / 2

    def _set_scale(self, scale: float) -> None:
        if scale <= 0:
            raise LutnetError(f"A head's scale must be above 0, not {scale}.")
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * (self.count(x) - self.centre)

    def count(self, x: Tensor) -> Tensor:
        return self.counter(x)

    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        raise NotImplementedError


class ClassHead(Head):
    """A head that gives logits, [sample, class], by counting a share of its inputs for each class.

    Two classes share one count of all the bits: class 1 wins in the upper half of its range.

    Args:
        in_features: The number of input bits.
        classes: The number of classes.
        scale: The logit of one vote. By default it is 4 over the root of the votes in a count.
        counts: Stages of saturating counts, each as (words added, bits given), such as
            `((6, 2), (3, 3))` for 18 votes in two levels of LUTs. By default votes are counted
            exactly.
        weights: What a vote counts for, in each of so many equal shares of a count's votes.
    """

    def __init__(
        self,
        in_features: int,
        classes: int,
        *,
        scale: float | None = None,
        counts: Counts = (),
        weights: VoteWeights = (1,),
    ) -> None:
        if classes < 2:
            raise LutnetError(f"A class head needs at least 2 classes, not {classes}.")
        super().__init__(in_features, 1 if classes == 2 else classes, counts, weights)
        # The spread of a count grows as the root of its votes.
        self._set_scale(4 / self.counter.effective_votes**0.5 if scale is None else scale)
        self.classes = classes

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.pad(super().forward(x), (self.classes - self.groups, 0))

    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        target = class_target(target, self.classes)
        scores = self.counter.export(builder, sources)
        if self.classes > 2:
            return choose_class(builder, scores, target)
        node = Threshold(sources=(scores[0],), at_least=self.counter.top // 2 + 1)
        (output,) = builder.add_nodes("decision", (node,), "head")
        return builder.finish(output=output, scores=scores, target=target)


class ValueHead(Head):
    """A value, [sample], that rises by a step, times its weight, for each input bit that is set.

    Args:
        in_features: The number of input bits.
        low: The value with no bit set.
        high: The value with every bit set.
        counts: Stages of saturating counts, as for `ClassHead`.
        weights: The steps that a bit is worth, in each of so many equal shares of the bits. With
            `(1, 2, 4, 8)`, 40 bits give 151 levels in place of 41.
    """

    low: Tensor
    is_fixed = False
    """Whether `calibrate` leaves the scale as it is."""

    def __init__(
        self,
        in_features: int,
        low: float = 0.0,
        high: float = 1.0,
        *,
        counts: Counts = (),
        weights: VoteWeights = (1,),
    ) -> None:
        super().__init__(in_features, 1, counts, weights)
        self._set_scale((high - low) / self.counter.top)
        self.centre = 0.0
        self.register_buffer("low", torch.tensor(low, dtype=torch.float64))

    def forward(self, x: Tensor) -> Tensor:
        above = super().forward(x)[:, 0]
        # In eval mode the value must be the hardware's, and float32 loses steps on a large `low`.
        return (above if self.training else above.double()) + self.low

    def calibrate(self, counts: NDArray[np.integer], values: NDArray[np.float64]) -> None:
        """Fit what a count stands for by least squares. The hardware stays as it is."""
        if self.is_fixed:
            return
        spread = counts - counts.mean()
        if (rise := spread @ (values - values.mean())) > 0:
            self.scale.fill_(rise / (spread @ spread))
        self.low.fill_(values.mean() - float(self.scale) * counts.mean())

    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        if isinstance(target, Classes):
            raise LutnetError("A value head cannot give classes.")
        scaling = {"offset": float(self.low), "step": float(self.scale)}
        (output,) = self.counter.export(builder, sources)
        meaning = (target or Value()).model_copy(update=scaling)
        if target and target.word:
            output = add_value_word(builder, output, self.counter.top, meaning, target)
            meaning = target
        return builder.finish(output=output, target=meaning)


class SeveralHeads(nn.Module):
    """Several outputs from one network: each head takes the next of the input bits, in order.

    It gives their results side by side, with a column for each class and one for each value. The
    first is on port `y`, and the others on `y_1`, `y_2` and so on.

    Args:
        heads: A `ClassHead` or `ValueHead` for each output.
        other_targets: A `Classes` or `Value` that names each output after the first.
    """

    def __init__(self, heads: Sequence[Head], other_targets: Sequence[Target | None]) -> None:
        super().__init__()
        if len(heads) != 1 + len(other_targets):
            raise LutnetError("Every head but the first needs one of `other_targets`.")
        self.heads, self.other_targets = list(heads), tuple(other_targets)
        self.parts = nn.ModuleList(heads)
        self.sizes = [head.in_features for head in heads]
        self.in_features = sum(self.sizes)

    def forward(self, x: Tensor) -> Tensor:
        shares = zip(self.heads, x.split(self.sizes, dim=1), strict=True)
        return torch.column_stack([head(bits) for head, bits in shares])

    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        outputs: list[Output] = []
        for head, meaning in zip(self.heads, (target, *self.other_targets), strict=True):
            suffix, first = f"_{len(outputs)}" if outputs else "", len(builder.layers)
            output = head.finish(builder, sources[: head.in_features], meaning).outputs[0]
            outputs.append(output.model_copy(update={"port": f"y{suffix}"}))
            builder.layers[first:] = [
                layer.model_copy(update={"name": layer.name + suffix})
                for layer in builder.layers[first:]
            ]
            sources = sources[head.in_features :]
        main, *others = outputs
        return builder.finish(
            output=main.value, scores=main.scores, target=main.target, other_outputs=others
        )


def class_target(target: Target | None, classes: int) -> Classes:
    """`target`, checked against a head of `classes` classes; by default, their numbers."""
    if target is None:
        return Classes(labels=tuple(map(str, range(classes))))
    if not isinstance(target, Classes) or len(target.labels) != classes:
        raise LutnetError(f"The head has {classes} classes, and the target does not.")
    return target


def choose_class(builder: NetworkBuilder, scores: Sequence[int], target: Classes) -> Network:
    node = Argmax(sources=tuple(scores))
    (output,) = builder.add_nodes("decision", (node,), "head")
    return builder.finish(output=output, scores=scores, target=target)
