"""What a front end can measure in a window, and what that is likely to cost on the chip.

A feature is the sum of an event, a mix of events or a channel, over each frame of the window.
An event is a table of a few taps. A tap is a filter compared with a threshold, some samples ago.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from lutnet.netlist.nodes import BIT, ValueRange
from lutnet.targets.families import Family

MOST_TAPS = 4
CODE_BITS = 3
"""The bits that are kept of each frame's count, where a window has several frames."""
_FRAME_COUNTS = (4, 8, 16)
_SPARE_FLIP_FLOP = 0.3
"""A flip-flop's cost in LUTs, on families where it takes no logic cell. It is not 0, since their
number is limited."""
_SUMMED_BIT = 1.8
"""The LUTs that one more bit adds to a sum, where no LUT gives both a sum and a carry."""
COLUMN_LUTS = 3
"""What the network spends on reading one more word."""


class Channel(NamedTuple):
    """An input word without its lowest `shift` bits."""

    number: int
    shift: int = 0

    @property
    def history(self) -> int:
        return 0


class Comb(NamedTuple):
    """A comb filter: `first` minus `second` delayed by `lag`, or the mean of those two."""

    first: "Filter"
    second: "Filter"
    lag: int
    is_mean: bool
    delay: int = 0
    """1 if the result passes a register."""

    @property
    def history(self) -> int:
        """How many earlier samples it depends on."""
        return self.delay + max(self.first.history, self.second.history + self.lag)


Filter = Channel | Comb


class Tap(NamedTuple):
    """Whether `source` was `at_least` or more, `lag` samples ago."""

    source: Filter
    at_least: int
    lag: int


class Event(NamedTuple):
    """A Boolean function of taps: bit `i` of `table`, where tap `n` gives bit `n` of `i`."""

    taps: tuple[Tap, ...]
    table: int = 0b10

    @property
    def history(self) -> int:
        return max(tap.source.history + tap.lag for tap in self.taps)


class Mix(NamedTuple):
    """Events with weights, which share a counter. A negative weight counts the event's absence."""

    terms: tuple[tuple[Event, int], ...]

    @property
    def history(self) -> int:
        return max(event.history for event, _ in self.terms)

    @property
    def bias(self) -> int:
        return sum(-weight for _, weight in self.terms if weight < 0)


Simple = Event | Channel
Feature = Simple | Mix


def events_in(feature: Feature) -> list[Event]:
    if isinstance(feature, Mix):
        return [event for event, _ in feature.terms]
    return [feature] if isinstance(feature, Event) else []


