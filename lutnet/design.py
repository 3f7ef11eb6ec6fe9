# amaranth: UnusedElaboratable=no
"""The Design: all that one Network and one record of hardware options become."""

import json
from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Any

from lutnet.errors import CheckError
from lutnet.hardware import HardwareOptions
from lutnet.hdl.ports import PortMap
from lutnet.hdl.shells.socket import VerilogCore
from lutnet.hdl.unread import read_bits
from lutnet.hdl.verilog import Emitted, emit_design
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.mapping.pipeline import FLIP_FLOPS_A_LUT
from lutnet.progress import progress
from lutnet.synthesis.area import Synthesis, count
from lutnet.synthesis.cells import CellNetlist
from lutnet.synthesis.yosys import Sources, synthesised
from lutnet.targets.families import FAMILIES

_DOUBT = 1.1
"""Where synthesis chooses the cells, it may count so many times the estimate."""
_SPARE_CELLS = 4
"""Where the mapper chooses them, synthesis may still count a cell or so more."""


class Design(MappedDesign):
    """A Network compiled for one record of `HardwareOptions`.

    Each step runs once, when its result is first asked for, and the result stays with the Design:
    mapping (`footprint`, `depth`), Verilog (`sources`, `ports`) and synthesis (`synthesis`).
    """

    def changed(self, triplicated: Sequence[int] | None = None, /, **options: Any) -> "Design":
        """The same Network under other options. It is mapped again only if they call for that."""
        cells = self.triplicated if triplicated is None else tuple(triplicated)
        differing = {key for key, value in options.items() if getattr(self.options, key) != value}
        if not differing and cells == self.triplicated:
            return self
        choices = differing & {"target", "goal", "scores", "output"}
        changed = self.options.model_copy(update=options)
        # Triplicated cells are known by their places in one mapping.
        strategy = None if choices else self.logic.strategy if cells else self._strategy
        return self._remade(changed, cells, strategy)

    def settled(self) -> "Design":
        """The same design, whose mapping stays as it is when its limits or stages change."""
        if not self.is_streamed:
            self._strategy = self.strategy
        return self

    def faster(self, period: float) -> "Design":
        """The same design, mapped for a `period` in picoseconds if its budget allows."""
        if self.is_streamed or self.triplicated:
            return self
        limit = {"latency": self._clocks * period / 1000}
        aimed = self._remade(self.options.model_copy(update=limit))
        design = self._remade(self.options, strategy=aimed.logic.strategy)
        fits = design.mapped.footprint <= (self.options.luts or inf)
        return design if fits and design.period < self.period else self

    def _remade(
        self, options: HardwareOptions, cells: Sequence[int] = (), strategy: Strategy | None = None
    ) -> "Design":
        """It shares the mappings that are made already, if they hold for these options."""
        design = Design(self.network, options, cells, strategy=strategy)
        keys = "target", "device", "scores", "output"
        if all(getattr(options, key) == getattr(self.options, key) for key in keys):
            design._build = self._build
        return design

    @cached_property
    def emitted(self) -> Emitted:
        """The core's Verilog, and where the Network's values are in it."""
        with progress("Generating"):
            return emit_design(self)

    @property
    def ports(self) -> PortMap:
        """The core's ports and timing, and which bits carry what."""
        return self.emitted.ports

    @cached_property
    def sources(self) -> Sources:
        """The Verilog files, by their paths in an output folder."""
        return tuple((f"rtl/{name}", text.encode()) for name, text in self.emitted.files.items())

    def instance(self) -> VerilogCore:
        """An Amaranth component that instantiates the core's Verilog, to go inside a shell."""
        return VerilogCore(self.ports, None if self.is_streamed else read_bits(self.network))

    @cached_property
    def netlist(self) -> bytes:
        """Yosys's synthesised netlist, as JSON. Only a streaming core may have RAM."""
        options = self.options
        return synthesised(self.sources, options.name, options.target, ram=self.is_streamed)

    @cached_property
    def cells(self) -> CellNetlist:
        """The vendor's cells in that netlist."""
        module = json.loads(self.netlist)["modules"][self.options.name]
        return CellNetlist(module, FAMILIES[self.options.target].library)

    def layer_of_cells(self) -> dict[str, int]:
        """For each of the `cells`, the index of its layer, or else of the layer that it feeds."""
        ranks = {layer.name: rank for rank, layer in enumerate(self.network.layers)}
        instances = self.emitted.instances.items()
        return self.cells.owners(
            {name: ranks[layer] for name, layer in instances if layer in ranks}
        )

    @cached_property
    def synthesis(self) -> Synthesis:
        """What Yosys counts."""
        with progress("Synthesising"):
            return count(self.cells, self.options.target, self.network, self.layer_of_cells())

    @property
    def may_exceed_budget(self) -> bool:
        """Whether it takes `require_budget`, and so a synthesis, to know."""
        options = self.options
        if options.depth is not None or options.luts is None:
            return options.depth is not None
        if self.network.framing and self.flip_flops > FLIP_FLOPS_A_LUT * options.luts:
            return True
        if self.is_streamed or not options.family.style.has_primitives:
            return self.footprint * _DOUBT > options.luts
        return self.footprint + _SPARE_CELLS > options.luts

    def require_budget(self) -> None:
        """Raise CheckError if synthesis counts more than a limit of the options allows."""
        counted, options = self.synthesis, self.options
        area = self.area
        flip_flops = FLIP_FLOPS_A_LUT * (options.luts or 0) * bool(self.network.framing)
        least = "" if self.is_streamed else f" The least that can be met is {counted.depth}."
        for found, most, what, advice in (
            (area, options.luts, "LUTs" if area == counted.luts else "LUTs of footprint", ""),
            (counted.ffs, flip_flops or None, "flip-flops", " That is twice --luts."),
            (counted.ram_bits, options.ram, "bits of RAM", ""),
            (counted.depth, options.depth, "logic levels", least),
        ):
            if most is not None and found > most:
                message = f"Yosys counts {found:,} {what}, which is over the budget of {most:,}."
                raise CheckError(message + advice, counted)

    @property
    def area(self) -> int:
        """The count that the budget bounds."""
        return self.synthesis.footprint
