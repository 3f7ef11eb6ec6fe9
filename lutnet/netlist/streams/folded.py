"""A stage that shares a few units among a layer's neurons, with the weights in a memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import CHOOSE
from lutnet.boolean.table import TruthTable
from lutnet.netlist.hex_bits import to_hex
from lutnet.netlist.layers import Convolution, LayerBuilder, Pool, Tiled
from lutnet.netlist.network import Block
from lutnet.netlist.nodes import BIT, Bit, Lut, Sum, ValueRange
from lutnet.netlist.stages import Link, offset_of, widths_of
from lutnet.netlist.streams.memories import (
    Size,
    Style,
    ceil_div,
    in_blocks,
    memory,
    multiplexer,
    total,
)
from lutnet.netlist.streams.sweep import TileOrder
from lutnet.targets.families import FAMILIES, FamilyName

_AGREES = TruthTable.of(3, lambda x, sign, kept: kept and x == sign).bits
_CHOOSE_OF_FOUR = TruthTable.of(6, lambda *pins: pins[pins[4] + 2 * pins[5]]).bits


class TileArithmetic(NamedTuple):
    """A neuron's sum is `constants + gain * total`, where the total adds a count for each tile."""

    stored: NDArray[np.uint8]
    """The stored bits as [neuron, tile, bit]."""
    constants: NDArray[np.int64]
    gain: int
    most: int
    """The greatest count that one tile can give."""
    padding: NDArray[np.int64] | None = None
    """The count of a tile in the padding, as [neuron, tile], if no lane value can produce it."""


