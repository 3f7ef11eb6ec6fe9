"""The cells with feedback, which only a model of a signal has: its moving sums, and their timer.

The timer alone is reset. No result is due until a whole window has come in, and by then the delays
hold nothing from before, and each sum has been cleared.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import AND, OR, XOR
from lutnet.boolean.functions import FALSE, TRUE, Function, apply, literal
from lutnet.netlist.mapping.logic import Logic
from lutnet.netlist.mapping.sums import Terms, total
from lutnet.netlist.network import Framing


class Timer:
    """Counts the samples since a reset. Each of its signals comes straight from a flip-flop.

    Every window ends at the end of a frame. `lengths` are the lengths of the moving sums. The timer
    must be built first, since its ports `valid` and `reset` take the nets after those of `x`.
    """

    def __init__(
        self, logic: Logic, framing: Framing, frame: int, lengths: Collection[int]
    ) -> None:
        window, hop = framing.window, framing.hop
        self._logic, self.frame, self._start = logic, frame, -window % frame
        self.valid, self.reset = valid, reset = logic.register(), logic.register()
        with logic.loop():
            restart = reset
            if hop % frame:  # Frames restart at each hop, as windows do not overlap.
                in_hop = self._counter(valid, hop, reset)
                restart = apply(OR, (reset, in_hop(hop - 1)))
            in_frame = self._counter(valid, frame, restart)
            ends = self._all(in_frame((window - 1) % frame), ~reset)
            if hop % frame:
                is_last = self._all(in_hop(window - 1), ~reset)
            else:
                frames, between = -(-window // frame), hop // frame
                is_last = self._counter(ends, between, reset)((frames - 1) % between)
                is_last = self._all(is_last, self._after(ends, frames - between))
            self.ended = self._register(ends)
            """High for one clock after the last sample of a frame."""
            self.due = self._register(is_last)
            """High for one clock after the last sample of a window."""
            self._idle = {}
            """For each length `n`: high while the next sample is not among a frame's last `n`."""
            for span in sorted({min(each, frame - 1) for each in lengths if 1 < each <= frame}):
                opens, starts_idle = (
                    in_frame((window - span - 1) % frame),
                    self._start < frame - span,
                )
                self._idle[span] = self._flag(ends, opens, restart, initial=starts_idle)
            self._filled = {each: self._after(valid, each) for each in lengths if each > frame}

    def moving_sum(
        self, addend: Sequence[Function], samples: int, width: int, signed: bool
    ) -> list[Function]:
        """`width` bits that hold the sum of the last `samples` addends while `ended` is high."""
        logic, valid = self._logic, self.valid
        keep, loaded = TRUE, 0
        if samples > self.frame:
            addend, signed, clear = self._change(addend, samples, signed), True, self.reset
        elif samples == self.frame:
            # The sum spans the whole frame, which leaves no clock to clear it. So the first sample
            # of a frame is loaded and not added.
            clear = self._idle[samples - 1]
            keep, loaded = ~clear, width if signed else len(addend)
        elif self._start == self.frame - samples:
            clear = logic.table(apply(OR, (self._idle[samples], self.reset)))
        else:
            clear = self._idle[samples]
        # Outside the loop, an inverter can merge into the table before it.
        addend = [literal(logic.wire(bit)) if bit.inputs else bit for bit in addend]
        clear = literal(logic.wire(clear)) if loaded < width else FALSE
        with logic.loop():
            bits = [logic.register() for _ in range(width)]
            kept = [apply(AND, (bit, keep)) for bit in bits[:loaded]] + bits[loaded:]
            for place, bit in enumerate(self._added(kept, addend, signed)):
                logic.connect(bits[place], bit, valid, FALSE if place < loaded else clear)
        return bits

    def _change(self, addend: Sequence[Function], samples: int, signed: bool) -> list[Function]:
        """The new addend minus the one `samples` earlier, taken as 0 until that many have come."""
        logic, filled = self._logic, self._filled[samples]
        old = (logic.delayed(bit, samples, self.valid) for bit in addend)
        leaving = [logic.table(apply(AND, (bit, filled))) for bit in old]
        weights = _weights(len(addend), signed)
        terms = Terms.of([*addend, *leaving], [*weights, *(-each for each in weights)], 0)
        return total(logic, terms, len(addend) + 1)

    def _added(
        self, bits: Sequence[Function], addend: Sequence[Function], signed: bool
    ) -> list[Function]:
        logic, family, width = self._logic, self._logic.family, len(bits)
        if len(addend) == 1 and not signed and (family.lut_inputs > 4 or not logic.has_chains):
            # Three bits and their carry fill two dual LUTs, which is less than a chain takes.
            group = (family.dual_inputs or family.lut_inputs + 1) - 2
            carry, counted = addend[0], []
            for place, bit in enumerate(bits):
                if place and place % group == 0 and (place + 1 < width or not family.dual_inputs):
                    carry = logic.table(carry)
                counted.append(apply(XOR, (bit, carry)))
                carry = apply(AND, (bit, carry))
            return counted
        if logic.has_chains:
            extended = [*addend, *[addend[-1] if signed else FALSE] * width][:width]
            return logic.adder(extended, bits, FALSE)[:width]
        weights = [*_weights(width, False), *_weights(len(addend), signed)]
        return total(logic, Terms.of([*map(logic.table, bits), *addend], weights, 0), width)

    def _counter(
        self, step: Function, period: int, clear: Function, *, wraps: bool = True
    ) -> Callable[[int], Function]:
        """Count steps. Returns a function: for `n` below `period`, high on the step from `n`.

        The counter is a linear feedback shift register, whose logic is a single gate.
        """
        logic, (states, width, tap) = self._logic, _shift_counter(period)
        bits = [logic.register() for _ in range(width)]

        @cache
        def leaves(number: int) -> Function:
            places, state = _telling_bits(states, number, width), int(states[number])
            return self._all(*(bits[p] if state >> p & 1 else ~bits[p] for p in places), step)

        clear = apply(OR, (clear, leaves(period - 1))) if wraps else clear
        fed = [~apply(XOR, (bits[-1], bits[tap])), *bits[:-1]]
        for bit, source in zip(bits, fed, strict=True):
            logic.connect(bit, source, step, clear)
        return leaves

    def _after(self, step: Function, steps: int) -> Function:
        """A flag that is high once `step` has been high `steps` times."""
        if steps <= 0:
            return TRUE
        is_last = self._counter(step, steps, self.reset, wraps=False)(steps - 1)
        return self._flag(is_last, FALSE, self.reset, initial=False)

    def _flag(
        self, rises: Function, falls: Function, clear: Function, *, initial: bool
    ) -> Function:
        # Every flip-flop starts at 0, which is all that some families can do.
        rises, falls = (falls, rises) if initial else (rises, falls)
        bit = self._logic.register()
        following = apply(OR, (rises, apply(AND, (bit, ~falls))))
        self._logic.connect(bit, following, TRUE, clear)
        return ~bit if initial else bit

    def _register(self, source: Function) -> Function:
        self._logic.connect(bit := self._logic.register(), source)
        return bit

    def _all(self, *bits: Function) -> Function:
        pending, most = [bit for bit in bits if bit != TRUE], self._logic.family.lut_inputs
        while len(pending) > 1:
            joined = TRUE
            for bit in pending[:most]:
                joined = apply(AND, (joined, bit))
            pending = [*pending[most:], self._logic.table(joined)]
        return pending[0] if pending else TRUE


def _weights(width: int, signed: bool) -> list[int]:
    return [(-1 if signed and place == width - 1 else 1) << place for place in range(width)]


@cache
def _shift_counter(period: int) -> tuple[NDArray[np.int64], int, int]:
    """The first `period` states, the width and the tap of an LFSR that repeats none of them."""
    for width in count(max(2, period.bit_length())):
        for tap in range(width - 1):
            states, mask = [0], (1 << width) - 1
            while len(states) < period:
                last = states[-1]
                # Each state has one predecessor, so the first to come again is 0.
                if not (state := last << 1 & mask | ~(last >> width - 1 ^ last >> tap) & 1):
                    break
                states.append(state)
            else:
                return np.array(states), width, tap
    raise AssertionError


def _telling_bits(states: NDArray[np.int64], number: int, width: int) -> list[int]:
    """A small set of bit positions that tells state `number` from all the other states."""
    differences, mask = np.delete(states ^ states[number], number), (1 << width) - 1
    for place in range(width):
        if (differences & (mask ^ 1 << place)).all():
            mask ^= 1 << place
    return [place for place in range(width) if mask >> place & 1]
