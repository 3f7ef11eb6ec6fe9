"""The ways to build each layer of a stream, with a quick guess at the size of each."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from lutnet.errors import LutnetError
from lutnet.netlist.layers import Convolution, Pool, Tiled
from lutnet.netlist.mapping.mapper import map_network
from lutnet.netlist.mapping.timing import Timing
from lutnet.netlist.network import Block
from lutnet.netlist.stages import Link, widths_of
from lutnet.netlist.streams.folded import Folded
from lutnet.netlist.streams.memories import Size, Style, ceil_div, memory, styles, total
from lutnet.netlist.streams.parallel import Parallel
from lutnet.netlist.streams.sweep import TileOrder
from lutnet.targets.families import FAMILIES, FamilyName, Goal

Stage = Parallel | Folded
Fold = int | tuple[int, int]
"""The number of units, or that and the number of lanes in each unit."""

_MAPPED_WEIGHTS, _MAPPED_BITS = 2000, 8000
"""A parallel layer with up to this many weights and bits to add is mapped, and not estimated."""
_COMPARING = 0.5
"""What a bit costs in a comparison or a pool, as a share of what it costs in a sum."""
_DEFAULT_LANES = 32
_LEVELS = 16
_MOST_REGISTERS = 60
"""The timing simulation keeps the valid bits of a pipeline in one 64-bit word."""


class Choice(NamedTuple):
    """An implementation of one layer, or of a layer and its pool."""

    stages: tuple[Stage, ...]
    size: Size
    cycles: int


@lru_cache(maxsize=32)
def registers_of(stage: Stage, family: FamilyName, goal: Goal, pipeline: int) -> int:
    """The number of pipeline stages in a stage's logic, the last at the outputs.

    Long logic, such as an argmax of wide sums, is cut so that it alone does not limit the clock.
    The number is then multiplied by `pipeline + 1`.
    """
    if isinstance(stage, Folded):
        return pipeline + 1
    timing = Timing(map_network(stage.logic, family, goal))
    stages = timing.stages(_LEVELS * FAMILIES[family].delays.table) * (pipeline + 1)
    # A window's own registers come just before its logic, and the next stage's just after.
    return 0 if stages == 1 and not stage.pointwise else min(stages, _MOST_REGISTERS)


@lru_cache(maxsize=32)
def mapped_size(stage: Stage, family: FamilyName, goal: Goal, registers: int) -> Size:
    """The mapper's count of the arithmetic, with an estimate of the control and the memories."""
    if isinstance(stage, Parallel):
        return total(stage.surroundings(family), _mapped(stage.logic, family, goal, registers))
    around = stage.surroundings(stage.contents[0].shape[1], max(widths_of(stage.link.gives)))
    flags = Size(loose=(registers - 1) * (5 + stage.groups.bit_length()))
    counter = _mapped(stage.counter, family, goal, registers)
    return total(around, flags, counter, _mapped(stage.accumulator, family, goal))


def choices(
    links: Sequence[Link],
    family: FamilyName,
    goal: Goal,
    folds: dict[str, Fold],
    *,
    free: bool,
    weights: Sequence[Style] = ("block", "logic"),
    quick: bool = False,
) -> list[list[Choice]]:
    """The choices for each part of the chain: a layer, with its pool if the two can merge.

    Unless `free`, only Tiled layers and those in `folds` are folded. If `quick`, every size is a
    guess, and no parallel layer is mapped.
    """
    parts, rest = [], list(links)
    while rest:
        link = rest.pop(0)
        pool = rest.pop(0) if rest and _takes_in(link, rest[0]) else None
        layer, found = link.layer, list[Choice]()
        if not isinstance(layer, Tiled) and layer.name not in folds:
            parallel = (_parallel(each, family, goal, quick) for each in (link, pool) if each)
            for ways in product(*parallel):
                stages, sizes = zip(*ways, strict=True)
                found.append(Choice(stages, total(*sizes), max(each.cycles for each in stages)))
        if not found or (free and isinstance(layer, Convolution)):
            found += _folded(link, pool, family, folds.get(layer.name), weights, free=free)
        parts.append(found)
    return parts


def _takes_in(link: Link, after: Link) -> bool:
    window = after.window
    return (
        isinstance(link.layer, Convolution | Tiled)
        and isinstance(after.layer, Pool)
        and link.layer.sign
        and not link.window.is_whole
        and window.stride == window.kernel
        and not window.padded
    )


def _mapped(block: Block, family: FamilyName, goal: Goal, pipeline: int = 0) -> Size:
    """The mapped size. Each block stays within its share of carry chains, so the core does too."""
    design = map_network(block, family, goal, pipeline=pipeline)
    luts = design.footprint - design.lone_flip_flops * design.family.has_logic_cells
    return Size(luts, design.lone_flip_flops)


