"""Choosing how far to fold each layer of a network, so that it meets a budget."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.errors import LutnetError
from lutnet.netlist import cost
from lutnet.netlist.layers import Convolution
from lutnet.netlist.network import Network, Scores
from lutnet.netlist.stages import chain, input_shape
from lutnet.netlist.streams.choices import Choice, Fold, Stage, choices, mapped_size, registers_of
from lutnet.netlist.streams.dense import with_dense_layers
from lutnet.netlist.streams.memories import Size, Style, total
from lutnet.netlist.window import Shape
from lutnet.progress import progress
from lutnet.targets.families import FAMILIES, FamilyName, Goal, check_options

Folds = int | Mapping[str, Fold]
"""The folding of each layer by its name, or the units of every layer that can be folded."""

MAX_PIPELINE = 32

_BLOCK_PENALTY = 8
"""A block of RAM is used where it saves this many LUTs."""
_LOOSE_PENALTY = 0.05
"""The cost of a flip-flop in LUTs, on families where it does not take up a logic cell."""
_MARGIN = 1.03
"""A margin on the estimate, since the control logic is built by Yosys and not by the mapper."""
_DOUBT = 1.25
"""A quick size estimate is seldom too high by more than this factor."""
_SLACK = 0.97
"""Each new attempt to meet a limit on cycles cuts the cap on a stage to this share, or less."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A streaming core. Its sizes are estimates, and its timing is exact."""

    network: Network
    """The Network as it is streamed, with any layers of sums as dense layers."""
    family: FamilyName
    goal: Goal
    pipeline: int
    scores: Scores
    stages: tuple[Stage, ...]

    @property
    def shape(self) -> Shape:
        """The shape of a frame. A beat is one pixel with all its channels."""
        return input_shape(self.network)

    @cached_property
    def registers(self) -> list[int]:
        """For each stage, the number of pipeline registers on a path through its logic."""
        return [registers_of(each, self.family, self.goal, self.pipeline) for each in self.stages]

    @cached_property
    def sizes(self) -> list[Size]:
        pairs = zip(self.stages, self.registers, strict=True)
        return [mapped_size(stage, self.family, self.goal, count) for stage, count in pairs]

    @property
    def luts(self) -> int:
        """The estimated LUTs, or on iCE40 the logic cells."""
        return ceil(total(*self.sizes).cells(self.family) * _MARGIN)

    @property
    def ram_blocks(self) -> int:
        return total(*self.sizes).blocks

    @property
    def ram_bits(self) -> int:
        """The bits of the block RAMs, whether they are used or not."""
        return self.ram_blocks * FAMILIES[self.family].ram.block_bits

    @cached_property
    def _results(self) -> NDArray[np.int64]:
        from lutnet.netlist.streams.timing import result_cycles

        return result_cycles(self.stages, self.registers)

    @property
    def latency(self) -> int:
        """Clocks from the offer of a frame's first pixel to its result, with no stalls."""
        return int(self._results[0])

    @property
    def interval(self) -> int:
        """The most clocks between the results of frames that come back to back."""
        return int(np.diff(self._results).max())


class _Limits(NamedTuple):
    luts: int | None
    ram: int | None
    cycles: int | None
    folds: Folds | None


def plan(
    network: Network,
    family: FamilyName = "xilinx",
    goal: Goal = "area",
    *,
    pipeline: int = 0,
    scores: Scores = False,
    luts: int | None = None,
    ram: int | None = None,
    cycles: int | None = None,
    folds: Folds | None = None,
    parallel: int | None = None,
) -> Plan | None:
    """The streaming core for `network`, or None if the fully parallel core is what is asked for.

    With `cycles`, it is the smallest whose interval is no longer. With `luts` alone, it is the
    fastest that fits. With neither, only Tiled layers and those in `folds` are folded. `ram` is
    the most bits of block RAM. Under any of these limits, weights may go into LUTs instead.
    Without `folds`, a dense network is folded only if that makes it smaller than its
    `parallel` footprint, which is worked out here unless it is given.
    """
    check_options(family, goal)
    for name, limit, least in ("luts", luts, 1), ("ram", ram, 0), ("cycles", cycles, 1):
        if limit is not None and limit < least:
            raise LutnetError(f"The limit on {name} is {least} or more, not {limit}.")
    limits = _Limits(luts, ram, cycles, folds)
    blank = Plan(network, family, goal, pipeline, scores, ())
    if network.has_maps:
        return _fold(blank, limits)
    if folds == 0:
        raise LutnetError("A folded layer needs at least one unit.")
    if not folds and luts is None and cycles in (None, 1):
        return None
    if parallel is None and not folds:
        parallel = cost.estimate(network, family, goal, scores=scores).footprint
    return _fold_if_better(blank, limits, inf if folds or parallel is None else parallel)


def guess(network: Network, family: FamilyName, cycles: int, ram: int | None) -> float:
    """Roughly the LUTs of `plan` under these limits, for a network with a layer that slides.

    It maps nothing, so it suits a search over networks.
    """
    parts = choices(chain(network, [network.output]), family, "area", {}, free=True, quick=True)
    blank = Plan(network, family, "area", 0, False, ())
    return _Search(blank, parts, ram).guess(cycles) * _MARGIN


@progress("Choosing the folding")
def _fold_if_better(blank: Plan, limits: _Limits, parallel: float) -> Plan | None:
    """Fold a dense network if that beats its parallel core, which meets any cycle or RAM limit."""
    (luts, _, cycles, folds), network = limits, blank.network
    if not folds and cycles in (None, 1) and parallel <= (luts or inf):
        return None
    streamed = with_dense_layers(network, serial=(cycles or inf) >= len(network.inputs))
    try:
        if not streamed.has_maps:
            raise LutnetError(_NOTHING_FOLDS)
        if cycles == 1 and not folds:
            raise LutnetError("A folded design needs more than one cycle.")
        found = _fold(replace(blank, network=streamed), limits)
    except LutnetError as error:
        if folds:
            raise
        if parallel <= (luts or inf):
            return None
        raise LutnetError(f"{error} Fully parallel, it takes about {parallel:,} LUTs.") from None
    return found if found.luts < parallel else None


