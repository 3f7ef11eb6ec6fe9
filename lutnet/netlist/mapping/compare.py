"""Comparators. A comparison is the carry out of an addition, taken digit by digit."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

from lutnet.boolean.functions import FALSE, TRUE, Function, constant_bits, majority, nets_of
from lutnet.netlist.mapping.logic import Logic
from lutnet.targets.families import Family

Digit = tuple[Function, Function]
"""Two addends: the carry out is the majority of them and the carry in."""


def greater(logic: Logic, first: Sequence[Function], second: Sequence[Function]) -> Function:
    """Whether one unsigned number is greater than another of the same width."""
    digits = [(ours, ~theirs) for ours, theirs in zip(first, second, strict=True)]
    # Keeping the top two digits together lets that table share a LUT with a bit of the maximum.
    top = 2 if logic.family.dual_inputs and len(digits) > 3 else 0
    return _carry_out(logic, digits, FALSE, top)


def at_least(logic: Logic, bits: Sequence[Function], constants: Sequence[int]) -> list[Function]:
    """Whether an unsigned number is at least each of `constants`, which lie in 1 to its maximum.

    Trailing zeros of a constant cost nothing, and constants with the same top bits may share the
    comparison of those bits.
    """
    width = len(bits)
    is_small = logic.goal == "area" or logic.strategy.small_comparators
    carry_out = partial(_ripple if is_small else _carry_out, logic)
    cuts = _cuts(logic.family, width, frozenset(constants)) if is_small else frozenset()
    # A word that comes late, such as a sum, has no time for more than two levels.
    is_quick = logic.strategy.quick_comparators
    is_late = is_quick or (is_small and logic.goal == "depth" and any(map(logic.level, bits)))
    pins, chains = logic.family.lut_inputs, []
    for constant in constants:
        digits = list(zip(bits, constant_bits(~constant, width), strict=True))
        lowest = _trailing_zeros(constant)
        is_one_table = is_quick and width - lowest <= pins
        for place in () if is_one_table else range(width - 1, lowest, -1):
            is_in_time = max(width - place, place - lowest + 2) <= pins
            if (place, constant >> place) in cuts and (is_in_time or not is_late):
                above = digits[place:]
                digits[place:] = [(carry_out(above, FALSE), carry_out(above, TRUE))]
                if is_late:
                    break
        chains.append(digits[lowest:])
    # Two comparators of 7 or 8 inputs can share both their dual-output LUTs if each is split three
    # digits from the top.
    pairs = [logic.family.dual_inputs > 0 and len(_nets(digits)) in (7, 8) for digits in chains]
    return [
        _as_tree(logic, digits, TRUE)
        if is_late and len(_nets(digits)) >= 2 * pins
        else carry_out(digits, TRUE, top=3 if pair and sum(pairs) > 1 else 0)
        for digits, pair in zip(chains, pairs, strict=True)
    ]


def _carry_out(logic: Logic, digits: Sequence[Digit], carry: Function, top: int = 0) -> Function:
    if logic.goal == "depth" and len(_nets(digits)) > logic.family.lut_inputs:
        return (_on_chain if logic.has_chains else _as_tree)(logic, digits, carry)
    return _ripple(logic, digits, carry, top)


def _ripple(logic: Logic, digits: Sequence[Digit], carry: Function, top: int = 0) -> Function:
    """The carry out from a chain of tables. A new table starts `top` digits from the end."""
    for place, digit in enumerate(digits):
        wider = majority(*digit, carry)
        if len(wider.inputs) > logic.family.lut_inputs or place == len(digits) - top:
            wider = majority(*digit, logic.table(carry))
        carry = wider
    return logic.table(carry)


def _as_tree(logic: Logic, digits: Sequence[Digit], carry: Function) -> Function:
    """The carry out from a tree of tables, each of which merges as many digits as a LUT reads."""
    pins, digits = logic.family.lut_inputs, [(carry, carry), *digits]
    while len(_nets(digits)) > pins:
        joined: list[Digit] = []
        while digits and len(_nets([*joined, *digits])) > pins:
            count = max(n for n in range(len(digits)) if len(_nets(digits[: n + 1])) <= pins) + 1
            low, high = _joined(digits[:count])
            joined.append((logic.table(low), logic.table(high)) if count > 1 else digits[0])
            digits = digits[count:]
        digits = joined + digits
    return logic.table(_joined(digits)[0])


def _joined(digits: Sequence[Digit]) -> Digit:
    """Merge digits into one: their carry out for a carry in of 0, and for a carry in of 1."""
    low, high = FALSE, TRUE
    for digit in digits:
        low, high = majority(*digit, low), majority(*digit, high)
    return low, high


def _on_chain(logic: Logic, digits: Sequence[Digit], carry: Function) -> Function:
    # The carry in is a constant, so it can trade places with a bit of the lowest digit.
    (carry_in, other), *rest = digits
    positions = [(carry, other)]
    for digit in rest:
        both = _joined([positions[-1], digit])
        if logic.family.chain.fits(*both):
            positions[-1] = both
        elif set(digit) != {FALSE, TRUE}:
            # A digit of constants 0 and 1 only propagates the carry. It is skipped, since Yosys
            # would spend a level on it.
            positions.append(digit)
    left, right = zip(*positions, strict=True)
    return logic.adder(left, right, carry_in)[-1]


@lru_cache(maxsize=1 << 12)
def _cuts(family: Family, width: int, constants: frozenset[int]) -> frozenset[tuple[int, int]]:
    """The cheapest set of prefixes for the constants to share, as (place, constant >> place).

    A prefix is compared once, which gives two signals (greater, and not less), or one if its bits
    are all equal. Comparators with that prefix read those signals in place of the top bits.
    """

    def luts(inputs: int) -> float:
        full, rest = divmod(inputs - 1, family.lut_inputs - 1)
        return full + (family.share(rest + 1) if rest else 0)

    @cache
    def best(place: int, start: int, inputs: int) -> tuple[float, frozenset[tuple[int, int]]]:
        """The cost and the cuts for constants with prefix `start`, compared on `inputs` signals."""
        ending = luts(inputs) if start << place in constants and start & 1 else 0.0
        beyond = {each >> place - 1 for each in constants if _continues(each, place, start)}

        def onward(inputs: int) -> tuple[float, frozenset[tuple[int, int]]]:
            parts = [best(place - 1, longer, inputs + 1) for longer in beyond]
            return sum(cost for cost, _ in parts), frozenset().union(*(cut for _, cut in parts))

        cost, cuts = onward(inputs)
        signals = 1 if start in (0, (1 << width - place) - 1) else 2
        if beyond and inputs > signals:
            shared_cost, shared_cuts = onward(signals)
            # A comparator that ends here is itself one of the signals.
            shared_cost += signals * luts(inputs) - ending
            if shared_cost < cost - 0.2:
                cost, cuts = shared_cost, shared_cuts | {(place, start)}
        return ending + cost, cuts

    longest = width - min(map(_trailing_zeros, constants))
    if len(constants) < 2 or longest <= family.lut_inputs:
        return frozenset()
    return best(width, 0, 0)[1]


def _continues(constant: int, place: int, start: int) -> bool:
    return constant >> place == start and constant != start << place


def _trailing_zeros(constant: int) -> int:
    return (constant & -constant).bit_length() - 1


def _nets(digits: Sequence[Digit]) -> tuple[int, ...]:
    return nets_of(*(addend for digit in digits for addend in digit))
