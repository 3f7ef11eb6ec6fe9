"""The arithmetic plan: which counters reduce a heap of bits to a number, or to one comparison.

Tall columns are cut down greedily by the most efficient counter. A beam search, working from the
lowest column up, then chooses the last counters, where the choice affects the area most.
"""

from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from lutnet.netlist.mapping.counters import TABLE_COLUMNS, TALLEST, Costs, Counter, Heights, offers
from lutnet.targets.families import Goal

_SEARCHED_HEIGHT = 15
_BEAM = {"area": 4, "depth": 8}
_SHORTLIST = {"area": 8, "depth": 16}
"""Counters tried from each state. A far wider search saves under one LUT in a thousand."""
_WIDE_COLUMNS, _WIDE_SEARCHED_HEIGHT = 12, 4
"""A heap wider than this is a sum of words. Searching its many columns is slow and gives deep
ripple logic, so it is first cut down to this height, after which a beam saves no area."""
_LONG_WORD = 7
_COMPARED_COLUMNS = 8
"""Counters are chosen from this many columns of a compared heap, so that more are cached."""
_SPARE_COLUMNS = 3
"""Empty columns that counters see above a compared heap, which has no fixed width."""

Columns = tuple[tuple[int, ...], ...]
"""For each column, the level at which each of its bits is ready, in ascending order."""


class CounterStep(NamedTuple):
    column: int
    counter: Counter


class CounterPlan(NamedTuple):
    """Counters to apply in order, each to the earliest bits of its columns.

    A plan for a number leaves at most one bit in each column. A plan for a comparison leaves as
    many bits as one LUT can read, all in column `shift` or above: their sum reaches the threshold,
    rounded up to a multiple of `2**shift`, exactly when the heap's did.
    """

    steps: tuple[CounterStep, ...]
    shift: int
    luts: float


class _PartialPlan(NamedTuple):
    luts: float
    depth: int
    column: int
    columns: Columns
    """The columns from `column` up. The lower ones are finished."""
    steps: tuple[CounterStep, ...]


@lru_cache(maxsize=1 << 14)
def plan_sum(
    costs: Costs, goal: Goal, heights: Heights, threshold: int | None = None
) -> CounterPlan:
    """Plan the sum of a heap modulo `2**len(heights)`, or else whether it reaches `threshold`."""
    is_two_words = max(heights, default=0) == 2 and heights[:_LONG_WORD] == (2,) * _LONG_WORD
    if is_two_words and goal == "depth" and threshold is None and costs.has_chains:
        # The search favours tables, which take as few LUTs here but ripple through more levels.
        for chain, luts in offers(costs, heights, None):
            if sum(chain.takes) == sum(heights):
                return CounterPlan((CounterStep(0, chain),), len(heights), luts)
    columns = tuple((0,) * height for height in heights)
    opening, columns = _cut_down(costs, columns, compared=threshold is not None)
    ending = _search(costs, goal, columns, threshold)
    luts = sum(counter.luts(costs) for _, counter in opening) + ending.luts
    return CounterPlan((*opening, *ending.steps), ending.column, luts)


def _cut_down(
    costs: Costs, columns: Columns, *, compared: bool
) -> tuple[list[CounterStep], Columns]:
    steps: list[CounterStep] = []
    left = _WIDE_SEARCHED_HEIGHT if len(columns) > _WIDE_COLUMNS else _SEARCHED_HEIGHT
    while max(map(len, columns)) > left:
        # A round takes only bits that were there at its start, so that the tree stays shallow.
        ready = [len(column) for column in columns] + [0] * _SPARE_COLUMNS * compared
        for place in range(len(columns)):
            while ready[place] >= min(TALLEST, left + 1) and len(columns[place]) > left:
                counter, _ = _most_efficient(costs, _as_seen(ready[place:], TALLEST))
                steps.append(CounterStep(place, counter))
                columns = columns[:place] + _after(costs, counter, columns[place:])[0]
                for above, taken in enumerate(counter.takes, place):
                    ready[above] -= taken
    return steps, columns


def _as_seen(heights: list[int], tallest: int) -> Heights:
    """The heights, clipped to what a counter can take, so that more heaps hit the cache."""
    return tuple([min(h, tallest if p < TABLE_COLUMNS else 2) for p, h in enumerate(heights)])


