"""From a recipe's `model` and a budget to the list of layers that is trained."""

from dataclasses import replace
from itertools import count, pairwise, product
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from lutnet.data.targets import Classes, Target
from lutnet.errors import LutnetError
from lutnet.targets.families import FAMILIES
from lutnet.train.counts import Counts, VoteCounter
from lutnet.train.settings import Layers, ListedLayer, Settings
from lutnet.train.trainer.head_shapes import ClassCounts, HeadShape, node_inputs, sums_for

_VOTE_SHARE = 0.52
_SURPLUS = 1.6  # Hidden nodes at the start, for each LUT that is left for them and the encoder.
_SECOND_LAYER_SHARE = 0.25
_LATE_SECOND_LAYER_SHARE = 0.5  # Sums of words may come too late for the first layer.
_MOST_VOTE_SHARE = 0.9
_MOST_HEAD_SHARE = 0.8
_WORTH_OF_HIDDEN = (1, 4, 6)  # A vote's worth, by the hidden layers that it can read.
_WORTH_OF_COMPARATORS = 3
_WORTH_OF_SUMS = 1.5
_WORTH_OF_SATURATED = 0.9  # For each stage of saturating counts.
_GRADED_WEIGHTS = (1, 2, 4)
_BNN_PRUNE = 0.9  # With no budget.
_LUTS_A_NEURON = (8, 30)
_WEIGHTS_A_LUT = 6  # Before pruning. About two of them fit.


class Limits(NamedTuple):
    """What one attempt at training is to keep to. A limit that is None does not apply."""

    luts: int | None
    levels: int | None = None
    """The levels of logic from the input words to the result, through any registers."""
    greatest: int | None = None
    """The greatest score that the declared word holds."""
    is_graded: bool = False
    """Whether a sum needs many levels: it is a value, or a score with a threshold to be set."""
    adder_levels: int = 0
    """Those of the slowest sum of input words that is on offer."""


class BudgetError(LutnetError):
    """No design for the task has so few LUTs."""

    def __init__(self, luts: int, smallest: int) -> None:
        super().__init__(luts, smallest)
        self.luts, self.smallest = luts, smallest

    def __str__(self) -> str:
        return f"{self.luts} LUTs are too few: the smallest budget here is {self.smallest}."


class DepthError(LutnetError):
    """No design that was reached has so few levels of logic."""

    def __init__(self, depth: int, smallest: int) -> None:
        super().__init__(depth, smallest)
        self.depth, self.smallest = depth, smallest

    def __str__(self) -> str:
        stages = ", or add register stages with --pipeline" if self.depth else ""
        return (
            f"A depth of {self.depth} is too small: the least that was reached is {self.smallest}. "
            f"Allow more levels{stages}."
        )


def classes_of(target: Target) -> int:
    """The number of classes; 0 for a value."""
    return len(target.labels) if isinstance(target, Classes) else 0


def class_counts(target: Target, *others: Target) -> ClassCounts:
    """The number of classes of one output, or of each of several."""
    return tuple(map(classes_of, (target, *others))) if others else classes_of(target)


def node_cost(settings: Settings) -> int:
    """The LUTs of such a node."""
    return 1 << max(0, node_inputs(settings) - FAMILIES[settings.target].lut_inputs)


def node_levels(settings: Settings) -> int:
    """The levels of logic that one node takes."""
    return node_cost(settings).bit_length()


