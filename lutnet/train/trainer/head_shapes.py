"""The heads that a LUT network may have, and the area and depth that each takes."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, prod

from lutnet.data.quantisers import Range
from lutnet.hardware import HardwareOptions
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Lut
from lutnet.targets.families import FAMILIES
from lutnet.train.counts import MAX_SCORE, Counts, VoteCounter, VoteWeights
from lutnet.train.heads import ClassHead, SeveralHeads, ValueHead
from lutnet.train.settings import MAX_VOTES, Settings

ClassCounts = int | tuple[int, ...]
"""The number of classes, which is 0 for a value; with several outputs, that of each."""

_FEW_CLASSES, _MANY_CLASSES = 8, 32
_MANY_VOTES = 150  # From here up, every count fills its counters about as well.
_SHALLOW = (
    Strategy("depth", whole_chains=True, all_pairs=True),
    Strategy("depth", blocks=0, all_pairs=True),
)
_SATURATING: dict[int, tuple[Counts, ...]] = {
    4: (((4, 2),), ((4, 2), (2, 2)), ((4, 2), (2, 2), (2, 2))),
    6: (
        ((6, 2),),
        ((5, 2), (3, 3)),
        ((6, 2), (3, 3)),
        ((6, 2), (3, 2)),
        ((6, 2), (3, 3), (2, 3)),
        ((6, 2), (3, 2), (3, 3)),
    ),
}
"""The saturating counts that are tried, by the inputs of the family's LUT."""


def sums_for(classes: ClassCounts) -> int:
    """The number of scores in the head. Two classes share one."""
    if isinstance(classes, tuple):
        return sum(map(sums_for, classes))
    return classes if classes > 2 else 1


def node_inputs(settings: Settings) -> int:
    """The pins of a node of kind lut whose layer does not say."""
    model = settings.model
    k = model.layers[0].k if model.layers and model.is_lut_network else model.k
    return k or FAMILIES[settings.target].lut_inputs


@dataclass(frozen=True)
class HeadShape:
    """The voting nodes, their counts and the decision."""

    classes: ClassCounts
    votes: int
    """For each score."""
    counts: Counts
    k: int
    options: HardwareOptions
    """Their `depth` is what the rest of the network leaves to this part."""
    budget: int | None
    """The budget of the whole design, whose share of carry blocks the head may use."""
    weights: VoteWeights = (1,)

    @classmethod
    def of(
        cls,
        classes: ClassCounts,
        votes: int,
        settings: Settings,
        counts: Counts = (),
        budget: int | None = None,
    ) -> "HeadShape":
        """A head with no limit on its depth."""
        options = settings.model_dump(include={"target", "goal", "scores", "output"})
        k = node_inputs(settings)
        return cls(classes, votes, counts, k, HardwareOptions(**options), budget)

    def within(self, levels: int | None) -> "HeadShape":
        """Mapped for the least area in so many levels, or if that cannot be, for the fewest."""
        depth = None if levels is None else max(0, levels)
        return replace(self, options=self.options.model_copy(update={"depth": depth}))

    @property
    def luts(self) -> int:
        return _size(self)[0]

    @property
    def least_depth(self) -> int:
        plain = replace(self.within(None), budget=None)
        return min(_size(plain, strategy)[1] for strategy in _SHALLOW)

    def is_in_time(self) -> bool:
        return self.options.depth is None or self.least_depth <= self.options.depth

    def is_in_budget(self) -> bool:
        return self.budget is None or self.luts <= self.budget

    def fits(self) -> bool:
        return self.is_in_time() and self.is_in_budget()

    def alternatives(self) -> tuple[Counts, ...]:
        """The exact count, and the saturating ones that suit the family."""
        return (), *_SATURATING[FAMILIES[self.options.target].lut_inputs]

    def largest(self, greatest: int | None, luts: float = inf) -> "HeadShape | None":
        """This head with the most votes that fit, up to about its own; None if none do.

        No score may be above `greatest`, and the head may take no more than `luts`.
        """
        unit = prod(words for words, _ in self.counts) * len(self.weights)
        sizes = list(range(unit, int(self.votes * (1.2 if self.counts else 1)) + 1, unit))
        rise = VoteCounter(unit, self.counts, self.weights).top
        sizes = sizes[: min(MAX_SCORE, MAX_SCORE if greatest is None else greatest) // rise]
        heads = [replace(self, votes=votes) for votes in sizes]
        for holds in HeadShape.is_in_time, lambda head: head.is_in_budget() and head.luts <= luts:
            if heads and not holds(heads[-1]):
                del heads[bisect_left(heads, True, key=lambda head: not holds(head)) :]
        return heads[-1] if heads else None

    def costing(self, wanted: float) -> "HeadShape":
        """Of the heads that cost about `wanted`, the one whose votes fill its counters best."""
        luts = self.budget or 0

        def cost(votes: int) -> int:
            return replace(self, votes=votes).luts

        if isinstance(self.classes, int) and self.classes > _MANY_CLASSES:
            # Every class costs about the same, so the search maps a head of only a few.
            part = _FEW_CLASSES / self.classes
            few = replace(self, classes=_FEW_CLASSES, budget=int(luts * part))
            votes = few.costing(wanted * part).votes
            while votes > 1 and cost(votes) > luts:
                votes = max(1, votes * luts // cost(votes))
            return replace(self, votes=votes)
        wanted = max(wanted, cost(1))
        votes = max(1, round(wanted / sums_for(self.classes) / 2))
        for _ in range(2):
            votes = max(1, round(votes * wanted / cost(votes)))
        votes = min(votes, int(MAX_VOTES / 1.13))
        if votes <= _MANY_VOTES or cost(votes) > luts:
            near = range(max(1, round(0.88 * votes)), round(1.12 * votes) + 2, 1 + votes // 32)
            fitting = [count for count in near if cost(count) <= luts] or [1]
            votes = min(fitting, key=lambda n: cost(n) / n * (1 + 0.1 * abs(cost(n) / wanted - 1)))
        return replace(self, votes=votes)


@lru_cache(maxsize=1024)
def _size(shape: HeadShape, strategy: Strategy | None = None) -> tuple[int, int]:
    """The footprint and depth of a head whose voting nodes share nothing, not even by chance."""
    classes, votes, k = shape.classes, shape.votes, shape.k
    count = sums_for(classes) * votes
    builder = NetworkBuilder([Range(name="bit", bits=1, low=0, step=1)] * (k * count))
    nodes = [Lut(sources=tuple(range(at, at + k)), table=1) for at in range(0, k * count, k)]
    sources = builder.add_nodes("votes", nodes)
    heads = [
        ClassHead(sums_for(each) * votes, each, counts=shape.counts, weights=shape.weights)
        if each
        else ValueHead(votes, counts=shape.counts, weights=shape.weights)
        for each in (classes if isinstance(classes, tuple) else [classes])
    ]
    network = SeveralHeads(heads, [None] * (len(heads) - 1)).finish(builder, sources, None)
    design = MappedDesign(network, shape.options, strategy=strategy, within=shape.budget)
    return design.footprint, design.depth
