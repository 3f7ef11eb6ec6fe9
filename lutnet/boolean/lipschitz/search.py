"""Finds the least k such that no two outputs are over k times as far apart as their inputs."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Literal

import numpy as np

from lutnet.boolean.lipschitz.coding import Coding
from lutnet.boolean.lipschitz.maximise import Maximum
from lutnet.boolean.lipschitz.metric import Space, Word, combine
from lutnet.boolean.lipschitz.miter import Flaws, Miter
from lutnet.boolean.lipschitz.subject import Codes, Subject
from lutnet.boolean.table import first_row
from lutnet.errors import LutnetError
from lutnet.record import Record

METHODS = ("auto", "enumeration", "sat")
MAX_ENUMERATED_BITS = 36

_FIRST_CLIMBS, _STARTS, _FIRST_SECONDS = 16, 4, 0.5
_GATES_KEPT = 200_000
_CLIMBING = 0.3
"""Seconds of climbing for each second of proving."""
_TRANSLATING = 3
"""Seconds to turn a miter into clauses, for each second that it took to build."""

Number = int | float


class Point(Record):
    """The value of each word."""

    inputs: dict[str, int]
    outputs: dict[str, int]
    patterns: dict[str, str]
    """The bits, most significant first, of the words that are not in binary."""


class Witness(Record):
    """Two inputs whose ratio of distances is the lower bound."""

    first: Point
    second: Point
    input_distance: Number
    output_distance: Number


class Bounds(Record):
    constant: Number | None
    """The constant, or None if time ran out before the bounds met."""
    fraction: str | None
    """The constant without rounding, such as 7/3."""
    status: Literal["exact", "unknown"]
    lower: Number
    upper: Number
    methods: tuple[str, ...]
    """How the upper bound was proved: structure (which nets a change reaches), enumeration, sat."""
    witness: Witness | None
    """The pair that reaches the lower bound, or None if there is only one valid input."""


class Search:
    """Bounds on the constant from a subject's inputs to `outputs`, which tighten with time."""

    def __init__(self, subject: Subject, outputs: Space, method: str = "auto", seed: int = 0):
        self._subject, self._outputs, self._method = subject, outputs, method
        self._rng = np.random.default_rng(seed)
        self._uppers = [
            ceiling / (outputs.scale * move.distance)
            for ceiling, move in zip(_ceilings(subject, outputs), subject.moves, strict=True)
        ]
        self._miters: dict[int, Miter] = {}
        self._building: dict[int, float] = {}
        self._climbs: Counter[int] = Counter()
        self._proofs: Counter[int] = Counter()
        self._owed = 0.0
        self._methods: set[str] = set()
        self._sound = False
        self.lower = Fraction(0)
        self.pair: tuple[Codes, Codes] | None = None

    @property
    def upper(self) -> Fraction:
        return max([self.lower, *self._uppers])

    def tighten(self, seconds: float, report: Callable[[], None] = lambda: None) -> None:
        """Work on the moves that might beat the lower bound, the most promising first."""
        deadline = time.monotonic() + seconds
        self._sound = self._sound or self._check_outputs(deadline)
        while self._sound and (started := time.monotonic()) < deadline:
            waiting = [index for index, upper in enumerate(self._uppers) if upper > self.lower]
            if not waiting:
                return
            # A good lower bound saves the solver work, so hill climbing comes first. It then shares
            # the time with proofs, which help only on the move with the highest upper bound.
            prove = self._climbs.total() >= min(_FIRST_CLIMBS, len(waiting)) and self._owed <= 0
            if prove:
                self._visit(max(waiting, key=self._uppers.__getitem__), deadline, prove=True)
                self._owed = (time.monotonic() - started) * _CLIMBING
            else:
                self._visit(max(waiting, key=self._promise), deadline, prove=False)
                self._owed -= time.monotonic() - started
            report()

    def offer(self, first: Codes, second: Codes) -> None:
        """Take this pair as the witness if it is the best so far, by evaluating the circuit."""
        ends = [self._subject.outputs(codes, self._outputs) for codes in (first, second)]
        ratio = self._outputs.distance(*ends) / self._subject.inputs.distance(first, second)
        if ratio > self.lower or self.pair is None:
            self.lower, self.pair = ratio, (first, second)

    def bounds(self) -> Bounds:
        words = self._subject.inputs.words
        if self._sound and self.pair is None and self._subject.moves:
            moved = self._subject.moves[0].words[0]
            first, second = (tuple(w.coding.code(r * (w is moved)) for w in words) for r in (0, 1))
            self.offer(first, second)
        upper = self.upper
        exact = self._sound and self.lower == upper
        return Bounds(
            constant=_number(upper) if exact else None,
            fraction=str(upper) if exact else None,
            status="exact" if exact else "unknown",
            lower=_number(self.lower, None if exact else -math.inf),
            upper=_number(upper, None if exact else math.inf),
            methods=tuple(sorted(self._methods)) or ("structure",),
            witness=self.pair and self._witness(*self.pair),
        )

    def _promise(self, index: int) -> Fraction:
        return (self._uppers[index] - self.lower) / (1 + self._climbs[index])

    def _visit(self, index: int, deadline: float, *, prove: bool) -> None:
        unit = self._outputs.scale * self._subject.moves[index].distance
        if not (miter := self._miters.pop(index, None)):
            started = time.monotonic()
            miter = Miter(self._subject, index, self._outputs, int(self._uppers[index] * unit))
            self._building[index] = time.monotonic() - started
        maximum, floor = miter.maximum, math.floor(self.lower * unit)
        # Loading a miter into the solver cannot be interrupted, so skip it near the deadline.
        prove = prove and time.monotonic() + _TRANSLATING * self._building[index] < deadline
        if self._enumerates(maximum):
            maximum.enumerate(deadline)
            self._methods.add("enumeration")
        elif not (prove and self._climbs[index]):
            maximum.climb(_STARTS, deadline, self._rng)
            self._climbs[index] += 1
        else:
            seconds = _FIRST_SECONDS * 2 ** self._proofs[index]
            if miter.count:
                maximum.descend(miter.count, floor, min(deadline, time.monotonic() + seconds))
            else:
                maximum.solve(floor, seconds, deadline)
            self._proofs[index] += 1
            self._methods.add("sat")
        self._uppers[index] = maximum.high / unit
        if maximum.low > floor:
            self.offer(*miter.inputs(maximum.ones))
            assert self.lower * unit >= maximum.low, "the circuit does not confirm a witness"
        if self._uppers[index] > self.lower:
            while sum(kept.maximum.gates for kept in self._miters.values()) > _GATES_KEPT:
                del self._miters[next(iter(self._miters))]
            self._miters[index] = miter

    def _enumerates(self, maximum: Maximum) -> bool:
        if self._method == "enumeration" and len(maximum.free) > MAX_ENUMERATED_BITS:
            raise LutnetError(
                f"Enumeration takes up to {MAX_ENUMERATED_BITS} bits, and this needs "
                f"{len(maximum.free)}: use the method auto or sat."
            )
        return self._method == "enumeration" or (self._method == "auto" and maximum.small)

    def _check_outputs(self, deadline: float) -> bool:
        """Prove that the outputs are always defined and validly coded. False if time runs out."""
        words = self._outputs.words
        checks = [(words, True, "An output is undefined (x or z)")] * bool(self._subject.undefined)
        checks += [
            ((word,), False, f"Output {word.name} is not a valid {word.coding.name} pattern")
            for word in words
            if word.coding.count < 1 << word.coding.width
        ]
        for checked, undefined, fault in checks:
            flaws = Flaws(self._subject, checked, undefined=undefined)
            if self._enumerates(flaws.maximum):
                flaws.maximum.enumerate(deadline)
            else:
                flaws.maximum.solve(0, math.inf, deadline)
            if flaws.maximum.low:
                values = _values(self._subject.inputs, flaws.inputs(flaws.maximum.ones)[0])
                where = ", ".join(f"{name} = {value}" for name, value in values.items())
                raise LutnetError(f"{fault} when {where}.")
            if flaws.maximum.high:
                return False
        return True

    def _witness(self, first: Codes, second: Codes) -> Witness:
        inputs, outputs = self._subject.inputs, self._outputs
        ends = [self._subject.outputs(codes, outputs) for codes in (first, second)]
        points = [
            Point(
                inputs=_values(inputs, codes),
                outputs=_values(outputs, end),
                patterns={
                    word.name: f"{code:0{word.coding.width}b}"
                    for word, code in zip(inputs.words + outputs.words, codes + end, strict=True)
                    if type(word.coding) is not Coding
                },
            )
            for codes, end in zip((first, second), ends, strict=True)
        ]
        return Witness(
            first=points[0],
            second=points[1],
            input_distance=_number(inputs.distance(first, second)),
            output_distance=_number(outputs.distance(*ends)),
        )


