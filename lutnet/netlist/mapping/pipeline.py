"""Cuts a mapped design into stages of about equal delay, with registers between them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import pairwise

from lutnet.boolean.circuit import ONE, ZERO
from lutnet.boolean.functions import Function
from lutnet.netlist.mapping.cells import FIRST_INPUT, RESULT_VALID, Loop, Mapped, Register, Shift
from lutnet.netlist.mapping.timing import Timing
from lutnet.targets.base.cells import Adder

FLIP_FLOPS_A_LUT = 2
"""Flip-flops per LUT in a device. The core of a signal may use as many per LUT of its budget."""


def add_registers(design: Mapped, stages: int, trained: Collection[int] = ()) -> Mapped:
    """Every path from `x` to an output crosses `stages` registers, the last at the output."""
    if not stages:
        return design
    delays: dict[int, int] = {}
    copies: dict[int, list[int]] = {}
    registers: list[Register] = []

    def delayed(net: int, stage: int, layer: int) -> int:
        if net < FIRST_INPUT:
            return net
        chain = copies.setdefault(net, [net])
        wait = stage - delays.get(net, 0)
        while len(chain) <= wait:
            registers.append(Register(layer, chain[-1], design.size + len(registers)))
            chain.append(registers[-1].output)
        return chain[wait]

    cells = []
    for cell, stage in zip(design.cells, Timing(design, trained).cut(stages), strict=True):
        cells.append(cell.rewired(partial(delayed, stage=stage, layer=cell.layer)))
        delays |= dict.fromkeys(cell.outputs, stage)
    last = max((cell.layer for cell in cells), default=0)
    ports = {
        name: tuple(delayed(net, stages, last) for net in nets)
        for name, nets in design.ports.items()
        if name != RESULT_VALID
    }
    size = design.size + len(registers)
    if design.controls:
        # A reset drops the results that are on their way.
        (net,), reset = design.ports[RESULT_VALID], design.controls[1]
        for source, output in pairwise([net, *range(size, size := size + stages)]):
            cells.append(Shift(last, source, (output,), clear=reset))
        ports[RESULT_VALID] = (size - 1,)
    return replace(design, size=size, cells=cells, ports=ports, registers=registers, delays=delays)


def with_shift_luts(design: Mapped, luts: int | None) -> Mapped:
    """Turn the longest delay lines into shift-register LUTs, until the flip-flops fit.

    This applies only to the core of a signal. The limit on flip-flops follows from the budget
    `luts`, or else from the design's own LUT count.
    """
    longest = design.family.style.longest_shift
    excess = len(design.flip_flops) - FLIP_FLOPS_A_LUT * (luts or design.luts)
    if not (design.controls and longest and excess > 0):
        return design
    reads = Counter(net for cell in design.cells for net in cell.inputs)
    reads.update(register.source for register in design.registers)
    reads.update(net for nets in design.ports.values() for net in nets)
    runs: dict[int, Shift] = {}
    for cell in design.cells:
        if isinstance(cell, Shift) and cell.clear == ZERO:
            run = runs.get(cell.source) if reads[cell.source] == 1 else None
            if run and run.enable == cell.enable and len(run.inner) + 1 < longest:
                inner = run.inner + runs.pop(cell.source).outputs
                cell = cell._replace(source=run.source, inner=inner)
            runs[cell.outputs[0]] = cell
    chosen: dict[int, Shift] = {}
    for net, run in sorted(runs.items(), key=lambda item: -len(item[1].inner)):
        if excess > 0 and run.inner:
            chosen[net] = run
            excess -= len(run.inner) + 1 + FLIP_FLOPS_A_LUT * (not luts)
    gone = {net for run in chosen.values() for net in run.inner}
    cells = [chosen.get(c.outputs[0], c) for c in design.cells if c.outputs[0] not in gone]
    return replace(design, cells=cells)


def start_at_rest(design: Mapped) -> Mapped:
    """With delays, each flip-flop starts at what it would hold if `x` had always been 0.

    Then the pipeline feeds nothing else into the delays while it fills.
    """
    if not design.shifts or design.controls:
        return design
    sources: dict[int, int] = {}
    for _, source, output in design.registers:
        sources[output] = sources.get(source, source)
    ones = {ONE}

    def is_one(net: int) -> bool:
        return sources.get(net, net) in ones

    def value(function: Function) -> int:
        return function.table >> sum(is_one(n) << p for p, n in enumerate(function.inputs)) & 1

    for cell in design.cells:
        if isinstance(cell, Shift):
            word = int(is_one(cell.source))
        elif isinstance(cell, Adder):
            addends = (
                value(bit) << p for bits in (cell.left, cell.right) for p, bit in enumerate(bits)
            )
            word = is_one(cell.carry_in) + sum(addends)
        elif not isinstance(cell, Loop):
            word = sum(value(function) << place for place, function in enumerate(cell.functions))
        ones.update(net for place, net in enumerate(cell.outputs) if word >> place & 1)
    return replace(design, initial_ones={net for *_, net in design.flip_flops if is_one(net)})
