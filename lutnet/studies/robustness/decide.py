"""Deciding one sample: by enumeration where that is quick, and otherwise by an attack and SAT."""

import time
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.circuit import CircuitBuilder
from lutnet.data.quantisers import Categories, Quantiles
from lutnet.data.words import word_type
from lutnet.netlist.evaluate import Evaluator, input_bits
from lutnet.netlist.network import Network
from lutnet.netlist.plain import build_network
from lutnet.studies.robustness.flips import Flips
from lutnet.studies.robustness.formula import BoxFormula, FlipFormula, Row

Metric = Literal["bits", "steps"]

_BEAM, _CORNER_ROUNDS = 16, 3
_BEAM_BYTES = 1 << 26
_QUICK_SECONDS = 0.02
"""An enumeration that takes longer than this waits until the attack has failed."""


class Decision(NamedTuple):
    safe: int
    """The greatest radius within which the class is proved not to change."""
    counterexample: Row | None = None
    """An input within the radius that has another class."""


class _Decider:
    def __init__(self, network: Network, radius: int, seconds: float) -> None:
        """`seconds` is the time for each sample."""
        self._network, self._radius, self._seconds = network, radius, seconds
        self._dtype = word_type(network.input_ranges)
        network.require_no_delays("Robustness")

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._network, [self._network.output, *self._network.scores])

    def _shrunk(self, counterexample: Row, words: Row, output: int) -> Row:
        """Minimise a counterexample: restore the sample's words while the class still differs."""
        rows = counterexample.astype(self._dtype)[None]
        while len(changed := np.flatnonzero(rows[0] != words)):
            singly = np.repeat(rows, len(changed), axis=0)
            singly[np.arange(len(changed)), changed] = words[changed]
            if not len(spare := changed[self._evaluator(singly)[:, 0] != output]):
                break
            together = np.repeat(rows, len(spare), axis=0)
            restored = np.tri(len(spare), dtype=bool)
            together[:, spare] = np.where(restored, words[spare], rows[:, spare])
            rows = together[self._evaluator(together)[:, 0] != output][-1:]
        return rows[0].astype(np.int64)


