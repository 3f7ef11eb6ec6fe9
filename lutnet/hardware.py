"""The options that decide which hardware a Network becomes."""

from typing import Literal

from pydantic import Field

from lutnet.budget import Budget, Megahertz
from lutnet.targets.families import FAMILIES, Family, FamilyName, Goal

MAX_PIPELINE = 1000


class HardwareOptions(Budget):
    """With a Network, these decide a Design. Each field is also a recipe key."""

    target: FamilyName = "xilinx"
    """The FPGA family whose cells are used. `generic` is portable Verilog, counted as Xilinx."""
    device: str | None = None
    """The part whose delays hold, such as xc7a35t for the 7 series. By default, the board's;
    without one, `xilinx` means UltraScale+."""
    goal: Goal = "area"
    """What the mapping keeps small: `area`, or `depth`, which takes fewer levels for a little more
    area."""
    pipeline: int = Field(default=0, ge=0, le=MAX_PIPELINE)
    """The number of register stages, which for a parallel core is its latency in clocks."""
    clock: Megahertz | None = None
    """The clock in MHz, for a board or a UART. With `pipeline`, each stage must meet it. By
    default, the board's."""
    output: Literal["class", "scores"] = "class"
    """With `scores`, port `score` takes the place of `y`, and no argmax is built."""
    scores: bool = False
    """Add a port `score` with the class scores. Its logic counts towards the budget."""
    folds: int | dict[str, int | tuple[int, int]] | None = None
    """Fold each layer onto this many arithmetic units. In a recipe, {LAYER: UNITS} or {LAYER:
    [UNITS, LANES]} folds single layers, where a unit takes LANES inputs a clock. By default the
    limits decide."""
    name: str = "lutnet"
    """The name of the top module in the Verilog. It is a letter followed by letters, digits and
    underscores, and cannot be a Verilog keyword, a port's name or a vendor's cell."""

    @property
    def family(self) -> Family:
        """The facts of the target, with the delays of the device."""
        return FAMILIES[self.target].on(self.device)

    @property
    def score_ports(self) -> bool | Literal["only"]:
        """What `Network.ports` takes as `scores`."""
        return "only" if self.output == "scores" else self.scores

    @property
    def stages(self) -> int:
        """The stages of logic in a parallel core. Its last register is at the outputs."""
        return max(1, self.pipeline)

    @property
    def period(self) -> float | None:
        """The most picoseconds that `latency` and `clock` leave for a stage of a parallel core."""
        periods = [1e6 / self.clock] if self.clock and self.pipeline else []
        periods += [1000 * self.latency / self.stages] if self.latency else []
        return min(periods, default=None)

    @property
    def most_levels(self) -> int | None:
        """The limit on depth, with that on time as the levels that are likely to fit in it."""
        if self.period is None:
            return self.depth
        delays = self.family.delays
        levels = max(0, int((self.period - delays.register) / delays.level_within(self.luts)))
        return levels if self.depth is None else min(levels, self.depth)