class Frames(NamedTuple):
    """The stretches of a window that a feature is summed over. The last ends with the window."""

    window: int
    length: int
    stride: int
    number: int = 1
    is_pooled: bool = False
    """Whether the sums of the frames are added into one word."""

    @property
    def columns(self) -> int:
        """The most words that a feature gives the network."""
        return 1 if self.is_pooled else self.number

    @property
    def reach(self) -> int:
        """How many earlier samples a feature may depend on."""
        skipped = self.start(self.number - 1)
        is_enough = self.number == 1 or 16 * skipped >= min(self.window, 512)
        return skipped if is_enough else skipped + self.stride

    def start(self, age: int) -> int:
        """The first sample of the frame that ended so many frames ago."""
        return self.window - age * self.stride - self.length

    def ages(self, feature: Feature) -> range:
        """The frames for which the feature needs nothing from before the window."""
        return range(min(self.number, 1 + (self.start(0) - feature.history) // self.stride))


def frames_for(window: int, hop: int) -> list[Frames]:
    """The ways to divide a window that are worth trying, those with the fewest words first."""

    def divided(stride: int, *, is_pooled: bool = False) -> Frames:
        # Skip the first samples of a long frame, so that filters have history even in the window's
        # first frame.
        skipped = min(stride // 8, max(32, stride // 16)) * (stride >= 128 or is_pooled)
        return Frames(window, stride - skipped, stride, window // stride, is_pooled)

    options = [Frames(window, window - window // 8, window)]
    if 2 * hop <= window:
        # A sum over more than a hop needs a long delay line, so add an option with shorter frames.
        is_few = window // hop <= _FRAME_COUNTS[-1]
        options.append(
            divided(hop, is_pooled=True) if is_few else Frames(window, window // 8, window)
        )
    strides: Sequence[int] = range(2, window // 2 + 1)
    if hop < window:
        strides = [each for each in strides if hop % each == 0 or each % hop == 0]
    for count in _FRAME_COUNTS:
        near = [each for each in strides if 0.7 <= window // each / count <= 1.4]
        if near:
            options.append(divided(min(near, key=lambda each: abs(window / each - count))))
    return list(dict.fromkeys(options))


def filters_in(source: Filter) -> Iterator[Filter]:
    """Every filter that `source` reads, directly or not, and then `source` itself."""
    if isinstance(source, Comb):
        for operand in dict.fromkeys((source.first, source.second)):
            yield from filters_in(operand)
    yield source


def range_of(source: Filter | Feature, inputs: tuple[ValueRange, ...]) -> ValueRange:
    """The range of a filter's output, or of what a feature adds to its sum for one sample."""
    if isinstance(source, Event):
        return BIT
    if isinstance(source, Mix):
        return ValueRange(0, sum(abs(weight) for _, weight in source.terms))
    if isinstance(source, Channel):
        low, high = inputs[source.number]
        return ValueRange(low >> source.shift, high >> source.shift)
    first, second = range_of(source.first, inputs), range_of(source.second, inputs)
    if source.is_mean:
        return ValueRange(first.low + second.low >> 1, first.high + second.high >> 1)
    return ValueRange(first.low - second.high, first.high - second.low)


Parts = dict[Hashable, float]
"""The LUTs of each piece of logic. A piece that features share counts once, at its largest."""


@dataclass(frozen=True)
class FeatureCosts:
    """Estimates for the search. The mapper gives the exact figure afterwards."""

    family: Family
    inputs: tuple[ValueRange, ...]
    frames: Frames
    hop: int

    def own(self, feature: Feature) -> float:
        """The LUTs that no other feature shares."""
        frames, is_event = self.frames, isinstance(feature, Event)
        width = range_of(feature, self.inputs).width
        bits = width - is_event + frames.length.bit_length()
        luts = bits * (0.65 if is_event and self.family.dual_inputs else 1.0)
        if isinstance(feature, Mix):
            luts += len(feature.terms) * (1 if self.family.dual_inputs else _SUMMED_BIT) - width
        if frames.length > self.hop:
            luts += 1 + bits / 2 + self._line(width, frames.length)
        delays = (len(frames.ages(feature)) - 1) * ceil(frames.stride / self.hop)
        if frames.is_pooled:
            luts += self._line(bits, delays) + bits * delays
        elif delays:
            luts += self._line(CODE_BITS, delays) + CODE_BITS * self.family.share(5)
        return luts + COLUMN_LUTS * frames.columns

    def shared(self, feature: Feature) -> Parts:
        """The filters, comparators, delay lines and tables of `feature`."""
        parts: Parts = {}

        def delay(source: Hashable, width: int, lag: int) -> None:
            parts["line", source] = max(parts.get(("line", source), 0), self._line(width, lag))

        events = events_in(feature)
        parts |= {each: self.family.share(len(each.taps)) for each in events if len(each.taps) > 1}
        for source, at_least, lag in (tap for event in events for tap in event.taps):
            word = range_of(source, self.inputs)
            read = word.width - (at_least & -at_least).bit_length() if at_least else 0
            parts[source, at_least] = ceil(read / (self.family.lut_inputs - 1))
            delay((source, at_least), 1, lag)
            for comb in filters_in(source):
                if isinstance(comb, Comb):
                    width = range_of(comb.second, self.inputs).width
                    inverts = self.family.has_logic_cells and not comb.is_mean
                    parts[comb] = 2 + width * (1 + inverts)
                    delay(comb.second, width, comb.lag)
        return parts

    def _line(self, width: int, lag: int) -> float:
        if self.family.has_logic_cells:
            return width * lag
        shifter = self.family.ram.shifter
        return width * min(_SPARE_FLIP_FLOP * lag, ceil(lag / shifter) if shifter else lag)
