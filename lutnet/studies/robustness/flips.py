"""Trying every way to flip a few input bits, 1,024 ways at a time."""

import time
from dataclasses import replace
from itertools import combinations
from math import comb, inf

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.circuit import Circuit
from lutnet.boolean.planes import Planes
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.vectors import LANES, WORDS

_ONES = ~np.uint64(0)
_MASK_BYTES = 1 << 26
_BATCH_BYTES = 1 << 19
_SECONDS_A_NET = 1e-8
"""The rough time that one net takes on one block of samples."""


class Flips:
    """Searches the flips of the input bits of a circuit with one input and one output port.

    The lanes hold each choice of the last one or two bits to flip, and a loop chooses the others.
    """

    def __init__(self, circuit: Circuit) -> None:
        (port,), (output,) = circuit.inputs.values(), circuit.outputs.values()
        read = {net for gate in circuit.gates for net in gate.sources}.union(output)
        self.used = np.array([place for place, net in enumerate(port) if net in read], np.intp)
        """The positions in the port that can matter."""
        inputs = {"x": tuple(port[place] for place in self.used)}
        self._simulator = Simulator(replace(circuit, inputs=inputs))
        self._nets = len(self.used) + len(circuit.gates)
        self._width = len(output)
        self._tails: dict[int, tuple[NDArray[np.intp], Planes]] = {}

    def seconds(self, count: int) -> float:
        """An estimate of the time that `search` takes to find nothing."""
        size, tail = len(self.used), self._tail(count)
        if size * size // 8 > 2 * _MASK_BYTES:
            return inf
        blocks = comb(size, count) // LANES + comb(size, count - tail)
        return min(blocks, 1 << 100) * (self._nets + 1000) * _SECONDS_A_NET

    def search(self, bits: NDArray, output: int, count: int, deadline: float) -> list[int] | None:
        """The positions of at most `count` bits whose flip changes `output`.

        Returns None if no choice of `count` bits changes it. Raises TimeoutError at the deadline.
        """
        size, tail = len(self.used), self._tail(count)
        choices, masks = self._masks(tail)
        sample = bits[self.used].astype(np.uint64)[:, None] * _ONES
        expected = (output >> np.arange(self._width) & 1).astype(np.uint64)[:, None] * _ONES
        batch = max(1, _BATCH_BYTES // masks[0].nbytes)
        for head in combinations(range(size - tail), count - tail):
            start = sample.copy()
            start[list(head)] ^= _ONES
            # The last block may hold choices that overlap `head`. They are harmless: they flip
            # fewer bits, or repeat a set that was already tried.
            blocks = -(-comb(size - 1 - max(head, default=-1), tail) // LANES)
            for first in range(0, blocks, batch):
                if time.monotonic() > deadline:
                    raise TimeoutError
                planes = masks[first : min(first + batch, blocks)] ^ start
                wrong = self._simulator.run(planes) ^ expected
                if wrong.any():
                    block, bit, word = (int(each[0]) for each in wrong.nonzero())
                    lane = (int(wrong[block, bit, word]).bit_length() - 1) * WORDS + word
                    chosen = choices[((first + block) * LANES + lane) % len(choices)]
                    return self.used[sorted(set(head) ^ set(chosen.tolist()))].tolist()
        return None

    def _tail(self, count: int) -> int:
        return 2 if count > 1 and len(self.used) ** 3 // 16 <= _MASK_BYTES else 1

    def _masks(self, tail: int) -> tuple[NDArray[np.intp], Planes]:
        """Every choice of `tail` bits, the last bits first, and their planes, in whole blocks."""
        if tail not in self._tails:
            choices = np.array(list(combinations(range(len(self.used)), tail)), np.intp)[::-1]
            blocks = -(-len(choices) // LANES)
            masks = np.zeros((blocks, len(self.used), WORDS), np.uint64)
            index = np.arange(blocks * LANES)
            lanes = np.uint64(1) << (index % LANES // WORDS).astype(np.uint64)
            for bit in choices[index % len(choices)].T:
                np.bitwise_or.at(masks, (index // LANES, bit, index % WORDS), lanes)
            self._tails[tail] = choices, masks
        return self._tails[tail]
