"""Which strategies are worth trying, for a goal or for a limit on depth.

A `budget` is given when the network is only part of a design with that many LUTs. The network may
then use all the carry blocks of the whole design.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

from lutnet.netlist.mapping.cells import Mapped, Strategy
from lutnet.targets.base.family import BLOCK
from lutnet.targets.families import Goal

Build = Callable[[Strategy], Mapped]
_LARGE = 2000
"""Above this many LUTs, a third mapping gains too little for its time."""


def size(design: Mapped, budget: int | None = None) -> int:
    """The footprint, or just the LUTs if the carry blocks fit in the `budget`'s share of them."""
    return design.luts if 0 < BLOCK * design.blocks <= (budget or 0) else design.footprint


def smallest(designs: Iterable[Mapped], budget: int | None = None) -> Mapped:
    return min(designs, key=lambda design: size(design, budget))


def for_goal(build: Build, goal: Goal, budget: int | None = None) -> list[Mapped]:
    """The candidate mappings for a goal. The smallest is used, unless it is too deep."""
    tried = _within_blocks(build, Strategy(goal), budget)
    if goal == "area" and tried[0].family.chain.placer_adds_ends and tried[0].adders:
        tried.append(build(Strategy(goal, whole_chains=True)))
    return tried


def shallower(
    build: Build, budget: int | None = None, *, has_argmax: bool, has_comparators: bool
) -> Iterator[Mapped]:
    """Mappings that spend area on fewer levels, down to those without any carry chain."""
    ways = (False, True) if has_argmax else (False,)
    for all_pairs, whole_chains in product(ways, (False, True)):
        strategy = Strategy("depth", whole_chains, all_pairs=all_pairs)
        yield from _within_blocks(build, strategy, budget)
        if has_comparators:
            yield from _within_blocks(build, strategy._replace(small_comparators=True), budget)
    if has_comparators:
        quick = Strategy("depth", True, small_comparators=True, quick_comparators=True)
        yield from _within_blocks(build, quick._replace(all_pairs=has_argmax), budget)
    yield from (build(Strategy("depth", blocks=0, all_pairs=all_pairs)) for all_pairs in ways)


def _within_blocks(build: Build, strategy: Strategy, budget: int | None) -> list[Mapped]:
    """The mappings tried in a search for one within its share of carry blocks."""
    tried = [design := build(strategy)]
    if BLOCK * design.blocks > (budget or design.luts):
        tried.append(design := build(strategy._replace(blocks=(budget or design.luts) // BLOCK)))
        # Replacing chains with tables added LUTs, which raises the design's share of blocks.
        if (blocks := (budget or design.luts) // BLOCK) > design.blocks and design.luts < _LARGE:
            tried.append(build(strategy._replace(blocks=blocks)))
    return tried