def _parallel(
    link: Link, family: FamilyName, goal: Goal, quick: bool
) -> list[tuple[Parallel, Size]]:
    layer, stage = link.layer, Parallel(link)
    counting = FAMILIES[family].estimates.counting
    weights = np.count_nonzero(layer.weights) if isinstance(layer, Convolution) else 0
    bits = weights * max(link.widths)
    if bits > _MAPPED_BITS or weights > _MAPPED_WEIGHTS or (quick and weights):
        logic = Size(bits * counting)
    elif quick:
        widths = [each.width for each in stage.logic.ranges]
        read = (widths[source] for _, _, node in stage.logic.numbered() for source in node.sources)
        logic = Size(sum(read) * counting * _COMPARING)
    else:
        logic = _mapped(stage.logic, family, goal)
    ways = [Parallel(link, style) for style in styles(family)] if stage.line_length > 2 else [stage]
    return [(way, total(logic, way.surroundings(family))) for way in ways]


def _even_splits(count: int) -> list[int]:
    """For each number of parts, the smallest part size that covers `count`."""
    return sorted({ceil_div(count, parts) for parts in range(1, count + 1)})


def _shapes(link: Link, fold: Fold | None, *, free: bool) -> tuple[list[int], list[int]]:
    """The numbers of units and of lanes to try."""
    layer, window = link.layer, link.window
    if isinstance(layer, Tiled):
        return [min(len(layer.units), layer.channels)], [layer.lanes]
    joins = [n for n in range(2, window.taps + 1) if window.is_whole and not window.taps % n]
    joined = [window.channels * count for count in joins]
    lanes = _even_splits(window.channels) + joined
    if fold is None:
        return _even_splits(layer.channels), lanes
    units, *chosen = (fold,) if isinstance(fold, int) else fold
    if min((units, *chosen)) < 1:
        raise LutnetError(f"Layer {layer.name!r} needs at least one unit, of at least one lane.")
    if chosen and chosen[0] > window.channels and chosen[0] not in joined:
        others = f", or one of {joined}" if joined else ""
        raise LutnetError(
            f"The units of layer {layer.name!r} can have up to {window.channels} lanes{others}, "
            f"not {chosen[0]}."
        )
    if not free:
        lanes = [max(count for count in lanes if count <= _DEFAULT_LANES)]
    return [min(units, layer.channels)], chosen or lanes


def _folded(
    link: Link,
    pool: Link | None,
    family: FamilyName,
    fold: Fold | None,
    weight_styles: Sequence[Style],
    *,
    free: bool,
) -> Iterator[Choice]:
    layer, (all_units, all_lanes) = link.layer, _shapes(link, fold, free=free)
    bits, result_bits = max(link.widths), max(widths_of(link.gives))
    pruned = isinstance(layer, Convolution) and not layer.weights.all()
    for lanes in all_lanes:
        sweep = TileOrder(link.window, lanes, pool.window.kernel if pool else (1, 1))
        count_bits = (lanes << bits - 1).bit_length()
        if isinstance(layer, Tiled):
            tables = [node for unit in layer.units for node in unit.nodes]
            each = FAMILIES[family].estimates.counting * len(tables)
            each += sum(FAMILIES[family].share(len(node.sources)) for node in tables)
            stored, each = layer.stored, each / len(layer.units)
        else:
            assert isinstance(layer, Convolution)
            estimates = FAMILIES[family].estimates
            each = lanes * bits * (estimates.xnor + estimates.counting) - 2 * (lanes > 2)
            stored = _stored_bits(layer, sweep, link.offsets[0], pruned=pruned)
        total_bits = (sweep.tiles * lanes << bits - 1).bit_length()
        each += 2 * total_bits + count_bits * link.window.padded
        buffers = [(style, _depth(sweep, style, lanes * bits, family)) for style in styles(family)]
        for units, (buffer, depth), weights in product(all_units, buffers, weight_styles):
            stage = Folded(link, pool, sweep, bits, units, family, buffer, depth, weights)
            luts = units * (each + total_bits * _table_luts(stage.groups, family))
            if weights == "logic":
                luts += units * stored * _table_luts(stage.groups * sweep.tiles, family)
            around = stage.surroundings(units * stored, result_bits)
            yield Choice((stage,), total(Size(luts), around), stage.cycles)


def _stored_bits(layer: Convolution, sweep: TileOrder, offset: int, *, pruned: bool) -> int:
    """The most bits that a unit stores per tile. Bits that never vary are not stored."""
    lanes, spare = sweep.lanes, -layer.window.channels % sweep.lanes
    stored = lanes * (1 + pruned)
    if layer.window.padded and layer.fill > offset and not pruned:
        return stored + spare
    if layer.window.padded and layer.bipolar and not layer.fill and (pruned or spare):
        return stored + (2 * lanes).bit_length()
    return stored


def _depth(sweep: TileOrder, style: Style, width: int, family: FamilyName) -> int:
    """The deepest buffer that takes no extra RAM blocks, since depth smooths out bursts."""
    depth = sweep.least_depth
    blocks = memory(family, style, depth, width).blocks
    while style == "block" and depth < 4 * sweep.least_depth and not sweep.window.is_whole:
        if memory(family, style, 2 * depth, width).blocks > blocks:
            break
        depth *= 2
    return depth


@cache
def _table_luts(depth: int, family: FamilyName) -> float:
    """The LUTs for one output bit of a ROM. A very small ROM merges into its reader for free."""
    entries = 1 << FAMILIES[family].lut_inputs
    leaves = ceil_div(depth, entries)
    if leaves == 1:
        return depth / entries if 4 * depth > entries else 0
    return leaves + (leaves - 1) * FAMILIES[family].estimates.rom_multiplexer
