"""What a Network and its hardware options become, short of Verilog: cells, or a folding plan."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from math import ceil, floor, inf

from lutnet.errors import LutnetError
from lutnet.hardware import HardwareOptions
from lutnet.netlist import file, folding
from lutnet.netlist.mapping.cells import Mapped, Strategy
from lutnet.netlist.mapping.mapper import map_with, pipelined, trained_layers
from lutnet.netlist.mapping.strategies import Build, for_goal, shallower, size, smallest
from lutnet.netlist.mapping.timing import Timing
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import Argmax, Threshold

_STAGE_LEVELS = 12
"""The usual number of LUTs on a path through one stage of a streaming core."""
_ROUNDING = 1e-6
CLOCK_MARGIN = 0.95
"""Pipelining aims at this share of the period: an extra stage costs less than routing again."""


class MappedDesign:
    """The part of a `lutnet.design.Design` that needs no outside tool, and so suits a search.

    Each figure is worked out once, when it is first asked for. `triplicated` are the indices of the
    cells of `logic` that are built three times and voted. With a `strategy`, such as that of a
    similar design, no other is tried. If this is part of a larger design and holds all its carry
    chains, `within` is the LUT budget of the larger design.
    """

    def __init__(
        self,
        network: Network,
        options: HardwareOptions,
        triplicated: Sequence[int] = (),
        *,
        strategy: Strategy | None = None,
        within: int | None = None,
    ) -> None:
        self.network, self.options, self.triplicated = network, options, tuple(triplicated)
        self._strategy, self._within = strategy, within

    @cached_property
    def model_file(self) -> bytes:
        """The Network as the content of its file."""
        return file.dumps(self.network).encode()

    @cached_property
    def plan(self) -> folding.Plan | None:
        """How the core is folded; None if it is fully parallel. Raises if no folding fits."""
        options = self.options
        if self.network.framing:
            if (options.folds, options.cycles) != (None, None):
                raise LutnetError(
                    "The core of a signal takes a sample a clock: leave out --cycles and --folds."
                )
            return None
        unfolded = not self.network.has_maps and (options.folds, options.cycles) == (None, None)
        if unfolded and (options.luts is None or size(self.logic, self._within) <= options.luts):
            return None
        chosen = options.model_dump(include={"pipeline", "luts", "ram", "cycles", "folds"})
        scores = options.score_ports
        if not (self.network.has_maps or options.folds):
            chosen["parallel"] = smallest(for_goal(self._build, options.goal)).footprint
        plan = folding.plan(self.network, options.target, options.goal, scores=scores, **chosen)
        if plan and scores == "only":
            over = self._over_budget if unfolded else ""
            raise LutnetError(
                "--output scores is for fully parallel cores, and this one is folded or takes a "
                f"stream.{over} --scores gives the scores beside the class."
            )
        return plan

    @property
    def _over_budget(self) -> str:
        """A further sentence for an error, if the fully parallel core does not fit."""
        footprint = size(self.logic, self._within)
        if footprint <= (self.options.luts or inf):
            return ""
        return f" Fully parallel, it takes about {footprint:,} LUTs, which is over --luts."

    @property
    def is_streamed(self) -> bool:
        """Whether a sample comes in as a stream of beats, and not whole in one clock."""
        return self.plan is not None

    @cached_property
    def logic(self) -> Mapped:
        """The cells of the fully parallel core, before its pipeline and redundancy are added.

        It is the smallest mapping within the limits on depth and time, or else the nearest to them.
        """
        network, options, within, build = self.network, self.options, self._within, self._build
        if self._strategy:
            return build(self._strategy)
        best = smallest(tried := for_goal(build, options.goal, within), within)
        if not self._excess(best):
            return best
        kinds = {layer.kind for layer in network.layers}
        has_argmax = options.output == "class" and Argmax.kind in kinds
        has_comparators = any(
            layer.kind == Threshold.kind and layer.part == "encoder" for layer in network.layers
        )
        tried += shallower(build, within, has_argmax=has_argmax, has_comparators=has_comparators)
        return min(tried, key=lambda logic: (self._excess(logic), size(logic, within)))

    @cached_property
    def _build(self) -> Build:
        """A function that maps the network with a given strategy, and caches each result."""
        options = self.options
        return cache(partial(map_with, self.network, options.family, options.score_ports))

    def _excess(self, logic: Mapped) -> float:
        """The levels by which a mapping is over the limits on depth and time."""
        options, excess = self.options, [0.0]
        if options.depth is not None:
            excess.append(pipelined(logic, self.network, options.pipeline).depth - options.depth)
        if limit := self._period_for(self._parallel_clocks):
            period = Timing(logic, trained_layers(self.network)).period(options.stages)
            excess.append((period - limit - _ROUNDING) / logic.family.delays.level)
        return max(excess)

    @property
    def strategy(self) -> Strategy:
        """The choices that gave `logic`."""
        return Strategy(self.options.goal) if self.is_streamed else self.logic.strategy

    @cached_property
    def mapped(self) -> Mapped:
        """The cells and registers of the fully parallel core."""
        options = self.options
        return pipelined(self.logic, self.network, options.pipeline, self.triplicated, options.luts)

    @property
    def flip_flops(self) -> int:
        """An estimate of the flip-flops that synthesis will count in a fully parallel core."""
        return len(self.mapped.flip_flops)

    @property
    def luts(self) -> int:
        """An estimate of the LUTs that synthesis will count."""
        return self.plan.luts if self.plan else self.mapped.luts

    @cached_property
    def footprint(self) -> int:
        """An estimate of the area that counts against the budget.

        Given a clock but no pipeline, the build for a board adds pipeline stages. On families where
        flip-flops take up logic cells, this allows for the likely number of stages, or one more.
        """
        if self.plan:
            return self.plan.luts
        options, designs = self.options, [self.mapped]
        if options.clock and not options.pipeline and options.family.has_logic_cells:
            likely = self.pipeline_for(CLOCK_MARGIN * 1e6 / options.clock)
            designs += [pipelined(self.logic, self.network, likely + more) for more in (0, 1)]
        return max(size(design, self._within) for design in designs)

    @property
    def depth(self) -> int:
        """The most logic levels between ports and registers. For a streaming core it is a guess."""
        return ceil(_STAGE_LEVELS / (self.options.pipeline + 1)) if self.plan else self.mapped.depth

    @property
    def excess_levels(self) -> int:
        """About how many levels a stage is over the limits on depth and time; 0 if it is within."""
        if not self.plan:
            return ceil(self._excess(self.logic))
        options = self.options
        over = self.period - (self._period_for(self.plan.latency) or inf)
        deep = 0 if options.depth is None else self.depth - options.depth
        return ceil(max(0, deep, over / options.family.delays.level))

    def _period_for(self, clocks: int) -> float | None:
        """The limit on the clock period, if a result takes `clocks` clocks."""
        options = self.options
        latency = options.latency and options.latency * options.stages / clocks
        return options.model_copy(update={"latency": latency}).period

    @cached_property
    def period(self) -> float:
        """The likely delay of the slowest stage, from register to register, in picoseconds."""
        return self.period_with(self.options.pipeline or int(not self.plan))

    @property
    def latency_ns(self) -> float:
        """The likely time from a sample to its result, at the fastest clock."""
        return self._clocks * self.period / 1000

    @property
    def _clocks(self) -> int:
        return self.plan.latency if self.plan else self._parallel_clocks

    @property
    def _parallel_clocks(self) -> int:
        """The latency in clocks. A model of a signal takes one more, for its moving sums."""
        return self.options.stages + bool(self.network.framing)

    def require_time(self) -> None:
        """Refuse a design that, by the delay model, misses its `latency` or its `clock`."""
        options, latency = self.options, self.latency_ns
        advice = f"That is estimated for {options.family.delays.source}."
        advice += "" if self.plan else self._over_budget
        if options.clock and options.pipeline:
            if self.period > 1e6 / options.clock + _ROUNDING:
                raise LutnetError(
                    f"--clock {options.clock:g} is too fast for --pipeline {options.pipeline}: the "
                    f"most that can be met is {floor(1e7 / self.period) / 10:g} MHz. {advice}"
                )
            latency, advice = self._clocks * 1000 / options.clock, "That is at this --clock."
        if self.plan:
            advice += " It holds for this folding, and a lower --cycles is faster."
        if options.latency and latency > options.latency + _ROUNDING / 1000:
            raise LutnetError(
                f"--latency {options.latency:.12g} is too short: the least that can be met is "
                f"{ceil(100 * latency - _ROUNDING) / 100:.12g} ns. {advice}"
            )

    def pipeline_for(self, period: float) -> int:
        """The fewest stages that are likely to meet a clock `period`, in picoseconds."""
        if not self.plan:
            return self._timing.stages(period)
        return min(_STAGE_LEVELS, ceil(self._stage_delay / period) - 1)

    def period_with(self, pipeline: int) -> float:
        """The likely clock period with `pipeline` stages, in picoseconds."""
        return self._stage_delay / (pipeline + 1) if self.plan else self._timing.period(pipeline)

    @property
    def _stage_delay(self) -> int:
        return _STAGE_LEVELS * self.options.family.delays.table

    @cached_property
    def _timing(self) -> Timing:
        unregistered = pipelined(self.logic, self.network, 0, self.triplicated)
        return Timing(unregistered, trained_layers(self.network))
