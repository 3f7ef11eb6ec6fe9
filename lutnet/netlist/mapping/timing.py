"""Which pipeline stage each cell belongs to, from the delays that it is likely to have."""

from bisect import bisect_left
from collections.abc import Collection

from lutnet.netlist.mapping.cells import Cell, Loop, Mapped, Shift, flattened
from lutnet.targets.base.cells import Adder


class Timing:
    """The timing of a design without registers. `trained` are the layers with trained tables."""

    def __init__(self, design: Mapped, trained: Collection[int] = ()) -> None:
        delays = design.family.delays
        node = delays.node_among(len(design.cells))

        def delay(cell: Cell) -> int:
            if isinstance(cell, Shift):
                return 0
            if isinstance(cell, Loop):
                times: dict[int, int] = {}
                for each in cell.logic:
                    time = delay(each) + max((times.get(net, 0) for net in each.inputs), default=0)
                    times |= dict.fromkeys(each.outputs, time)
                return max(times.values(), default=0)
            if isinstance(cell, Adder):
                return delays.chain + delays.position * len(cell.left)
            return node if cell.layer in trained else delays.table

        self._register = delays.register
        self._size = design.size
        self._cells = [(cell.inputs, cell.outputs, delay(cell)) for cell in design.cells]
        self._state = {c.outputs[0] for c in flattened(design.cells) if isinstance(c, Shift)}
        self.shortest = self._register + max((cell[2] for cell in self._cells), default=0)
        """The period of the slowest cell alone."""

    def stages(self, period: float) -> int:
        """The fewest stages of at most `period` picoseconds, or `shortest` if that is more."""
        return 1 + max(self._earliest(max(period, self.shortest))[0], default=0)

    def period(self, stages: int) -> int:
        """The shortest period that is possible with `stages` stages."""
        periods = range(self.shortest, self.shortest + self._earliest(float("inf"))[1] + 10, 10)
        return periods[bisect_left(periods, True, key=lambda each: self.stages(each) <= stages)]

    def cut(self, stages: int) -> list[int]:
        """The stage of each cell, from 0."""
        return self._earliest(self.period(stages))[0]

    def _earliest(self, period: float) -> tuple[list[int], int]:
        """The earliest stage that each cell fits in, and the delay of the longest stage."""
        start = (0, self._register)
        ready = [start] * (self._size + 1)  # The spare entry is for UNUSED.
        of_cell, longest = [], 0
        for inputs, outputs, delay in self._cells:
            stage, time = max([ready[net] for net in inputs], default=start)
            if time + delay > period:
                stage, time = stage + 1, self._register
            of_cell.append(stage)
            longest = max(longest, time + delay)
            for net in outputs:
                # A flip-flop that keeps state starts a new path, in the stage of its source.
                ready[net] = stage, self._register if net in self._state else time + delay
        return of_cell, longest
