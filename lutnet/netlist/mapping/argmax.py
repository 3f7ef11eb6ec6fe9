"""The index of the greatest of some unsigned numbers of one width; the lowest index wins a tie."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, reduce
from itertools import combinations
from typing import NamedTuple

from lutnet.boolean.functions import FALSE, TRUE, Function, apply, constant_bits, majority, mux
from lutnet.boolean.table import TruthTable
from lutnet.netlist.mapping.compare import greater
from lutnet.netlist.mapping.logic import Logic

Bits = Sequence[Function]


def argmax(logic: Logic, scores: Sequence[Bits]) -> list[Function]:
    width = max(1, (len(scores) - 1).bit_length())
    build = _knockout if logic.goal == "area" else _groups
    return (_all_pairs if logic.strategy.all_pairs else build)(logic, scores, width)


def sides(count: int, place: int, pins: int) -> tuple[list[int], list[int]]:
    """The indices below `count`, split into two sides by their bit `place`.

    The winner is on the first side exactly when one index there beats all on the second side. The
    longer side comes second if it has at most `pins` indices, so that one LUT can read them all.
    Otherwise it comes first.
    """
    short, long = ([i for i in range(count) if i >> place & 1 == bit] for bit in (1, 0))
    return (short, long) if short and len(long) <= pins else (long, short)


def _all_pairs(logic: Logic, scores: Sequence[Bits], width: int) -> list[Function]:
    """All comparisons at once. Ten classes then take two more levels of six-input LUTs."""
    beats = {}
    for early, late in combinations(range(len(scores)), 2):
        beats[late, early] = greater(logic, scores[late], scores[early])
        beats[early, late] = ~beats[late, early]
    index = []
    for place in range(width):
        ours, theirs = sides(len(scores), place, logic.family.lut_inputs)
        wins = _any_all(logic, [[beats[one, other] for other in theirs] for one in ours])
        index.append(logic.table(wins if 0 in theirs else ~wins))
    return index


def _any_all(logic: Logic, products: list[list[Function]]) -> Function:
    """The OR of some ANDs of equally many literals, as a function that fits one LUT."""
    pins = logic.family.lut_inputs

    def of(products: Sequence[Bits]) -> Function:
        ands = (reduce(lambda a, b: majority(a, b, FALSE), each, TRUE) for each in products)
        return reduce(lambda a, b: majority(a, b, TRUE), ands, FALSE)

    while len(products) * len(products[0]) > pins:
        if step := pins // (length := len(products[0])):
            starts = range(0, len(products), step)
            products = [[logic.table(of(products[at : at + step]))] for at in starts]
        else:
            starts = range(0, length, pins)
            products = [[logic.table(of([p[at : at + pins]])) for at in starts] for p in products]
    return of(products)


class _Match(NamedTuple):
    """A comparison of two adjacent groups of scores, whose indices first differ at bit `place`."""

    place: int
    upper_wins: Function
    lower: "_Match | None"
    upper: "_Match | None"


def _knockout(logic: Logic, scores: Sequence[Bits], width: int) -> list[Function]:
    """A binary tournament. The index is then read off the results, from its top bit down."""
    matches_at: Counter[int] = Counter()

    def play(scores: Sequence[Bits]) -> tuple[Bits, _Match | None]:
        if len(scores) == 1:
            return scores[0], None
        place = (len(scores) - 1).bit_length() - 1
        (low, lower), (high, upper) = play(scores[: 1 << place]), play(scores[1 << place :])
        upper_wins = greater(logic, high, low)
        matches_at[place] += 1
        return _maximum(logic, low, high, upper_wins), _Match(place, upper_wins, lower, upper)

    def result(match: _Match | None, place: int) -> Function:
        if match is None or match.place < place:
            return FALSE
        if match.place == place:
            return match.upper_wins
        # All matches of a round share one index bit as their select, so a 4:1 multiplexer fits in
        # one LUT.
        select = index[match.place] if matches_at[match.place] > 1 else match.upper_wins
        return logic.table(mux(select, result(match.lower, place), result(match.upper, place)))

    _, final = play(scores)
    index = [FALSE] * width
    for place in reversed(range(width)):
        index[place] = result(final, place)
    return index


def _maximum(logic: Logic, low: Bits, high: Bits, high_wins: Function) -> list[Function]:
    # The top bits of the maximum do not need the full comparison. The others are multiplexers, and
    # an even number of them is left so that they pair up in dual-output LUTs.
    plain = len(low) - 1 if len(low) % 2 else len(low) - 2
    bits = [mux(high_wins, low[place], high[place]) for place in range(plain)]
    for place in range(plain, len(low)):
        wins = FALSE
        for above in range(place, len(low)):
            wins = majority(high[above], ~low[above], wins)
        bits.append(mux(wins, low[place], high[place]))
    return [logic.table(bit) for bit in bits]


def _groups(logic: Logic, scores: Sequence[Bits], width: int) -> list[Function]:
    """Rounds in which all members of a small group are compared with each other at once."""
    size = logic.family.lut_inputs // 2
    entrants = [[*constant_bits(index, width), *score] for index, score in enumerate(scores)]
    while len(entrants) > size + 1:
        count = -(-len(entrants) // size)
        bounds = [-(-len(entrants) * group // count) for group in range(count + 1)]
        entrants = [
            _winner(logic, entrants[bounds[g] : bounds[g + 1]], width) for g in range(count)
        ]
    return _winner(logic, entrants, width)[:width]


def _winner(logic: Logic, group: Sequence[Bits], width: int) -> list[Function]:
    """The entrant with the best score. An entrant is `width` index bits, then its score."""
    results = [greater(logic, high[width:], low[width:]) for low, high in combinations(group, 2)]
    seat = [apply(table, results) for table in _seat_tables(len(group))]
    winner = []
    for bits in zip(*group, strict=True):
        chosen = _select(seat, bits)
        if len(chosen.inputs) > logic.family.lut_inputs:
            chosen = _select([logic.table(bit) for bit in seat], bits)
        winner.append(logic.table(chosen))
    return winner


@cache
def _seat_tables(size: int) -> list[int]:
    """A table for each bit of the winner's position. Each input says if a pair's later one won."""
    pairs = list(combinations(range(size), 2))

    def seat(*results: int) -> int:
        best = 0
        for rival in range(1, size):
            best = rival if results[pairs.index((best, rival))] else best
        return best

    return [
        TruthTable.of(len(pairs), lambda *results, bit=bit: seat(*results) >> bit & 1).bits
        for bit in range((size - 1).bit_length())
    ]


def _select(index: Bits, choices: Bits) -> Function:
    for bit in index:
        pairs = [choices[start : start + 2] for start in range(0, len(choices), 2)]
        choices = [mux(bit, pair[0], pair[-1]) for pair in pairs]
    return choices[0]