@cache
def _most_efficient(costs: Costs, heights: Heights) -> tuple[Counter, float]:
    """The counter that takes the fewest LUTs for each bit that it removes, and that ratio."""
    ratios = [
        (counter, luts / counter.removed)
        for counter, luts in offers(costs, heights, None)
        if counter.removed
    ]
    return min(ratios, key=lambda pair: (round(pair[1], 2), -pair[0].removed))


@cache
def luts_a_removed_bit(costs: Costs) -> float:
    """The likely LUTs to remove one bit from the heap: a little more than the best counter's."""
    return 1.1 * _most_efficient(costs, (TALLEST,) * 4)[1]


@cache
def _shortlist(
    costs: Costs, goal: Goal, heights: Heights, threshold: int | None
) -> list[tuple[Counter, float]]:
    """The counters that waste least."""
    rate = luts_a_removed_bit(costs)
    counters = offers(costs, heights, threshold)
    return sorted(counters, key=lambda pair: pair[1] - rate * pair[0].removed)[: _SHORTLIST[goal]]


def _after(costs: Costs, counter: Counter, columns: Columns) -> tuple[Columns, int]:
    """The columns once `counter` has worked on the lowest, and the level of its outputs."""
    result = list(columns) + [()] * (max(counter.width, len(counter.takes)) - len(columns))
    level = 0
    for place, taken in enumerate(counter.takes):
        if taken:
            level = max(level, result[place][taken - 1])
            result[place] = result[place][taken:]
    level += costs.chain_levels if counter.positions else sum(counter.takes) > 1
    for place in range(counter.dropped, counter.width):
        result[place] = tuple(sorted((*result[place], level)))
    return tuple(result), level


def _search(costs: Costs, goal: Goal, columns: Columns, threshold: int | None) -> _PartialPlan:
    luts_a_bit = luts_a_removed_bit(costs)
    beam = 1 if goal == "area" and len(columns) > _WIDE_COLUMNS else _BEAM[goal]
    # Only states that have made equal progress compete: those at the same column and height.
    waiting: dict[tuple[int, int], list[_PartialPlan]] = defaultdict(list)
    finished: list[_PartialPlan] = []

    def file(
        luts: float, depth: int, column: int, columns: Columns, steps: tuple[CounterStep, ...]
    ) -> None:
        while columns and len(columns[0]) <= (threshold is None):
            column, columns = column + 1, columns[1:]
        if threshold is None:
            done = not columns
        elif done := (bits := sum(map(len, columns))) <= costs.family.lut_inputs:
            luts, depth = luts + costs.family.share(bits), depth + 1
        state = _PartialPlan(luts, depth, column, columns, steps)
        (finished if done else waiting[column, -len(columns[0])]).append(state)

    def promise(state: _PartialPlan) -> tuple[float, int]:
        lateness = sum([3**level for column in state.columns for level in column])
        return round(state.luts + luts_a_bit * sum(map(len, state.columns)), 1), lateness

    file(0, max(max(column, default=0) for column in columns), 0, columns, ())
    while waiting:
        ranked = sorted(waiting.pop(min(waiting)), key=promise)
        for state in _survivors(ranked, goal, beam):
            heights = _as_seen([len(column) for column in state.columns], TALLEST + 1)
            low_bits = None
            if threshold is not None:
                heights = (*heights, *[0] * _SPARE_COLUMNS)[:_COMPARED_COLUMNS]
                low_bits = -(-threshold >> state.column) % 16
            for counter, luts in _shortlist(costs, goal, heights, low_bits):
                columns, level = _after(costs, counter, state.columns)
                steps = (*state.steps, CounterStep(state.column, counter))
                file(state.luts + luts, max(state.depth, level), state.column, columns, steps)
    if goal == "depth":
        return min(finished, key=lambda state: (state.depth, state.luts))
    return min(finished, key=lambda state: (round(state.luts, 1), state.depth, state.luts))


def _survivors(ranked: list[_PartialPlan], goal: Goal, beam: int) -> list[_PartialPlan]:
    """The first few distinct states; for depth, the first few at each of the least depths."""
    groups: dict[int, dict[object, _PartialPlan]] = defaultdict(dict)
    for state in ranked:
        group = groups[state.depth if goal == "depth" else 0]
        if len(group) < beam:
            key = state.columns if goal == "depth" else tuple(map(len, state.columns))
            group.setdefault(key, state)
    return [state for depth in sorted(groups)[:3] for state in groups[depth].values()]
