"""Where a board's clock comes from: a PLL's settings, and a chip's own oscillator."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from amaranth.hdl import Instance, Module, Signal

from lutnet.errors import LutnetError

TOLERANCE = 0.05
"""The greatest relative difference allowed between the wanted clock and the PLL's."""


class PllSetting(NamedTuple):
    """The VCO runs at `source` MHz / `before` * `multiply`, and the output at that / `after`."""

    source: float
    before: int
    multiply: int
    after: int

    @property
    def mhz(self) -> float:
        return self.source * self.multiply / (self.before * self.after)


class Wiring(NamedTuple):
    """The nets of a PLL."""

    source: Signal
    output: Signal
    locked: Signal


class Pll(NamedTuple):
    """The PLL of one device: its primitive, its dividers, and then its ranges in MHz."""

    instance: Callable[[Module, PllSetting, Wiring], Instance]
    before: range
    multiply: range
    after: Sequence[int]
    detector: tuple[float, float]
    vco: tuple[float, float]
    output: tuple[float, float]
    allows: Callable[[PllSetting], bool] = lambda _: True

    def solve(self, source: float, wanted: float) -> PllSetting:
        """The setting nearest to `wanted` MHz, with the least division first, for low jitter."""
        best = min(self._settings(source), key=lambda each: abs(each.mhz - wanted), default=None)
        if best is None or abs(best.mhz / wanted - 1) > TOLERANCE:
            why = f"the nearest is {best.mhz:g} MHz" if best else f"it cannot run on {source:g} MHz"
            raise LutnetError(
                f"The PLL makes {self.output[0]:g} to {self.output[1]:g} MHz, and not {wanted:g}: "
                f"{why}. The board's own {source:g} MHz needs no PLL."
            )
        return best

    def _settings(self, source: float) -> Iterator[PllSetting]:
        for before, multiply in product(self.before, self.multiply):
            detector = source / before
            if _within(detector, self.detector) and _within(detector * multiply, self.vco):
                for after in self.after:
                    setting = PllSetting(source, before, multiply, after)
                    if self.allows(setting) and _within(setting.mhz, self.output):
                        yield setting


def _within(mhz: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= mhz <= limits[1]


class Oscillator(NamedTuple):
    """A clock inside the chip, for boards without a crystal."""

    instance: Callable[[float, Signal], Instance]
    """Makes the primitive, from one of `rates` and the net to drive."""
    devices: str
    """A pattern for the names of the devices that have this oscillator."""
    rates: tuple[float, ...]
    """The frequencies that it can make, in MHz."""
    error: float
    """The share by which it may run fast or slow."""
