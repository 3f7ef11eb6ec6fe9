"""The stage that shares a few units among a layer's neurons."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from lutnet.hdl.stage import Loops, Stage, lookup, memory, resized, split
from lutnet.netlist.folding import Plan
from lutnet.netlist.hex_bits import to_hex
from lutnet.netlist.streams.folded import Folded
from lutnet.netlist.streams.memories import in_blocks

_TILE = ("tap_row", "tap_column", "slice")
_POOL = ("pool_row", "pool_column")


class FoldedStage(Stage):
    """Pixels go into a circular buffer, and a row of results starts once its rows are all there.

    A tile then takes one clock for each step: it is read, counted, added to the totals and, if it
    was the last, shifted into the result. The whole pipeline stalls while a result waits. The input
    is ready, on the last slice of a pixel, whenever the buffer has room.
    """

    def __init__(self, plan: Folded, gives: Sequence[int], registers: int, whole: Plan) -> None:
        self.plan = plan
        super().__init__(plan.link, gives, registers, whole)

    def elaborate(self, platform: Any) -> Module:
        m, plan, sweep = Module(), self.plan, self.plan.sweep
        rows, columns = sweep.axes
        buffer = memory(m, "Buffer", plan.buffer, sweep.lanes * plan.word_bits, plan.depth)
        held = Signal(range(plan.capacity + 1))
        row_written = self._write(m, buffer.write_port(), held != plan.capacity)

        runs, reads = self.runs, Signal()
        loops = Loops(
            m,
            reads,
            row=rows.positions,
            column=columns.positions,
            group=plan.groups,
            pool_row=rows.pool,
            pool_column=columns.pool,
            tap_row=rows.kernel,
            tap_column=columns.kernel,
            slice=sweep.slices,
        )
        needs, frees = (lookup(loops.index["row"], table.tolist()) for table in sweep.rows)
        m.d.comb += [runs.eq(~self.o.valid | self.o.ready), reads.eq(runs & (held >= needs))]
        m.d.sync += held.eq(held + row_written - Mux(reads & loops.ends("column"), frees, 0))

        later, clocks = partial(self.later, m), self.registers + 1
        tile, outside = self._read(m, buffer.read_port(), loops)
        weights = self._weights(m, loops)
        counts = self.compute(m, "Counter", plan.counter, clocks - 1, tile, weights, outside)
        totals = Signal(plan.units * plan.starts[0], reset_less=True)
        group = later("group", loops.index["group"], clocks)
        first = later("first", loops.at_start(*_TILE), clocks)
        results = self.compute(m, "Accumulator", plan.accumulator, 0, *counts, totals, group, first)
        busy = later("busy", reads, clocks, reset=True)
        with m.If(runs & busy):
            m.d.sync += totals.eq(Cat(results[: len(totals)]))
        summed = later("summed", busy & later("last", loops.at_end(*_TILE), clocks), 1, reset=True)
        closes = later("closes", loops.ends("group"), clocks + 1)
        m.d.comb += self.o.valid.eq(later("full", summed & closes, 1, reset=True))
        self._collect(
            m,
            runs & summed,
            split(totals, [plan.starts[0]] * plan.units),
            later("extras", Cat(results[len(totals) :]), 1),
            later("opens", loops.at_start(*_POOL), clocks + 1) if plan.pool else Const(1),
        )
        return m

    def _write(self, m: Module, port: Any, room: Value) -> Value:
        """Write pixels to the buffer. Returns a strobe for the write that completes a row."""
        sweep, bits = self.plan.sweep, self.plan.word_bits
        takes = self.i.valid & room
        loops = Loops(m, takes, word=sweep.axes[1].size, joined=sweep.joined, part=sweep.slices)
        pixel = Cat(resized(word, bits) for word in split(self.i.payload, self.reads))
        if sweep.joined > 1:
            earlier = Signal((sweep.joined - 1) * len(pixel), reset_less=True)
            with m.If(takes):
                m.d.sync += earlier.eq(port.data[len(pixel) :])
            m.d.comb += port.data.eq(Cat(earlier, pixel))
        else:
            parts = split(
                resized(pixel, sweep.slices * len(port.data)), [len(port.data)] * sweep.slices
            )
            m.d.comb += port.data.eq(_choose(loops.index["part"], parts))
        m.d.comb += port.en.eq(takes & loops.at_end("joined"))
        m.d.comb += self.i.ready.eq(room & loops.at_end("part"))
        with m.If(port.en):
            m.d.sync += port.addr.eq(port.addr + 1)
        return takes & loops.ends("word")

    def _read(self, m: Module, port: Any, loops: Loops) -> tuple[Value, Value]:
        """A clock later: the tile, and whether it is in the padding."""
        plan, sweep = self.plan, self.plan.sweep
        strides, start, flags = {"slice": 1}, 0, []
        for name, axis, words in zip(
            ("row", "column"), sweep.axes, (sweep.row_words, sweep.slices), strict=True
        ):
            steps = {name: axis.step, f"pool_{name}": axis.stride, f"tap_{name}": 1}
            strides |= {loop: step * words for loop, step in steps.items()}
            start -= axis.padding * words
            if axis.padding:
                # A negative position wraps round to a large one, so one comparison finds the
                # padding on both sides.
                width = (axis.size + axis.padding - 1).bit_length()
                flags.append(loops.linear(f"at_{name}", width, -axis.padding, **steps) >= axis.size)
        lap = sweep.axes[0].size * sweep.row_words
        address = loops.linear("address", len(port.addr), start, lap, **strides)
        m.d.comb += [port.addr.eq(address), port.en.eq(self.runs)]
        if not flags:
            return port.data, Const(0, 1)
        outside = self.later(m, "outside", Cat(flags).any(), 1)
        if plan.fill is None:
            return port.data, outside
        filled = Const(plan.fill, plan.word_bits).replicate(sweep.lanes)
        return Mux(outside, filled, port.data), outside

    def _weights(self, m: Module, loops: Loops) -> Value:
        """A clock later: the word of weights, or its address if the counter holds them."""
        sweep, (words, _) = self.plan.sweep, self.plan.contents
        address = loops.linear(
            "weight",
            (len(words) - 1).bit_length(),
            group=sweep.tiles,
            tap_row=sweep.axes[1].kernel * sweep.slices,
            tap_column=sweep.slices,
            slice=1,
        )
        if self.plan.weights != "block":
            return self.later(m, "weight", address, 1)
        if not words.size:
            return Const(0, 0)
        # Fill the blocks completely by repeating the data. Yosys 0.71 lets the undefined bits of a
        # part-filled iCE40 block corrupt their neighbours, and it would drop a column of zeros.
        *_, depth, width = in_blocks(self.family, *words.shape)
        filled = np.pad(words, ((0, depth - len(words)), (0, width - words.shape[1])), "wrap")
        init = [int(to_hex(word), 16) for word in filled]
        port = memory(m, "Weights", "block", width, depth, init).read_port()
        m.d.comb += [port.addr.eq(address), port.en.eq(self.runs)]
        return port.data[: words.shape[1]]

    def _collect(
        self, m: Module, summed: Value, totals: Sequence[Value], extras: Value, opens: Value
    ) -> None:
        """Shift in a group's results if a pool window `opens`, or else pool them with the last."""
        plan = self.plan
        if plan.layer.sign:
            words = [total[-1] for total in totals]
        else:
            low = plan.arithmetic.gain - 1
            words = [Cat(e[:low], total) for e, total in zip(extras, totals, strict=True)]
        fresh = Cat(words)
        result = Signal(plan.groups * len(fresh), reset_less=True)
        top = result[-len(fresh) :]
        with m.If(summed & opens):
            m.d.sync += result.eq(Cat(result[len(fresh) :], fresh))
        if plan.pool:
            with m.If(summed & ~opens):
                m.d.sync += top.eq(top & fresh | (top | fresh) & ~extras)
        channels = split(result, [len(words[0])] * plan.layer.channels)
        m.d.comb += self.o.payload.eq(self.pixel(channels))


def _choose(index: Value, choices: Sequence[Value]) -> Value:
    if len(choices) == 1:
        return choices[0]
    half = 1 << (len(choices) - 1).bit_length() - 1
    high, low = _choose(index, choices[half:]), _choose(index, choices[:half])
    return Mux(index[half.bit_length() - 1], high, low)
