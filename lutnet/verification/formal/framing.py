"""Proving that the timer of a signal's core, and the sums that it controls, obey the framing.

A reset puts the timer in a known state, and a clock without a sample leaves it unchanged. So it has
a single sequence of states, which is simulated until it repeats. In each state, a sum is proved to
hold, clear, load, add or slide, and those actions are tracked along the sequence.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import AND, CHOOSE
from lutnet.boolean.circuit import ONE, ZERO, Nets
from lutnet.boolean.functions import Function, literal
from lutnet.boolean.graph import FALSE, TRUE, GateGraph, Literals
from lutnet.boolean.windows import Pair, window
from lutnet.netlist.mapping.cells import BuiltValue, Cell, Loop, Shift
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Sum, ValueRange
from lutnet.netlist.plain import bit_weights
from lutnet.targets.base.cells import Table
from lutnet.verification.formal.sums import add_up

Levels = Mapping[int, int]
"""For some nets, whether each is 1."""


class State:
    """The flip-flops that keep state. Each is a free variable of `graph`, among the `literals`."""

    def __init__(self, graph: GateGraph, literals: dict[int, int]) -> None:
        self.graph, self.literals = graph, literals
        self.shifts: dict[int, Shift] = {}

    def add(self, shifts: Iterable[Shift]) -> None:
        for shift in shifts:
            self.shifts[shift.outputs[0]] = shift
            (self.literals[shift.outputs[0]],) = self.graph.variables(1)

    def following(self, net: int) -> int:
        """The literal that a flip-flop takes at the next clock edge."""
        own, source, enable, clear = (self.literals[n] for n in (net, *self.shifts[net].inputs))
        return self.graph.gate((self.graph.gate((own, source, enable), CHOOSE), -clear), AND)


class FramingProof:
    """Follows `timer` from a reset. `controls` are the nets of `x_valid` and `rst`.

    `equal` proves pairs of literals equal, and is told which others it may take as free.
    """

    def __init__(
        self,
        network: Network,
        timer: Cell,
        controls: Nets,
        state: State,
        equal: Callable[[Iterable[Pair], Iterable[int]], bool],
    ) -> None:
        assert isinstance(timer, Loop) and network.framing
        self._timer, self._state, self._equal = timer, state, equal
        self._framing = framing = network.framing
        self._frame = network.frame
        self._valid, self._reset = controls
        self._taps = {shift.inputs: net for net, shift in state.shifts.items()}
        self._tables = [cell for cell in timer.logic if isinstance(cell, Table)]
        self._pulses = {s.outputs[0] for s in timer.shifts if s.inputs[1:] == (ONE, ZERO)}
        states, levels = [], dict.fromkeys(timer.outputs, 0)
        # Enough steps that a window and a hop lie wholly in the part that repeats.
        self._steps = 2 * (framing.window + framing.hop) + 1
        for _ in range(self._steps):
            states.append([levels[net] for net in timer.outputs])
            levels = self._following(levels)
        self._traces = dict(zip(timer.outputs, np.array(states, np.uint8).T, strict=True))
        self._results = np.arange(framing.window, len(states), framing.hop)
        self._repeating = self._find_repeating()

    def has_one_run(self) -> bool:
        """Whether a reset clears the timer, and a clock without a sample only ends its pulses."""
        timer, nets = self._timer, self._timer.outputs
        read = {net for cell in timer.logic + timer.shifts for net in cell.inputs}
        idle = [FALSE if net in self._pulses else self._state.literals[net] for net in nets]
        return (
            read.isdisjoint(self._pulses)
            and self._takes(nets, [FALSE] * len(nets), {self._reset: 1})
            and self._takes(nets, idle, {self._reset: 0, self._valid: 0})
        )

    def marks_results(self, net: int) -> bool:
        """Whether `net` is high for the one clock after the last sample of each window."""
        return self._is_pulse(net) and np.array_equal(
            np.flatnonzero(self._traces[net]), self._results
        )

    def marks_frames(self, net: int) -> bool:
        """Whether `net` marks the end of each frame in a window, the last at the window's end."""
        window = self._framing.window
        ends = (window - 1 - np.arange(window)) % self._frame == 0
        return self._is_pulse(net) and all(
            (self._traces[net][end + 1 - window : end + 1] == ends).all() for end in self._results
        )

    def sums(
        self, word: BuiltValue, addend: Sequence[Function], samples: int, *, signed: bool
    ) -> bool:
        """Whether `word` is the sum of the last `samples` addends wherever a result needs that."""
        state, nets = self._state, [bit.inputs[0] for bit in word.bits]
        *lower, top = map(literal, nets)
        codings = ([*lower, top], 0), ([*lower, ~top], -(1 << len(lower)))
        if word not in codings or not state.shifts.keys() >= set(nets):
            return False
        own, newest, oldest = (
            [
                state.graph.gate([state.literals[net] for net in bit.inputs], bit.table)
                for bit in bits
            ]
            for bits in ([*lower, top], addend, self._delayed(addend, samples))
        )
        actions = {"hold": own, "clear": [FALSE] * len(own)}
        for name, kept, leaving in ("load", [], []), ("add", own, []), ("slide", own, oldest):
            actions[name] = list(self._total(kept, newest, leaving, len(own), signed))
        free = {*map(abs, newest + oldest)}
        read = window(state.graph, [(state.following(net), FALSE) for net in nets], free).leaves
        signals = [net for net in self._repeating - self._pulses if state.literals[net] in read]

        @cache
        def does(action: str, valid: int, flags: tuple[int, ...]) -> bool:
            levels = {**dict(zip(signals, flags, strict=True)), self._valid: valid, self._reset: 0}
            return self._takes(nets, actions[action], levels, free)

        # The number of latest samples that the register holds the sum of, or None if unknown.
        count = 0 if self._takes(nets, actions["clear"], {self._reset: 1}, free) else None
        counts, traces = [], [self._traces[net].tolist() for net in signals]
        for _, *flags in zip(range(self._steps), *traces, strict=True):
            counts.append(count)
            now = tuple(flags)
            if not (does("hold", 0, now) or (count == 0 and does("clear", 0, now))):
                count = None
            if does("add", 1, now):
                count = None if count is None else count + 1
            elif count != samples or not does("slide", 1, now):
                count = 0 if does("clear", 1, now) else 1 if does("load", 1, now) else None
        earlier = range(0, self._framing.window - samples + 1, self._frame)
        repeats = counts[-1] == counts[-1 - self._framing.hop]
        is_right = np.array(counts) == samples
        return repeats and all(is_right[self._results - each].all() for each in earlier)

    def _delayed(self, bits: Sequence[Function], samples: int) -> Sequence[Function]:
        """These bits as they were `samples` earlier, or none if the core does not keep them."""
        for _ in range(samples):
            taps = [[self._taps.get((n, self._valid, ZERO), ZERO) for n in b.inputs] for b in bits]
            if [ZERO] in taps:
                return []
            bits = [Function(tuple(nets), bit.table) for bit, nets in zip(bits, taps, strict=True)]
        return bits

    def _total(
        self, kept: list[int], newest: list[int], leaving: list[int], width: int, signed: bool
    ) -> Literals:
        addend = ValueRange.of_word(len(newest), signed=signed)
        weights = bit_weights(Sum(sources=(0, 1), weights=(1, -1)), [addend, addend])
        terms = [*zip(newest + leaving, weights, strict=False)]
        terms += ((bit, 1 << place) for place, bit in enumerate(kept))
        return add_up(self._state.graph, [(b, w % (1 << width)) for b, w in terms], 0, width)

    def _takes(
        self, nets: Sequence[int], wanted: Sequence[int], levels: Levels, free: Iterable[int] = ()
    ) -> bool:
        """Whether flip-flops take the `wanted` literals whenever some nets have these `levels`."""
        gate, literals, when = self._state.graph.gate, self._state.literals, TRUE
        for net, level in levels.items():
            when = gate((when, literals[net] if level else -literals[net]), AND)
        pairs = zip(map(self._state.following, nets), wanted, strict=True)
        return self._equal([(gate((a, when), AND), gate((b, when), AND)) for a, b in pairs], free)

    def _is_pulse(self, net: int) -> bool:
        return net in self._pulses and net in self._repeating

    def _following(self, state: Levels) -> dict[int, int]:
        levels = {**state, ZERO: 0, ONE: 1, self._valid: 1, self._reset: 0}
        for _, ((inputs, table),), (net,) in self._tables:
            levels[net] = table >> sum([levels[each] << p for p, each in enumerate(inputs)]) & 1
        return {
            net: 0 if levels[clear] else levels[source if levels[enable] else net]
            for _, source, (net,), enable, clear, _ in self._timer.shifts
        }

    def _find_repeating(self) -> set[int]:
        """The flip-flops that repeat every hop for ever, once the first window is in.

        This is by induction: each is seen to repeat once, and depends only on other such flip-flops
        once the constant ones are substituted.
        """
        window, hop = self._framing.window, self._framing.hop
        kept = {net for net, trace in self._traces.items() if trace[window] == trace[window + hop]}
        while True:
            steady: dict[int, NDArray] = {n: self._traces[n][window : window + hop] for n in kept}
            known = {n: int(t[0]) for n, t in steady.items() if t.min() == t.max()}
            known |= {self._valid: 1, self._reset: 0}
            sound = {*kept, *known, ZERO, ONE}
            for _, (function,), (net,) in self._tables:
                for source in known.keys() & function.inputs:
                    function = function.substitute(source, Function((), known[source]))
                if sound.issuperset(function.inputs):
                    sound.add(net)
            shifts = (shift for shift in self._timer.shifts if not sound.issuperset(shift.inputs))
            if kept.isdisjoint(lost := [shift.outputs[0] for shift in shifts]):
                return kept
            kept.difference_update(lost)
