"""Post's criterion: a set of functions is complete unless one of five classes holds them all."""

from collections.abc import Mapping

from lutnet.boolean.table import TruthTable, column, first_row
from lutnet.boolean.threshold import Neuron, negate_inputs
from lutnet.errors import LutnetError
from lutnet.record import Record

CLASSES = ("0-preserving", "1-preserving", "monotone", "self-dual", "affine")
WITH_CONSTANTS = ("monotone", "affine")
"""The classes that hold both constants."""
MAX_TOTAL_WEIGHT = 1 << 24

Rows = tuple[int, ...]


class Escape(Record):
    """A function that is outside a class."""

    function: str
    rows: Rows
    """If the function is a table, the indices of the entries that put it outside the class."""


class Completeness(Record):
    complete: bool
    constants: bool
    """Whether `complete`, `closed_by` and `reason` take 0 and 1 as free."""
    closed_by: tuple[str, ...]
    reason: str
    complete_without_constants: bool
    complete_with_constants: bool
    escapes: dict[str, Escape]
    """For each class that does not hold the set, the first function outside it."""
    functions: int
    complete_alone: int
    """How many of the functions are complete on their own, without constants."""


def completeness(
    functions: Mapping[str, TruthTable | Neuron], *, constants: bool = False
) -> Completeness:
    """Whether every Boolean function can be built from these, which are given by name."""
    found: dict[str, Escape] = {}
    alone = 0
    for name, function in functions.items():
        outside = classes_escaped(function)
        alone += len(outside) == len(CLASSES)
        for closed in outside.keys() - found.keys():
            found[closed] = Escape(function=name, rows=outside[closed])
    relevant = WITH_CONSTANTS if constants else CLASSES
    closed_by = tuple(closed for closed in relevant if closed not in found)
    if closed_by:
        reason = f"every function is {' and '.join(closed_by)}, and so is all that they build"
    else:
        reason = ", ".join(f"{found[closed].function} is not {closed}" for closed in relevant)
    return Completeness(
        complete=not closed_by,
        constants=constants,
        closed_by=closed_by,
        reason=reason,
        complete_without_constants=len(found) == len(CLASSES),
        complete_with_constants=all(closed in found for closed in WITH_CONSTANTS),
        escapes={closed: found[closed] for closed in CLASSES if closed in found},
        functions=len(functions),
        complete_alone=alone,
    )


def classes_escaped(function: TruthTable | Neuron) -> dict[str, Rows]:
    """The classes that `function` is outside, each with the rows that show it if it is a table."""
    if isinstance(function, Neuron):
        inside = _neuron_classes(function)
        return {closed: () for closed, held in zip(CLASSES, inside, strict=True) if not held}
    last = (1 << function.inputs) - 1
    same = function.bits ^ negate_inputs(function, last).bits ^ function.ones
    evidence = (
        (0,) if function.bits & 1 else (),
        () if function.bits >> last else (last,),
        _fall(function),
        (first_row(same), first_row(same) ^ last) if same else (),
        _odd_square(function),
    )
    return {closed: rows for closed, rows in zip(CLASSES, evidence, strict=True) if rows}


def _fall(table: TruthTable) -> Rows:
    """A true row, and a false one that has one more input set."""
    for position in range(table.inputs):
        if falls := table.edges(position)[1]:
            return first_row(falls), first_row(falls) | 1 << position
    return ()


def _odd_square(table: TruthTable) -> Rows:
    """Two pairs of rows that show it is not affine: an input flips the output in only one."""
    for position in range(table.inputs):
        flips = sum(table.edges(position))
        if flips and (stays := table.ones ^ column(position, table.inputs) ^ flips):
            pairs = (first_row(flips), first_row(stays))
            return tuple(row | bit << position for row in pairs for bit in (0, 1))
    return ()


def _neuron_classes(neuron: Neuron) -> tuple[bool, ...]:
    """Whether a neuron is in each class. This uses its reachable sums, as its table may be huge."""
    sizes = [abs(weight) for weight in neuron.weights]
    total = sum(sizes)
    if total > MAX_TOTAL_WEIGHT:
        raise LutnetError(f"A neuron's weights total {total}, and the most is {MAX_TOTAL_WEIGHT}.")
    # With the inputs of negative weights negated, it is 1 if the sum of sizes reaches this.
    limit = neuron.at_least - sum(weight for weight in neuron.weights if weight < 0)

    def matters(size: int) -> bool:
        others = sizes.copy()
        others.remove(size)
        return _reaches(others, limit - size, limit - 1)

    used = {size for size in set(sizes) if matters(size)}
    return (
        neuron.at_least > 0,
        sum(neuron.weights) >= neuron.at_least,
        not any(-weight in used for weight in neuron.weights),
        not _reaches(sizes, min(limit, total - limit + 1), max(total - limit, limit - 1)),
        sum(size in used for size in sizes) <= 1,
    )


def _reaches(sizes: list[int], low: int, high: int) -> bool:
    """Whether some of `sizes` add up to between `low` and `high`."""
    sums, low = 1, max(low, 0)
    for size in sizes:
        sums |= sums << size
    return bool(sums >> low) and low + first_row(sums >> low) <= high
