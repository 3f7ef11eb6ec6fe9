"""The fully parallel core, as an Amaranth component."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from operator import and_
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from lutnet.boolean.circuit import ONE, ZERO
from lutnet.budget import MAX_INPUT_BITS
from lutnet.errors import LutnetError
from lutnet.hdl.names import PORT_NAMES, STREAM_PORTS
from lutnet.hdl.unread import read_bits
from lutnet.netlist.mapping.cells import FIRST_INPUT, Mapped, Shift, levels
from lutnet.netlist.mapping.mapper import map_network
from lutnet.netlist.network import Netlist, Network, Scores
from lutnet.targets.base.cells import Adder, Table
from lutnet.targets.base.style import HIGH, LOW
from lutnet.targets.families import FamilyName, Goal


class Core(Component):
    """A Network that takes a sample every clock, and never stalls.

    - `x`: the input words side by side, feature 0 in the lowest bits. A signed word is in two's
      complement.
    - `y`: the output word, `pipeline` clocks of the `sync` domain later. With `pipeline=0` the
      core is combinational. Its registers have no reset: they only carry samples along.
    - `score`, if `scores` is true: the scores side by side, each of the same width, score 0 in
      the lowest bits; two's complement if any can be negative. With `scores="only"`, there
      is no `y`.
    - `y_NAME` and `score_NAME`: the same for each further output of the Network.

    A Network's delays shift on every clock, and start at rest when the chip is configured.

    A model of a signal has three more ports. It takes `x` in each clock in which `x_valid` is high.
    `y_valid` is high for one clock, `pipeline + 1` clocks after the last sample of each window, and
    only then do the outputs hold a result. `rst` starts the first window afresh.

    With `enable`, it has two more inputs. Every register waits while `ce` is low. Bit `n` of
    `valid`, which only a Network with delays has, tells that `x` held a sample `n` enabled clocks
    ago: the delays shift for those alone.

    `triplicated` are indices of the mapped design's cells, which are built three times and voted.
    `mapped` is what `map_network` gives for these arguments, if the caller has it already.

    Amaranth's simulator runs families `generic` and `intel`; the others hold vendor primitives.
    """

    x: Signal
    y: Signal
    score: Signal
    rst: Signal
    x_valid: Signal
    y_valid: Signal
    ce: Signal
    valid: Signal

    def __init__(
        self,
        network: Netlist,
        *,
        family: FamilyName = "generic",
        goal: Goal = "area",
        pipeline: int = 0,
        scores: Scores = False,
        triplicated: Sequence[int] = (),
        mapped: Mapped | None = None,
        enable: bool = False,
    ) -> None:
        if (width := sum(word.width for word in network.input_ranges)) > MAX_INPUT_BITS:
            raise LutnetError(
                f"The inputs come to {width:,} bits, and a parallel core takes at most "
                f"{MAX_INPUT_BITS:,}. Use fewer features or fewer bits for each."
            )
        self.design = mapped or map_network(
            network, family, goal, pipeline=pipeline, scores=scores, triplicated=triplicated
        )
        self._network, self.framing = network, network.framing
        self.latency = pipeline + bool(self.framing)
        self.history = network.history
        """How many earlier samples a result can depend on."""
        self.clocked = bool(pipeline or self.design.flip_flops)
        self.enables = {"ce": In(1)} if enable and self.clocked else {}
        if self.enables and self.history and not self.framing:
            self.enables["valid"] = In(pipeline + 1)
        names = (layer.name for layer in network.layers)
        taken = (STREAM_PORTS if self.framing else PORT_NAMES).union(
            self.design.ports, self.enables
        )
        self.instances = [f"{name}_Layer" if name in taken else name for name in names] or ["Delay"]
        """The name of each layer's submodule. A capital letter avoids clashes with layers."""
        self.kept = _kept_modules(self.design)
        """For each cell, the submodule of its layer that holds it, or "" for none."""
        outputs = {name: Out(len(nets)) for name, nets in self.design.ports.items()}
        inputs = {"x": In(width)} | ({"x_valid": In(1), "rst": In(1)} if self.framing else {})
        super().__init__({**inputs, **outputs, **self.enables})

    @property
    def read(self) -> list[int] | None:
        """The bits of `x` that a Network's results depend on. A shell stores no others."""
        return read_bits(self._network) if isinstance(self._network, Network) else None

    def elaborate(self, platform: Any) -> Module:
        design, style = self.design, self.design.family.style
        attributes = dict.fromkeys([*design.twins, *design.copies], style.redundant_wire)
        for register in design.registers:
            if register.source in attributes:
                attributes[register.output] = style.redundant_register

        @cache
        def wire(net: int) -> Value:
            if net < FIRST_INPUT:
                return HIGH if net else LOW
            if net < FIRST_INPUT + design.input_width:
                return self.x[net - FIRST_INPUT]
            if net in design.controls:
                return self.rst if design.controls.index(net) else self.x_valid
            return Signal(
                name=wire_name(net),
                reset_less=True,
                init=net in design.initial_ones,
                attrs=attributes.get(net),
            )

        groups: dict[tuple[int, str], list[Table | Adder]] = defaultdict(list)
        for cell, kept in zip(design.flat, self.kept, strict=True):
            if isinstance(cell, Table | Adder):
                groups[cell.layer, kept].append(cell)

        layers: dict[int, Module] = defaultdict(Module)
        for (layer, kept), cells in groups.items():
            builder = style(Module() if kept else layers[layer], wire)
            for cell in cells:
                builder.table(cell) if isinstance(cell, Table) else builder.adder(cell)
            if kept:
                layers[layer].submodules[kept] = builder.m
        stages = [Shift(layer, source, (output,)) for layer, source, output in design.registers]
        for index, shift in enumerate(design.shifts + stages, -len(design.shifts)):
            (net,), enables = shift.outputs, [self.ce] if self.enables else []
            clear = reduce(and_, enables, wire(shift.clear)) if shift.clear != ZERO else None
            if "valid" in self.enables and index < 0:
                enables.append(self.valid[design.delays.get(net, 0)])
            enables += [wire(shift.enable)] if shift.enable != ONE else []
            if shift.inner:
                builder = style(layers[shift.layer], wire)
                builder.shift(shift.source, reduce(and_, enables), len(shift.inner) + 1, net)
                continue
            value = wire(shift.source)
            value = Mux(reduce(and_, enables), value, wire(net)) if enables else value
            layers[shift.layer].d.sync += wire(net).eq(
                value if clear is None else Mux(clear, LOW, value)
            )

        m = Module()
        for layer in sorted(layers):
            m.submodules[self.instances[layer]] = layers[layer]
        for name, nets in design.ports.items():
            m.d.comb += getattr(self, name).eq(Cat(map(wire, nets)))
        return m


def _kept_modules(design: Mapped) -> list[str]:
    """Each cell's `keep_hierarchy` module, so that synthesis cannot merge levels or copies."""
    names = []
    for cell, level in zip(design.flat, levels(design.flat, design.size), strict=True):
        name = "" if design.family.style.has_primitives else f"Level{level}"
        copy = design.copies.get(max(cell.outputs))
        names.append(f"{name}Copy{copy}" if copy else name)
    return names


def wire_name(net: int) -> str:
    return f"N{net}"
