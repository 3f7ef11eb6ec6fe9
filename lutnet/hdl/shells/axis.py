# amaranth: UnusedElaboratable=no
"""A core between two AXI4-Stream interfaces."""

from itertools import groupby
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import Component, In, Out

from lutnet.errors import LutnetError
from lutnet.hdl.shells.socket import Socket

BUS_WIDTH, MAX_BUS_WIDTH = 32, 8192
_ROUND_TRIP = 5
"""The clocks that the shell adds between taking a word and freeing its result's FIFO entry."""


def check_bus_width(width: int) -> None:
    if width % 8 or not 8 <= width <= MAX_BUS_WIDTH:
        raise LutnetError(
            f"An AXI4-Stream bus is whole bytes, from 8 to {MAX_BUS_WIDTH} bits, not {width}."
        )


class AxiStream(Component):
    """Takes samples on `s_axis`, and gives one result for each, in order, on `m_axis`.

    A sample is `sample_words` words of `width` bits: a parallel core's `x`, lowest bits first. For
    a streaming core, a word holds as many whole beats as fit, or a beat takes whole words. A result
    is `result_words` words: `y` and any further outputs, each in whole bytes, and then in the same
    way the ports of the scores, if the core has them.

    A result has TLAST if its sample had, so a packet may be one sample or a batch. TLAST within a
    sample ends it: the missing words count as 0, and its result has TUSER high.

    AMBA ties an absent TLAST high, so TLAST only ends a sample once it has been low for some word
    since reset. If the very first word has it, the next word decides whether it was meant.

    For the core of a signal, a sample is a word of each channel, and there is a result for each
    hop. The signal goes on from packet to packet, and only a reset starts it afresh. A result has
    TLAST or TUSER high if any sample since the previous result would have set it. Each word of a
    result after its first costs a clock.

    A sample only starts when there is room for its result, so the core never has to stall. Without
    back-pressure, a parallel core's shell takes a word every clock, if results are no longer than
    samples. Nothing is taken or offered during reset, which drops the samples on their way.
    """

    s_axis_tdata: Signal
    s_axis_tvalid: Signal
    s_axis_tready: Signal
    s_axis_tlast: Signal
    m_axis_tdata: Signal
    m_axis_tvalid: Signal
    m_axis_tready: Signal
    m_axis_tlast: Signal
    m_axis_tuser: Signal

    def __init__(self, core: Component, *, width: int = BUS_WIDTH) -> None:
        check_bus_width(width)
        self._socket = socket = Socket(core)
        *ports, last = socket.outputs + socket.scores
        self._result = Cat(*(Cat(port, Const(0, -len(port) % 8)) for port in ports), last)
        # A group is `_parts` words, and holds `_lanes` beats. One of the two numbers is 1.
        self._parts = -(-len(socket.data) // width)
        self._lanes = min(socket.beats, max(1, width // len(socket.data)))
        self.sample_words = self._parts * -(-socket.beats // self._lanes)
        self.result_words = -(-len(self._result) // width)
        inward = {"tdata": In(width), "tvalid": In(1), "tready": Out(1), "tlast": In(1)}
        super().__init__(
            {f"s_axis_{name}": member for name, member in inward.items()}
            | {f"m_axis_{name}": member.flip() for name, member in inward.items()}
            | {"m_axis_tuser": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.socket = socket = self._socket
        depth = (socket.latency + _ROUND_TRIP) // max(self.sample_words, socket.beats) + 2
        # Each sample of a signal takes a FIFO entry, with a bit that says whether it has a result.
        entry = Cat(self._result, socket.done) if socket.framing else self._result
        m.submodules.results = results = SyncFIFOBuffered(width=len(entry), depth=depth)
        m.submodules.endings = endings = SyncFIFOBuffered(width=2, depth=depth)
        m.d.comb += [results.w_data.eq(entry), results.w_en.eq(socket.passed)]

        running = ~ResetSignal(allow_reset_less=True)
        credits = Signal(range(depth + 1), init=depth)
        started = self._take_samples(m, endings, credits.any(), running)

        word = _index(self.result_words, "result_word")
        is_final = word == self.result_words - 1
        given = self.m_axis_tvalid & self.m_axis_tready
        offered, leaves, ending = results.r_rdy & endings.r_rdy, given & is_final, endings.r_data
        if socket.framing:
            is_due, earlier = results.r_data[-1], Signal(2)
            offered, leaves, ending = offered & is_due, leaves | offered & ~is_due, ending | earlier
            with m.If(leaves):
                m.d.sync += earlier.eq(Mux(is_due, 0, ending))
        result = results.r_data[: len(self._result)]
        m.d.comb += [
            self.m_axis_tvalid.eq(offered & running),
            self.m_axis_tdata.eq(result.word_select(word, len(self.m_axis_tdata))),
            self.m_axis_tlast.eq(ending[0] & is_final),
            self.m_axis_tuser.eq(ending[1]),
            results.r_en.eq(leaves),
            endings.r_en.eq(leaves),
        ]
        with m.If(given):
            m.d.sync += word.eq(Mux(is_final, 0, word + 1))
        m.d.sync += credits.eq(credits + results.r_en - started)
        return m

    def _take_samples(
        self, m: Module, endings: SyncFIFOBuffered, has_credit: Value, running: Value
    ) -> Value:
        """Turn words into beats. Returns whether a sample starts in this clock."""
        socket, width = self._socket, len(self.s_axis_tdata)
        # Words go into a shift register. If some bits are unread, only the others are stored, each
        # straight into its place.
        is_sparse = len(socket.read) < len(socket.data)
        group = Signal(len(socket.read) if is_sparse else self._parts * width, reset_less=True)
        word, part = _index(self.sample_words, "word"), _index(self._parts, "part")
        more = _index(self._lanes, "more")
        within, cut = Signal(), Signal()
        has_tlast, in_doubt, has_looked = Signal(), Signal(), Signal()

        m.d.comb += socket.data.eq(socket.spread(group) if is_sparse else group)
        with m.If(socket.valid & socket.ready):
            m.d.sync += socket.valid.eq(more.any())
            if self._lanes > 1:
                m.d.sync += [more.eq(more - more.any()), group.eq(group >> len(socket.data))]

        has_room = (~socket.valid | socket.ready & ~more.any()) & (within | has_credit)
        taken = has_room & (cut | self.s_axis_tvalid & ~in_doubt)
        is_final, ends_group = word == self.sample_words - 1, part == self._parts - 1
        m.d.comb += [
            self.s_axis_tready.eq(has_room & ~cut & ~in_doubt & running),
            endings.w_data.eq(Cat(self.s_axis_tlast | cut, cut)),
            endings.w_en.eq(taken & is_final),
        ]
        data = Mux(cut, 0, self.s_axis_tdata)
        with m.If(taken):
            if is_sparse:
                for number, bits in groupby(enumerate(socket.read), lambda bit: bit[1] // width):
                    kept, places = zip(*bits, strict=True)
                    with m.If(part == number):
                        m.d.sync += group[kept[0] : kept[-1] + 1].eq(
                            Cat(data[at % width] for at in places)
                        )
            else:
                m.d.sync += group.eq(Cat(group[width:], data))
            m.d.sync += [
                socket.valid.eq(ends_group),
                more.eq(Mux(is_final, (socket.beats - 1) % self._lanes, self._lanes - 1)),
                part.eq(Mux(ends_group, 0, part + 1)),
                word.eq(Mux(is_final, 0, word + 1)),
                within.eq(~is_final),
                cut.eq(~is_final & (cut | self.s_axis_tlast & has_tlast)),
                in_doubt.eq(~is_final & self.s_axis_tlast & ~has_tlast & ~has_looked),
            ]
        with m.If(self.s_axis_tvalid & ~self.s_axis_tlast):
            m.d.sync += has_tlast.eq(1)
        with m.If(self.s_axis_tvalid & in_doubt):
            m.d.sync += [in_doubt.eq(0), has_looked.eq(1), cut.eq(~self.s_axis_tlast)]
        return taken & ~within


def _index(count: int, name: str) -> Signal:
    """A counter from 0 to `count - 1`. It has at least one bit, since Verilog needs that."""
    return Signal(range(max(2, count)), name=name)