@progress("Choosing the folding")
def _fold(blank: Plan, limits: _Limits) -> Plan:
    (luts, ram, cycles, folds), network, pipeline = limits, blank.network, blank.pipeline
    if not 0 <= pipeline <= MAX_PIPELINE:
        raise LutnetError(f"A streaming core's pipeline is 0 to {MAX_PIPELINE}, not {pipeline}.")
    wanted = [value for bus in network.ports(scores=blank.scores).values() for value in bus.values]
    free = luts is not None or cycles is not None
    weights: list[Style] = ["block", "logic"] if free or ram is not None else ["block"]
    links, named = chain(network, wanted), _named(network, folds)
    parts = choices(links, blank.family, blank.goal, named, free=free, weights=weights)
    search = _Search(blank, parts, ram)
    if cycles is None:
        return search.fastest(luts) if luts else search.cheapest(inf)
    found = search.within(cycles)
    if luts is not None and found.luts > luts:
        raise LutnetError(
            f"At {cycles:,} cycles a frame the design takes about {found.luts:,} LUTs, which is "
            f"over the budget of {luts:,}. Allow more cycles, LUTs or RAM."
        )
    return found


_NOTHING_FOLDS = (
    "This network cannot be folded: that needs a chain of layers with weights of -1, 0 and +1."
)


def _named(network: Network, folds: Folds | None) -> dict[str, Fold]:
    names = [layer.name for layer in network.layers if isinstance(layer, Convolution)]
    if isinstance(folds, int):
        if not names:
            raise LutnetError(
                "`folds` is for layers of one-bit weights, and this network has none."
            )
        return dict.fromkeys(names, folds)
    for name in (folds or {}).keys() - names:
        known = ", ".join(names) or "none"
        raise LutnetError(f"Layer {name!r} cannot be folded. Those that can: {known}.")
    return dict(folds or {})


class _Search:
    """Searches over a cap on the cycles per stage. A stage that cannot meet it runs its fastest."""

    def __init__(self, blank: Plan, parts: Sequence[Sequence[Choice]], ram: int | None) -> None:
        self._blank, self._parts, self._ram = blank, parts, ram
        self._blocks = inf if ram is None else ram // FAMILIES[blank.family].ram.block_bits
        self._least = [min(choice.cycles for choice in part) for part in parts]
        floor = max(self._least)
        self._caps = sorted({max(floor, choice.cycles) for part in parts for choice in part})

    def cheapest(self, cap: float) -> Plan:
        return self._plan(self._pick(cap))

    def within(self, cycles: int) -> Plan:
        cap = cycles if cycles >= self._caps[0] else 0
        while True:
            picked = self._pick(cap)
            if (found := self._plan(picked)).interval <= cycles:
                return found
            # Stages that are nearly always busy, or busy in bursts, hold each other up.
            pairs = zip(picked, self._least, strict=True)
            if not (slow := [choice.cycles for choice, least in pairs if choice.cycles > least]):
                raise LutnetError(
                    f"A frame takes at least {found.interval:,} cycles, and --cycles is {cycles:,}."
                )
            cap = min(max(slow) - 1, int(cap * _SLACK))

    def fastest(self, luts: int) -> Plan:
        caps, last = self._caps, len(self._caps) - 1
        # Quick estimates rule out the designs that are too large to be worth mapping.
        first = bisect_left(caps, True, 0, last, key=lambda c: self.guess(c) <= luts * _DOUBT)
        index = bisect_left(caps, True, first, last, key=lambda c: self.cheapest(c).luts <= luts)
        if (found := self.cheapest(caps[index])).luts > luts:
            with_ram = "" if self._ram is None else f" with {self._ram:,} bits of RAM"
            raise LutnetError(
                f"The design does not fit in {luts:,} LUTs: folded as far as it goes, it takes "
                f"about {found.luts:,}{with_ram}."
            )
        return found

    def guess(self, cap: float) -> float:
        return sum(choice.size.cells(self._blank.family) for choice in self._pick(cap))

    def _pick(self, cap: float) -> tuple[Choice, ...]:
        """One choice per part, by a knapsack over RAM blocks. Each has a choice without RAM."""
        family = self._blank.family
        best: dict[int, tuple[float, tuple[Choice, ...]]] = {0: (0, ())}
        for part, least in zip(self._parts, self._least, strict=True):
            offers: dict[int, tuple[float, Choice]] = {}
            for choice in part:
                size = choice.size
                penalty = (
                    size.cells(family) + _LOOSE_PENALTY * size.loose + _BLOCK_PENALTY * size.blocks
                )
                blocks = 0 if self._ram is None else size.blocks
                if choice.cycles <= max(cap, least) and penalty < offers.get(blocks, (inf,))[0]:
                    offers[blocks] = penalty, choice
            earlier, best = best, {}
            for used, (spent, picked) in earlier.items():
                for blocks, (penalty, choice) in offers.items():
                    after = used + blocks
                    if after <= self._blocks and spent + penalty < best.get(after, (inf,))[0]:
                        best[after] = spent + penalty, (*picked, choice)
        return min(best.values(), key=lambda entry: entry[0])[1]

    def _plan(self, picked: Sequence[Choice]) -> Plan:
        return replace(self._blank, stages=tuple(s for choice in picked for s in choice.stages))
