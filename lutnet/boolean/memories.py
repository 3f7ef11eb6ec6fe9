"""The evaluator's memories. Lanes that agree on an address are served together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.circuit import Memory
from lutnet.boolean.vectors import WORDS, aligned_rows, choose, load, repeat, store
from lutnet.jit import inlined, inner

_NONE, _ALL = np.uint64(0), ~np.uint64(0)
_WAITING, _SERVED = 0, 1


class Memories(NamedTuple):
    shapes: NDArray
    """For each memory: `after`, address bits, width, whether written, first pin and first cell."""
    pins: NDArray
    """The nets of each memory: read data, read address, write address, write data and enables."""
    cells: NDArray
    """A row for each bit of the memories that are written."""
    constants: NDArray
    """A byte for each bit of the others."""
    masks: NDArray


def pack_memories(memories: Sequence[Memory]) -> Memories:
    shapes, pins = [], list[int]()
    contents: list[list[NDArray]] = [[np.empty(0, np.uint8)], [np.empty(0, np.uint8)]]
    for memory in memories:
        width, written = len(memory.nets), memory.write is not None
        first = sum(map(len, contents[written]))
        shapes.append((memory.after, len(memory.address), width, written, len(pins), first))
        pins += memory.nets + memory.sources
        octets = b"".join(word.to_bytes(-(-width // 8), "little") for word in memory.initial)
        rows = np.frombuffer(octets, np.uint8).reshape(len(memory.initial), -1)
        contents[written].append(np.unpackbits(rows, 1, width, "little").ravel())
    constants, initial = map(np.concatenate, contents)
    cells = aligned_rows(len(initial))
    cells[initial != 0] = _ALL
    table = np.array(shapes, np.intp).reshape(-1, 6)
    return Memories(table, np.array(pins, np.intp), cells, constants, aligned_rows(2))


@inner
def read_memory(memories: Memories, index: int, values: NDArray) -> None:
    _, bits, width, written, pin, first = memories.shapes[index]
    _, pins, cells, constants, masks = memories
    store(masks, _WAITING, repeat(_ALL))
    while _any_waiting(masks):
        address = _next_address(pins, pin + width, bits, values, masks)
        served, cell = load(masks, _SERVED), first + address * width
        for bit in range(width):
            net = pins[pin + bit]
            word = load(cells, cell + bit) if written else repeat(_ALL * constants[cell + bit])
            store(values, net, choose(served, load(values, net), word))


@inner
def write_memory(memories: Memories, index: int, values: NDArray) -> None:
    _, bits, width, written, pin, first = memories.shapes[index]
    if not written:
        return
    pins, masks, cells = memories.pins, memories.masks, memories.cells
    data = pin + width + 2 * bits
    enables, waiting = data + width, repeat(_NONE)
    for bit in range(width):
        waiting = choose(load(values, pins[enables + bit]), waiting, repeat(_ALL))
    store(masks, _WAITING, waiting)
    while _any_waiting(masks):
        address = _next_address(pins, data - bits, bits, values, masks)
        served, cell = load(masks, _SERVED), first + address * width
        for bit in range(width):
            takes = choose(served, repeat(_NONE), load(values, pins[enables + bit]))
            new = choose(takes, load(cells, cell + bit), load(values, pins[data + bit]))
            store(cells, cell + bit, new)


@inlined
def _any_waiting(masks: NDArray) -> bool:
    waiting = _NONE
    for word in range(WORDS):
        waiting |= masks[_WAITING, word]
    return bool(waiting)


@inlined
def _next_address(pins: NDArray, first: int, bits: int, values: NDArray, masks: NDArray) -> int:
    """The address of the first waiting lane. All the lanes with that address stop waiting."""
    word = 0
    while not masks[_WAITING, word]:
        word += 1
    lane = masks[_WAITING, word] & (_NONE - masks[_WAITING, word])
    address, served = 0, load(masks, _WAITING)
    for bit in range(bits):
        net = pins[first + bit]
        if values[net, word] & lane:
            address |= 1 << bit
            served = choose(load(values, net), repeat(_NONE), served)
        else:
            served = choose(load(values, net), served, repeat(_NONE))
    store(masks, _SERVED, served)
    store(masks, _WAITING, choose(served, load(masks, _WAITING), repeat(_NONE)))
    return address
