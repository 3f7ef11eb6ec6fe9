"""Builds once each addition of two words that several sums of a layer have in common.

Each weight is written in signed digits, so that a sum is shifted words, added or subtracted. The
same two words at the same distance are then found in many places, and one adder serves them all.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, count

from lutnet.netlist.mapping.counters import Costs
from lutnet.netlist.mapping.plan import luts_a_removed_bit
from lutnet.netlist.mapping.sums import signed_digits
from lutnet.netlist.nodes import Sum

_GROUP = 16
"""Pairs are sought among this many words at a time, which keeps the time linear in the weights."""
_ROUND = 0.7
"""Pairs are recounted once the best one left saves less than this share of the round's best."""

Digits = dict[tuple[int, int], int]
"""The sign, +1 or -1, of each word at each shift."""
Pair = tuple[int, int, int, int]
"""Two words, how much further the second is shifted, and the product of their signs."""


def share_additions(
    sums: Mapping[int, Sum], widths: Mapping[int, int], first: int, costs: Costs
) -> dict[int, Sum]:
    """Shared partial sums, numbered from `first`, and then `sums` rewritten to use them.

    The result is empty if sharing saves nothing. `widths` gives the bits of each word that may be
    shared.
    """
    weights = {number: defaultdict[int, int](int) for number in sums}
    for number, node in sums.items():
        for source, weight in zip(node.sources, node.weights, strict=True):
            weights[number][source] += weight
    search, words = _PairSearch(widths, first, costs), list(widths)
    for start in range(0, len(words), _GROUP):
        group = words[start : start + _GROUP]
        digits = [_digits({word: own.pop(word, 0) for word in group}) for own in weights.values()]
        while search.replace_pairs(digits):
            pass
        for own, left in zip(weights.values(), digits, strict=True):
            for (word, shift), sign in left.items():
                own[word] += sign << shift
    if not search.partials:
        return {}
    return search.partials | {
        number: Sum(sources=tuple(own), weights=tuple(own.values()), bias=sums[number].bias)
        for number, own in weights.items()
    }


def _digits(weights: Mapping[int, int]) -> Digits:
    return {
        (word, shift): sign if weight > 0 else -sign
        for word, weight in weights.items()
        for sign, ones in zip((1, -1), signed_digits(abs(weight)), strict=True)
        for shift in range(ones.bit_length())
        if ones >> shift & 1
    }


class _PairSearch:
    def __init__(self, widths: Mapping[int, int], first: int, costs: Costs) -> None:
        self.partials: dict[int, Sum] = {}
        self._widths, self._numbers, self._costs = dict(widths), count(first), costs

    def replace_pairs(self, sums: list[Digits]) -> bool:
        """Put partial sums in place of the pairs that save most. False if none saves anything."""
        places: dict[Pair, list[tuple[Digits, int]]] = defaultdict(list)
        for digits in sums:
            ordered = sorted(digits.items(), key=lambda item: item[0][::-1])
            for ((low, shift), sign), ((high, further), other) in combinations(ordered, 2):
                places[low, high, further - shift, sign * other].append((digits, shift))
        savings = {p: self._saving(p, len(found)) for p, found in places.items() if len(found) > 1}
        least, before = max(0, _ROUND * max(savings.values(), default=0)), len(self.partials)
        for pair in sorted(savings, key=lambda pair: -savings[pair]):
            if savings[pair] <= least:
                break
            self._replace(pair, places[pair], least)
        return len(self.partials) > before

    def _replace(self, pair: Pair, places: list[tuple[Digits, int]], least: float) -> None:
        low, high, distance, sign = pair
        taken = []
        for digits, shift in places:
            both = (low, shift), (high, shift + distance)
            if all(each in digits for each in both):
                taken.append((digits, shift, {each: digits.pop(each) for each in both}))
        if self._saving(pair, len(taken)) <= least:
            for digits, _, removed in taken:
                digits |= removed
            return
        number = next(self._numbers)
        self.partials[number] = Sum(sources=(low, high), weights=(1, sign << distance))
        self._widths[number] = self._width(pair)
        for digits, shift, removed in taken:
            digits[number, shift] = removed[low, shift]

    def _width(self, pair: Pair) -> int:
        low, high, distance, _ = pair
        return 1 + max(self._widths[low], self._widths[high] + distance)

    def _saving(self, pair: Pair, uses: int) -> float:
        """The LUTs saved in the sums that use this pair, minus the LUTs of its adder."""
        low, high, distance, _ = pair
        width = self._width(pair)
        removed = self._widths[low] + self._widths[high] - width
        adder = self._costs.chain_luts(width - 1 - distance, carry_in=False, carry_out=True)
        return uses * removed * luts_a_removed_bit(self._costs) - adder