class BitDecider(_Decider):
    """Decides robustness within `radius` flipped bits of port `x`."""

    def __init__(self, network: Network, radius: int, seconds: float) -> None:
        super().__init__(network, radius, seconds)
        self._features, self._positions = np.array(input_bits(network)).T
        # Words are sign-extended, so flipping a sign bit must flip all the bits above it too.
        least, worth = np.array(network.input_ranges)[self._features, 0], 1 << self._positions
        self._masks = np.where(worth == -least, least, worth)
        builder = CircuitBuilder()
        values = build_network(builder, network, builder.input("x", len(self._features)))
        self._flips = Flips(builder.finish({"y": values[network.output]}))

    @cached_property
    def _formula(self) -> FlipFormula:
        return FlipFormula(self._network, self._flips.used.tolist(), self._radius)

    def __call__(self, words: Row, output: int) -> Decision:
        bits = words[self._features] >> self._positions & 1
        deadline, attacked, safe = time.monotonic() + self._seconds, False, 0
        try:
            while safe < min(self._radius, len(self._flips.used)):
                cost = self._flips.seconds(safe + 1)
                if cost > min(_QUICK_SECONDS, self._seconds) and safe and not attacked:
                    if (counterexample := self._attack(words, output, deadline)) is not None:
                        return Decision(safe, self._shrunk(counterexample, words, output))
                    attacked = True
                if cost >= self._seconds:
                    # The formula is built once for all samples, so leave that out of this sample's
                    # time.
                    seconds = deadline - time.monotonic()
                    counterexample = self._formula.search(bits, output, seconds)
                    if counterexample is not None:
                        return Decision(safe, self._shrunk(counterexample, words, output))
                    break
                if flipped := self._flips.search(bits, output, safe + 1, deadline):
                    counterexample = words.copy()
                    np.bitwise_xor.at(counterexample, self._features[flipped], self._masks[flipped])
                    return Decision(safe, counterexample)
                safe += 1
        except TimeoutError:
            return Decision(safe)
        return Decision(self._radius)

    def _attack(self, words: Row, output: int, deadline: float) -> Row | None:
        """A beam search, one flip at a time, that minimises the margin of the sample's class."""
        used = self._flips.used
        width = min(_BEAM, _BEAM_BYTES // (len(used) * len(words) * self._dtype.itemsize))
        if not (self._network.scores and width):
            return None
        masks = np.zeros((len(used), len(words)), self._dtype)
        masks[np.arange(len(used)), self._features[used]] = self._masks[used]
        beam = words.astype(self._dtype)[None]
        for _ in range(min(self._radius, len(used))):
            if time.monotonic() > deadline:
                break
            rows = (beam[:, None] ^ masks).reshape(-1, len(words))
            values = self._evaluator(rows)
            if len(wrong := np.flatnonzero(values[:, 0] != output)):
                return rows[wrong[0]]
            best = np.argsort(_lead(values[:, 1:], output), kind="stable")[: 4 * width]
            beam = np.array(list({row.tobytes(): row for row in rows[best]}.values())[:width])
        return None


class StepDecider(_Decider):
    """Decides robustness within `radius` steps in each word. Categories have no order, and stay."""

    def __init__(self, network: Network, radius: int, seconds: float) -> None:
        super().__init__(network, radius, seconds)
        self._formula = BoxFormula(network)
        self._moves = np.array([not isinstance(word, Categories) for word in network.inputs])
        self._bottoms, self._tops = np.array(network.input_ranges).T
        for feature, word in enumerate(network.inputs):
            if isinstance(word, Quantiles):
                self._tops[feature] = len(word.edges)

    def __call__(self, words: Row, output: int) -> Decision:
        reach = self._moves * min(self._radius, int((self._tops - self._bottoms).max()))
        low = np.maximum(words - reach, self._bottoms)
        high = np.clip(self._tops, words, words + reach)
        deadline = time.monotonic() + self._seconds
        try:
            if (counterexample := self._attack(words, low, high, output, deadline)) is None:
                seconds = deadline - time.monotonic()
                counterexample = self._formula.search(low, high, output, seconds)
        except TimeoutError:
            return Decision(0)
        if counterexample is None:
            return Decision(self._radius)
        return Decision(0, self._shrunk(counterexample, words, output))

    def _attack(self, row: Row, low: Row, high: Row, output: int, deadline: float) -> Row | None:
        """Move all words at once, each to the limit that on its own lowers the margin more."""
        size, each = len(row), np.arange(len(row))
        if not self._network.scores or 2 * size * size * self._dtype.itemsize > _BEAM_BYTES:
            return None
        for _ in range(_CORNER_ROUNDS):
            if time.monotonic() > deadline:
                break
            rows = np.tile(row.astype(self._dtype), (1 + 2 * size, 1))
            rows[1 + each, each], rows[1 + size + each, each] = low, high
            values = self._evaluator(rows)
            if len(wrong := np.flatnonzero(values[:, 0] != output)):
                return rows[wrong[0]]
            at_low, at_high = _lead(values[1:, 1:], output).reshape(2, size)
            row = np.select([at_low < at_high, at_high < at_low], [low, high], row)
        return None


DECIDERS: dict[Metric, type[BitDecider | StepDecider]] = {"bits": BitDecider, "steps": StepDecider}


def _lead(scores: NDArray[np.int64], output: int) -> NDArray[np.floating]:
    """The margin of class `output` over the log-sum-exp of the others, so that each counts."""
    if scores.shape[1] == 1:
        return scores[:, 0] * (1.0 if output else -1.0)
    gaps = np.delete(scores, output, axis=1) - scores[:, [output]]
    nearest = gaps.max(axis=1)
    return -nearest - np.log(np.exp(gaps - nearest[:, None]).sum(axis=1))