@dataclass(frozen=True, eq=False)
class Folded:
    """Takes one clock for each window position, each group of `units` neurons and each tile.

    A following pool is merged in: its positions are visited in turn, so it needs no buffer.
    """

    link: Link
    pool: Link | None
    sweep: TileOrder
    word_bits: int
    """The width of each lane's word."""
    units: int
    family: FamilyName
    buffer: Style
    depth: int
    """The buffer's words, a power of two."""
    weights: Style

    @property
    def layer(self) -> Convolution | Tiled:
        assert isinstance(self.link.layer, Convolution | Tiled)
        return self.link.layer

    @property
    def last(self) -> Link:
        """The link that produces this stage's output."""
        return self.pool or self.link

    @property
    def groups(self) -> int:
        return ceil_div(self.layer.channels, self.units)

    @property
    def capacity(self) -> int:
        """The buffer's rows."""
        return self.depth // self.sweep.row_words

    @property
    def pixel_cycles(self) -> int:
        return self.groups * prod(self.sweep.pool) * self.sweep.tiles

    @property
    def cycles(self) -> int:
        """The clocks to read or to write a frame, whichever takes longer."""
        writes = prod(self.sweep.window.shape[1:]) * self.sweep.slices
        return max(writes, prod(axis.positions for axis in self.sweep.axes) * self.pixel_cycles)

    @cached_property
    def arithmetic(self) -> TileArithmetic:
        layer, sweep = self.layer, self.sweep
        if isinstance(layer, Tiled):
            ranges = [unit.value_range for unit in layer.units]
            lows = np.resize([value_range.low for value_range in ranges], layer.channels)
            most = max(high - low for low, high in ranges)
            return TileArithmetic(layer.bits, layer.biases + lows * sweep.tiles, 1, most)
        # A lane counts its word for a weight of +1, and the word's complement for -1.
        weights, top = sweep.tiled(layer.weights, 1), (1 << self.word_bits) - 1
        # An unused lane holds 0 and adds nothing, unless the padding value is written to it.
        counts = sweep.tiled(layer.weights != 0, not (sweep.window.padded and self.fill_word))
        stored = np.concatenate([weights >= 0, counts], axis=2).astype(np.uint8)
        if not layer.bipolar:
            constants = layer.biases - top * (layer.weights < 0).sum(axis=1)
            constants += self.link.offsets[0] * layer.weights.sum(axis=1)
            return TileArithmetic(stored, constants, 1, top * sweep.lanes)
        kept = sweep.tiled(layer.weights != 0, 0).sum(axis=2)
        constants = layer.biases - kept.sum(axis=1)
        if layer.fill or not sweep.window.padded:
            return TileArithmetic(stored, constants, 2, sweep.lanes)
        # In the XNOR count, zero padding is the same as matching half of the weights.
        gain = 1 if (kept % 2).any() else 2
        return TileArithmetic(stored, constants, gain, 2 * sweep.lanes // gain, kept // gain)

    @property
    def fill(self) -> int | None:
        """The word that lanes take in the padding. None if they need not take any."""
        if not self.sweep.window.padded or self.arithmetic.padding is not None:
            return None
        return self.fill_word

    @property
    def fill_word(self) -> int:
        """The padding as a lane holds it."""
        return max(0, self.layer.fill - self.link.offsets[0])

    @property
    def count_bits(self) -> int:
        return ValueRange(0, self.arithmetic.most).width

    @cached_property
    def contents(self) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
        """The weight memory as [address, bit], and the position of each unit's bits in a word.

        Constant bits are not stored. Their positions point to a 0 and a 1 appended to the word.
        """
        stored, padding = self.arithmetic.stored, self.arithmetic.padding
        if padding is not None:
            stored = np.concatenate([stored, _binary(padding, self.count_bits)], axis=2)
        words = self._grouped(stored).swapaxes(1, 2).reshape(self.groups * self.sweep.tiles, -1)
        varies = (words != words[0]).any(axis=0)
        places = np.where(varies, np.cumsum(varies) - 1, varies.sum() + words[0].astype(np.intp))
        return words[:, varies], places.reshape(self.units, -1)

    @cached_property
    def counter(self) -> Block:
        """Gives each unit's count, bit by bit.

        It takes the bits of a tile, then a word of the weight memory (or its address, where the
        weights are logic), and then whether the tile is in the padding.
        """
        layer, lanes, bits = self.layer, self.sweep.lanes, self.word_bits
        words, places = self.contents
        given = words.shape[1] if self.weights == "block" else (len(words) - 1).bit_length()
        builder = LayerBuilder(inputs := lanes * bits + given + 1)
        columns: Sequence[int] = range(lanes * bits, inputs - 1)
        if self.weights != "block":
            columns = _table(builder, "weights", words, columns, self.family)
        constants = builder.add_nodes("constants", [Lut(sources=(), table=bit) for bit in (0, 1)])
        stored = np.array([*columns, *constants])[places].tolist()

        tables: list[Lut] = []
        sums = []
        for unit, own in enumerate(stored):
            first = builder.size + len(tables)
            if isinstance(layer, Tiled):
                pins, weights = [*range(lanes), *own], layer.units[unit].weights
                for node in layer.units[unit].nodes:
                    read = tuple(pins[source] for source in node.sources)
                    tables.append(Lut(sources=read, table=node.table))
            else:
                scale = (1 + layer.bipolar) // self.arithmetic.gain
                weights = tuple(scale << place for place in range(bits)) * lanes
                for pin in range(lanes * bits):
                    read = pin, own[pin // bits], own[lanes + pin // bits]
                    tables.append(Lut(sources=read, table=_AGREES))
            sources, bias = range(first, first + len(weights)), -sum(w for w in weights if w < 0)
            sums.append(Sum(sources=tuple(sources), weights=weights, bias=bias))
        builder.add_nodes("lanes", tables)
        counts = builder.add_nodes("counts", sums)
        outputs = _bits_of(builder, counts, self.count_bits)
        if self.arithmetic.padding is not None:
            instead = [bit for own in stored for bit in own[-self.count_bits :]]
            pairs = zip(outputs, instead, strict=True)
            choices = [Lut(sources=(*pair, inputs - 1), table=CHOOSE) for pair in pairs]
            outputs = builder.add_nodes("padding", choices)
        return Block(inputs=(BIT,) * inputs, layers=tuple(builder.layers), outputs=tuple(outputs))

    @cached_property
    def starts(self) -> tuple[int, NDArray[np.int64], NDArray[np.int64]]:
        """The accumulator's width, and each neuron's initial value and extra bit.

        If the layer gives signs, the sign is the accumulator's top bit, and the extra bit says that
        the pool takes the minimum. If it gives sums, the sum is the accumulator, with the extra bit
        appended as the lowest bit if the gain is 2.
        """
        constants, gain = self.arithmetic.constants, self.arithmetic.gain
        if not self.layer.sign:
            width = max(widths_of(self.link.gives)) - (gain - 1)
            return max(1, width), *np.divmod(constants - offset_of(self.link.gives), gain)
        most = self.arithmetic.most * self.sweep.tiles
        needed = np.clip(-(constants // gain), 0, most + 1)
        width = int(max(needed.max() - 1, most - needed.min())).bit_length() + 1
        least = self.pool.layer.least if self.pool and isinstance(self.pool.layer, Pool) else ()
        return width, (1 << width - 1) - needed, np.isin(range(len(needed)), least).astype(np.int64)

    @cached_property
    def accumulator(self) -> Block:
        """Gives each unit's next total, and then each one's extra bit.

        It takes the bits of the counts, of the totals and of the group's number, and then whether
        this is the first tile.
        """
        (width, starts, extras), units = self.starts, self.units
        counts = np.arange(units * self.count_bits).reshape(units, -1).tolist()
        totals = range(units * self.count_bits, units * (self.count_bits + width))
        first = totals.stop + (self.groups - 1).bit_length()
        builder = LayerBuilder(first + 1)
        words = [self._grouped(_binary(starts, width)), self._grouped(extras)]
        table = np.hstack([word.reshape(self.groups, -1) for word in words])
        columns = _table(builder, "starts", table, range(totals.stop, first), self.family)
        bases = columns[: len(totals)]
        if self.sweep.tiles > 1:
            pairs = zip(totals, bases, strict=True)
            bases = builder.add_nodes(
                "bases", [Lut(sources=(*p, first), table=CHOOSE) for p in pairs]
            )
        places = tuple(1 << place for bits in (self.count_bits, width) for place in range(bits))
        sums = [
            Sum(sources=(*count, *bases[unit * width : (unit + 1) * width]), weights=places)
            for unit, count in enumerate(counts)
        ]
        bits = _bits_of(builder, builder.add_nodes("totals", sums), width)
        outputs = (*bits, *columns[len(totals) :])
        return Block(inputs=(BIT,) * (first + 1), layers=tuple(builder.layers), outputs=outputs)

    def surroundings(self, stored_bits: int, result_bits: int) -> Size:
        """The size without `counter` and `accumulator`, given the weight and result widths."""
        sweep, word = self.sweep, self.sweep.lanes * self.word_bits
        rows, columns = sweep.axes
        extents = [
            rows.positions,
            columns.positions,
            self.groups,
            *sweep.pool,
            rows.kernel,
            columns.kernel,
        ]
        extents += sweep.slices, sweep.slices, sweep.joined, sweep.row_words, 2 * self.capacity
        counters = sum((extent - 1).bit_length() + (extent > 2) for extent in extents)
        addresses = self.groups * sweep.tiles
        pointers = 4 * self.depth.bit_length() + 2 * addresses.bit_length()
        pointers += sum(3 * axis.size.bit_length() + 4 for axis in sweep.axes if axis.padding)
        luts = 20 + 1.5 * counters + pointers + word * multiplexer(self.family, sweep.slices)
        luts += word * sweep.window.padded + self.units * (self.pool is not None)
        loose = 16 + self.groups * self.units * result_bits + word * (sweep.joined > 1)
        weights = Size()
        if self.weights == "block" and stored_bits:
            _, _, depth, _ = in_blocks(self.family, addresses, stored_bits)
            weights = memory(self.family, "block", depth, stored_bits)
        return total(
            Size(luts, loose + 2 * self.groups.bit_length() + addresses.bit_length()),
            memory(self.family, self.buffer, self.depth, word),
            weights,
        )

    def _grouped(self, values: NDArray) -> NDArray:
        """[neuron, ...] as [group, unit, ...]. Spare units repeat their work on the first group."""
        neurons = np.arange(self.groups * self.units).reshape(self.groups, -1)
        return values[np.where(neurons < len(values), neurons, neurons % self.units)]


def _bits_of(builder: LayerBuilder, values: Sequence[int], width: int) -> range:
    bits = (Bit(sources=(value,), position=place) for value in values for place in range(width))
    return builder.add_nodes("bits", bits)


def _binary(numbers: NDArray[np.int64], width: int) -> NDArray[np.uint8]:
    return (numbers[..., None] >> np.arange(width) & 1).astype(np.uint8)


def _table(
    builder: LayerBuilder, name: str, words: NDArray, address: Sequence[int], family: FamilyName
) -> Sequence[int]:
    """Add a read-only memory of [address, bit] as LUTs, and give the number of each bit."""
    pins = min(len(address), FAMILIES[family].widest_table)
    # Entries past the end are never read, so they may repeat others.
    banks = [np.resize(bank, (1 << pins, words.shape[1])) for bank in _runs(words, 1 << pins)]
    leaves = [
        Lut(sources=tuple(address[:pins]), table=int(to_hex(column), 16))
        for bank in banks
        for column in bank.T
    ]
    level = np.reshape(builder.add_nodes(name, leaves), (len(banks), words.shape[1]))
    while pins < len(address):
        selects = address[pins : pins + 1 + (FAMILIES[family].lut_inputs == 6)]
        table = CHOOSE if len(selects) == 1 else _CHOOSE_OF_FOUR
        choices = [
            Lut(sources=(*np.resize(column, 1 << len(selects)).tolist(), *selects), table=table)
            for run in _runs(level, 1 << len(selects))
            for column in run.T
        ]
        pins += len(selects)
        level = np.reshape(builder.add_nodes(f"{name}{pins}", choices), (-1, words.shape[1] or 1))
    return level.ravel().tolist()


def _runs(items: NDArray, length: int) -> list[NDArray]:
    return [items[start : start + length] for start in range(0, len(items), length)]
