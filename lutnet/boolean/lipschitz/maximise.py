"""The greatest number that a circuit can put out: by enumeration, by local search and by SAT."""

import time
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import AND, OR
from lutnet.boolean.circuit import Circuit, Nets
from lutnet.boolean.lipschitz.cores import Count
from lutnet.boolean.planes import Planes
from lutnet.boolean.sat import FALSE, Solver
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.table import column, first_row
from lutnet.boolean.vectors import LANES, WORDS

_ONES = ~np.uint64(0)
_LANE_BITS = LANES.bit_length() - 1
_BLOCKS_AT_ONCE = 256
_SMALL_INPUTS, _SMALL_WORK = 24, 1 << 33
_PATIENCE, _GIVE_UP_AFTER = 24, 4


class Maximum:
    """Lower and upper bounds on the greatest unsigned value of `number`."""

    def __init__(self, circuit: Circuit, number: Nets, ceiling: int) -> None:
        read = {net for gate in circuit.gates for net in gate.sources}.union(number)
        self.free = tuple(net for nets in circuit.inputs.values() for net in nets if net in read)
        self._circuit = Circuit(circuit.size, {"free": self.free}, {"y": number}, circuit.gates)
        self.low, self.high, self.gates = 0, ceiling, len(circuit.gates)
        self._best = np.zeros(len(self.free), bool)

    @property
    def ones(self) -> set[int]:
        """The input nets that are 1 where the value is `low`, if that is above 0."""
        return {net for net, bit in zip(self.free, self._best, strict=True) if bit}

    @property
    def small(self) -> bool:
        """Whether the circuit is small enough to enumerate quickly."""
        count = len(self.free)
        return count <= _SMALL_INPUTS and self.gates << count <= _SMALL_WORK

    def enumerate(self, deadline: float) -> None:
        simulator, count = Simulator(self._circuit), len(self.free)
        blocks = 1 << max(0, count - _LANE_BITS)
        planes = np.empty((min(blocks, _BLOCKS_AT_ONCE), count, WORDS), np.uint64)
        for position in range(min(count, _LANE_BITS)):
            pattern = column(position, _LANE_BITS).to_bytes(LANES // 8, "little")
            planes[:, position] = np.frombuffer(pattern, np.uint64)
        positions = np.arange(max(0, count - _LANE_BITS), dtype=np.uint64)
        for first in range(0, blocks, len(planes)):
            if first and time.monotonic() > deadline:
                return
            numbers = np.arange(first, first + len(planes), dtype=np.uint64)
            planes[:, _LANE_BITS:] = ((numbers[:, None] >> positions & 1) * _ONES)[:, :, None]
            self._keep_best(planes, simulator.run(planes))
        self.high = self.low

    def climb(self, starts: int, deadline: float, rng: np.random.Generator) -> None:
        """Hill-climb from random inputs, taking the best mutation until that stops helping."""
        simulator, masks = Simulator(self._circuit), _mutations()
        for _ in range(starts):
            height, idle, point = -1, 0, rng.random(len(self.free)) < 0.5
            while idle < _PATIENCE:
                planes = masks[rng.integers(len(masks), size=len(self.free))]
                planes[point] ^= _ONES
                value, bits = self._keep_best(planes[None], simulator.run(planes[None]))
                idle = 0 if value > height else idle + 1
                if value >= height:  # Accept ties too, to cross plateaus.
                    height, point = value, bits
                if self.low == self.high or time.monotonic() > deadline:
                    return

    def solve(self, floor: int, seconds: float, deadline: float) -> None:
        """Bring `high` down to `low` or `floor`, with `seconds` for each question to the solver."""
        solver = Solver()
        ports = solver.copy(self._circuit)
        undecided: list[int] = []
        halve = False
        while len(undecided) < _GIVE_UP_AFTER and time.monotonic() < deadline:
            least = max(floor, self.low, *(limit + 1 for limit in undecided))
            if least >= self.high:
                return
            # The best so far is often the maximum, so try to prove that. Bisecting on every other
            # turn avoids creeping up one value at a time.
            limit = (least + self.high) // 2 if halve or undecided else least
            halve, above = not halve, FALSE
            for position, bit in enumerate(ports["y"]):
                above = solver.gate((bit, above), AND if limit >> position & 1 else OR)
            if limit >> len(ports["y"]):
                above = FALSE
            answer = solver.solve([above], min(seconds, deadline - time.monotonic()))
            if answer is None:
                undecided.append(limit)
            elif answer:
                self.low = solver.number(ports["y"])
                self._best = np.array([solver.value(bit) for bit in ports["free"]], bool)
            else:
                self.high = limit
                solver.require(-above)

    def descend(self, count: Count, floor: int, deadline: float) -> None:
        """Do what `solve` does, with the same number given as a count of nets."""
        ones = count.descend(max(floor, self.low), deadline)
        self.high = min(self.high, count.high)
        if ones is not None:
            self.low, self._best = count.high, np.array([net in ones for net in self.free], bool)

    def _keep_best(self, inputs: Planes, outputs: Planes) -> tuple[int, NDArray[np.bool_]]:
        """The greatest output, and the last of the inputs that give it."""
        leaders, value = np.full((len(outputs), WORDS), _ONES), 0
        for position in reversed(range(outputs.shape[1])):
            if (still := leaders & outputs[:, position]).any():
                leaders, value = still, value | 1 << position
        block, word = divmod(int(np.flatnonzero(leaders)[-1]), WORDS)
        lane = np.uint64(first_row(int(leaders[block, word])))
        bits = (inputs[block, :, word] >> lane & 1).astype(bool)
        if value > self.low:
            self.low, self._best = value, bits
        return value, bits


@cache
def _mutations() -> Planes:
    """Rows of random masks, whose density of ones rises from the first word to 1/2 in the last."""
    density = np.geomspace(1 / 256, 1 / 2, WORDS).repeat(64)
    bits = np.random.default_rng(0).random((2048, LANES), np.float32) < density
    return np.packbits(bits, axis=1).view(np.uint64)