def luts_for(classes: ClassCounts, settings: Settings) -> int | None:
    """The LUTs to train for: the user's, none if the recipe fixes the network, or a default."""
    model, luts = settings.model, settings.luts
    is_fixed = model.layers or (model.hidden is not None and (model.votes or model.kind == "bnn"))
    if luts is None and is_fixed:
        return None
    # The smallest design has one voting node for each sum, on raw bits.
    smallest = HeadShape.of(classes, 1, settings).luts
    if luts is None:
        outputs = classes if isinstance(classes, tuple) else [classes]
        usual = sum(100 + 50 * each if each else 1000 for each in outputs)
        usual *= 5 if model.kind == "bnn" else 1
        least = 2 * HeadShape.of(classes, model.votes or 1, settings).luts
        return max(least, usual * 6 // FAMILIES[settings.target].lut_inputs)
    if luts < smallest and not model.has_windows:
        raise BudgetError(luts, smallest)
    return luts


def scheduled_layers(limits: Limits, classes: int, bits: int, settings: Settings) -> Layers:
    """The listed layers, or those that `kind: bnn` stands for, on `bits` input bits."""
    model, hidden, luts = settings.model, settings.model.hidden, limits.luts
    if model.layers:
        return model.layers
    if hidden is None:
        # Only pruning lets a neuron ignore an input, so a dense layer must not fit the budget.
        each = np.clip(bits / _WEIGHTS_A_LUT, *_LUTS_A_NEURON)
        # A score has about as many levels as there are neurons, and a threshold needs many.
        each = _LUTS_A_NEURON[0] if limits.is_graded and classes else each
        hidden = (max(4, int((luts or 0) / each)),)
    if not hidden and not classes:
        raise LutnetError("A BNN that gives a value needs a layer in `model.hidden`.")
    prune = _BNN_PRUNE if model.prune is None and luts is None else model.prune or 0.0
    widths = (*hidden, None) if classes else hidden
    sizes = [a * b for a, b in pairwise((bits, *hidden, classes)) if b]
    kept = _shared_by_root(int((1 - prune) * sum(sizes)), sizes)
    return tuple(
        ListedLayer(kind="bnn", nodes=nodes, prune=1 - max(1, count) / size)
        for nodes, size, count in zip(widths, sizes, kept, strict=True)
    )


def _shared_by_root(weights: int, sizes: list[int]) -> list[int]:
    """Share `weights` among layers by the root of their sizes, which spares the small ones."""
    kept, roots = list(sizes), sum(size**0.5 for size in sizes)
    for index in np.argsort(sizes) if weights < sum(sizes) else ():
        root = sizes[index] ** 0.5
        kept[index] = min(sizes[index], round(weights * root / roots))
        weights, roots = weights - kept[index], roots - root
    return kept


def head_of(layers: Layers, classes: ClassCounts, limits: Limits, settings: Settings) -> HeadShape:
    """The head of a LUT network, within the levels that its hidden layers leave."""
    *hidden, last = layers
    votes = (last.nodes or 0) // sums_for(classes)
    head = HeadShape.of(classes, votes, settings, last.counts or (), limits.luts)
    head = replace(head, weights=last.vote_weights or (1,))
    return head.within(limits.levels and limits.levels - len(hidden) * node_levels(settings))


def check_depth(classes: ClassCounts, luts: int | None, settings: Settings) -> None:
    """Refuse a depth that even one vote for each class, on raw bits, would exceed."""
    head, stages = HeadShape.of(classes, 1, settings, budget=luts), settings.stages
    if settings.depth is not None and not head.within(settings.depth * stages).fits():
        least = next(levels for levels in count(settings.depth) if head.within(levels).fits())
        raise DepthError(settings.depth, ceil(least / stages))


def lut_layers(
    limits: Limits, classes: ClassCounts, settings: Settings, vote_share: float = 1
) -> Layers:
    """A LUT network's wide start, from which pruning reaches the budget. The last layer votes."""
    model, luts, sums = settings.model, limits.luts or 0, sums_for(classes)
    hidden, votes, counts = model.hidden, model.votes, model.counts
    if model.layers:
        *nodes, last = (layer.nodes or 0 for layer in model.layers)
        hidden, votes, counts = tuple(nodes), last // sums, model.layers[-1].counts
    wanted = HeadShape.of(classes, votes or 1, settings, counts or () if votes else (), limits.luts)
    if votes is None or not wanted.fits():
        share = min(_MOST_VOTE_SHARE, _VOTE_SHARE * model.vote_share * vote_share)
        wanted = replace(wanted, counts=()).costing(share * luts)

    depth = 2 if hidden is None else len(hidden)
    head, depth = _best_head(wanted, counts, depth, limits, settings)
    if weights := model.layers[-1].vote_weights if model.layers else model.vote_weights:
        head = replace(head, weights=weights, votes=max(head.votes, len(weights)))
        if not (head := head.largest(limits.greatest)):  # type: ignore[assignment]
            raise LutnetError(
                f"No head with the vote weights {list(weights)} is within the limits."
            )
    elif limits.is_graded and not (model.layers or votes or head.counts):
        weighted = replace(head, weights=_GRADED_WEIGHTS).largest(limits.greatest)
        head = weighted if weighted and weighted.votes > 0.8 * head.votes - 2 else head
    if hidden is None:
        start = _SURPLUS * max(0, luts - head.luts) / node_cost(settings) + 8
        is_late = limits.adder_levels and limits.levels
        second = (_LATE_SECOND_LAYER_SHARE if is_late else _SECOND_LAYER_SHARE) * (depth == 2)
        hidden = round(start * (1 - second)), round(start * second)
        if head.votes < wanted.votes:
            # So few votes could never read them all.
            pins = head.k * sums * head.votes
            hidden = min(hidden[0], pins * head.k ** max(0, depth - 1)), min(hidden[1], pins)
    layer = ListedLayer(kind="lut", nodes=1, k=head.k)
    counting = {"counts": head.counts, "vote_weights": head.weights}
    voting = layer.model_copy(update={"nodes": sums * head.votes, **counting})
    return *(layer.model_copy(update={"nodes": nodes}) for nodes in hidden[:depth]), voting


def room_for_head(head: HeadShape, luts: int | None, settings: Settings) -> float:
    """The LUTs that a shallower form of `head` may take. It must leave some to the layers."""
    if luts is None:
        return inf
    is_listed = settings.model.votes or settings.model.layers
    return luts if is_listed else max(head.luts, _MOST_HEAD_SHARE * luts)


def _best_head(
    wanted: HeadShape, counts: Counts | None, hidden: int, limits: Limits, settings: Settings
) -> tuple[HeadShape, int]:
    """The head and the number of hidden layers, up to `hidden`, that are likely to do best.

    They share the levels of logic with the comparators. Without limits, it is `wanted`.
    """
    has_comparators = settings.inputs.comparators != 0 and settings.inputs.bits != 1
    choices = product(
        range(hidden, -1, -1),
        range(has_comparators, -1, -1),
        (True, False) if limits.adder_levels else (False,),
        wanted.alternatives() if counts is None else [counts],
    )
    room = room_for_head(wanted, limits.luts, settings)
    best, most = (replace(wanted, votes=1, counts=()), 0), 0.0
    for layers, comparators, sums, stages in choices:
        worth = _WORTH_OF_COMPARATORS**comparators * _WORTH_OF_SATURATED ** len(stages)
        worth *= _WORTH_OF_HIDDEN[min(layers, 2)] + 0.01 * layers
        worth *= _WORTH_OF_SUMS**sums
        if worth * wanted.votes > most:
            # The bits of a sum are late, so only the last hidden layer need be able to read them.
            late = sums * (limits.adder_levels + min(layers, 1) * node_levels(settings))
            before = comparators + max(layers * node_levels(settings), late)
            left = limits.levels and limits.levels - before
            head = replace(wanted, counts=stages).within(left).largest(limits.greatest, room)
            votes = VoteCounter(head.votes, stages).effective_votes if head else 0
            if head and (worth := worth * min(votes, wanted.votes)) > most:
                best, most = (head, layers), worth
    return best
