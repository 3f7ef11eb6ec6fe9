"""The stage that takes a pixel a clock."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from lutnet.hdl.stage import Loops, Stage, lookup, memory, register, split
from lutnet.netlist.folding import Plan
from lutnet.netlist.streams.parallel import Parallel


class ParallelStage(Stage):
    """A pixel that completes a window passes through the window's registers and then the logic.

    The stage is ready whenever its last result has been or is being taken, except while it shifts
    in the padding below a frame.
    """

    def __init__(self, plan: Parallel, gives: Sequence[int], registers: int, whole: Plan) -> None:
        self.plan = plan
        super().__init__(plan.link, gives, registers, whole)

    def elaborate(self, platform: Any) -> Module:
        m, plan, runs, clocks = Module(), self.plan, self.runs, self.registers
        m.d.comb += runs.eq(~self.o.valid | self.o.ready)
        if plan.pointwise:
            pixel = self.pixel(self.compute(m, "Logic", plan.logic, clocks, self.i.payload))
            m.d.comb += self.i.ready.eq(runs)
            m.d.comb += self.o.payload.eq(pixel)
            m.d.comb += self.o.valid.eq(self.later(m, "full", self.i.valid, clocks, reset=True))
            return m

        shifts = Signal()
        flushes = Signal()
        m.d.comb += shifts.eq(runs & (self.i.valid | flushes))
        m.d.comb += self.i.ready.eq(runs & ~flushes)
        if plan.cycles > plan.pixels:
            frame = Loops(m, shifts, shift=plan.cycles)
            with m.If(shifts & (frame.ends("shift") | (frame.index["shift"] == plan.pixels - 1))):
                m.d.sync += flushes.eq(~flushes)
        complete, positions = self._count(m, shifts)
        m.d.comb += self.o.valid.eq(
            self.later(m, "full", shifts & complete, clocks + 1, reset=True)
        )

        window, kernel = plan.link.window, plan.link.layer.kernel
        rows, columns = (self._outside(m, positions, axis, shifts) for axis in (0, 1))
        outside = [row | column for row, column in product(rows, columns)]
        taps = [split(tap, self.reads) for tap in self._taps(m, shifts)]
        words = []
        for channel, width in enumerate(self.reads):
            fill = Const(kernel.fills[channel] - plan.link.offsets[channel], width)
            for tap, masked in zip(taps, outside, strict=True):
                words.append(Mux(masked, fill, tap[channel]) if window.padded else tap[channel])
        results = self.compute(m, "Logic", plan.logic, clocks, *words, *outside * kernel.flagged)
        m.d.comb += self.o.payload.eq(self.pixel(results))
        return m

    def _count(self, m: Module, shifts: Value) -> tuple[Value, Loops]:
        """Whether the next shift completes a window, and where that window stands."""
        positions = self.plan.positions
        (rows, columns), first = positions.shape, int(positions[0, 0])
        along = int(positions[0, min(1, columns - 1)]) - first
        down = int(positions[1, 0] - positions[0, -1]) if rows > 1 else 0
        around = self.plan.cycles - int(positions[-1, -1]) + first
        wait = Signal(range(max(along, down, around)), init=first)
        complete = wait == 0
        loops = Loops(m, shifts & complete, row=rows, column=columns)
        gap = Mux(loops.ends("column"), Mux(loops.ends("row"), around - 1, down - 1), along - 1)
        with m.If(shifts):
            m.d.sync += wait.eq(Mux(complete, gap, wait - 1))
        return complete, loops

    def _outside(self, m: Module, positions: Loops, axis: int, shifts: Value) -> list[Value]:
        """Whether each row, or each column, of the window is in the padding."""
        window, name = self.plan.link.window, ("row", "column")[axis]
        places = range(0, window.grid[axis] * window.stride[axis], window.stride[axis])
        flags: list[Value] = []
        for tap in range(-window.padding[axis], window.kernel[axis] - window.padding[axis]):
            table = [int(not 0 <= place + tap < window.shape[axis + 1]) for place in places]
            flag = lookup(positions.index[name], table)
            varies = len(set(table)) > 1
            flags.append(register(m, f"{name}_out{len(flags)}", flag, shifts) if varies else flag)
        return flags

    def _taps(self, m: Module, shifts: Value) -> list[Value]:
        """The window's pixels, by row and then by column."""
        window, bits = self.plan.link.window, len(self.i.payload)
        (rows, columns), width = window.kernel, window.shape[2]

        def delayed(name: str, first: Value, length: int) -> list[Value]:
            line = Signal(length * bits, name=name, reset_less=True)
            with m.If(shifts):
                m.d.sync += line.eq(Cat(first, line))
            return split(line, [bits] * length)

        if self.plan.lines == "logic":
            line = delayed("line", self.i.payload, (rows - 1) * width + columns)
            taps = [line[row * width + column] for row in range(rows) for column in range(columns)]
            return taps[::-1]

        # The memory's own output register is the first tap of each row but the newest.
        length = self.plan.line_length
        lines = memory(m, "Lines", self.plan.lines, (rows - 1) * bits, length)
        write, read = lines.write_port(), lines.read_port()
        ahead = Loops(m, shifts, ahead=length).index["ahead"]
        behind = Signal(range(length), init=length - 1)
        with m.If(shifts):
            m.d.sync += behind.eq(ahead)
        held = [delayed("row0", self.i.payload, columns)]
        for first in split(read.data, [bits] * (rows - 1)):
            held.append([first, *delayed(f"row{len(held)}", first, columns - 1)])
        m.d.comb += [write.en.eq(shifts), write.addr.eq(behind), read.en.eq(shifts)]
        m.d.comb += [read.addr.eq(ahead), write.data.eq(Cat(row[-1] for row in held[:-1]))]
        return [tap for row in held for tap in row][::-1]