def _ceilings(subject: Subject, outputs: Space) -> list[int]:
    """For each move, a bound on the scaled distance, as if every net that it reaches changed."""
    changes: list[list[tuple[Word, int]]] = [[] for _ in subject.moves]
    for word in outputs.words:
        diameter = int(word.diameter * outputs.scale)
        by_reach: dict[int, int] = defaultdict(int)
        for net, weight in word.terms or ():
            by_reach[subject.reach[net]] += abs(weight) * outputs.scale
        if word.terms is None:
            by_reach = {subject.reach[net]: diameter for net in word.nets}
        by_move: dict[int, int] = defaultdict(int)
        for reach, weight in by_reach.items():
            while reach:
                by_move[first_row(reach)] += weight
                reach &= reach - 1
        for index, weight in by_move.items():
            changes[index].append((word, min(weight, diameter)))
    return [int(combine(change)) for change in changes]


def _values(space: Space, codes: Codes) -> dict[str, int]:
    return {word.name: word.coding.decode(c) for word, c in zip(space.words, codes, strict=True)}


def _number(exact: Fraction, towards: float | None = None) -> Number:
    """An integer if `exact` is one, or else a float, rounded in the direction `towards`."""
    if exact.denominator == 1:
        return exact.numerator
    nearest = float(exact)
    if towards is None or nearest == exact or (nearest > exact) == (towards > 0):
        return nearest
    return math.nextafter(nearest, towards)
