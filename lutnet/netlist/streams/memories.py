"""Where a streaming core keeps its bits, and what that costs on each family."""

from typing import Literal, NamedTuple

from lutnet.targets.families import FAMILIES, FamilyName

Style = Literal["block", "distributed", "logic"]


class Size(NamedTuple):
    luts: float = 0
    loose: float = 0
    """Logic cells used without their LUT, mostly by flip-flops, on families with such cells."""
    blocks: int = 0

    def cells(self, family: FamilyName) -> float:
        """What counts against a budget of LUTs."""
        return self.luts + self.loose * FAMILIES[family].has_logic_cells


def total(*sizes: Size) -> Size:
    return Size(*map(sum, zip(*sizes, strict=True)))


def ceil_div(count: int, each: int) -> int:
    return -(-count // each)


def multiplexer(family: FamilyName, ways: int) -> float:
    """The LUTs of a one-bit multiplexer with `ways` inputs."""
    return (ways - 1) * FAMILIES[family].estimates.multiplexer + 0.3 * (ways > 1)


def styles(family: FamilyName) -> tuple[Style, ...]:
    return (
        ("block", "logic", "distributed")
        if FAMILIES[family].ram.distributed
        else ("block", "logic")
    )


def in_blocks(family: FamilyName, depth: int, width: int) -> tuple[int, int, int, int]:
    """The fewest blocks that hold a memory, their banks, and the depth and width that they have."""
    ways = []
    for deep, wide in FAMILIES[family].ram.shapes:
        banks, abreast = ceil_div(depth, deep), ceil_div(width, wide)
        ways.append((banks * abreast, banks, banks * deep, abreast * wide))
    return min(ways)


def memory(family: FamilyName, style: Style, depth: int, width: int) -> Size:
    """A memory with a registered read port."""
    ram = FAMILIES[family].ram
    if not width:
        return Size()
    if style == "logic" or depth * width < ram.least_use * ram.block_bits:
        return Size(width * multiplexer(family, depth) + 2 * depth, depth * width)
    if style == "distributed":
        return min(
            Size(
                ceil_div(width, wide) * (banks := ceil_div(depth, deep)) * luts
                + width * multiplexer(family, banks)
                + banks
            )
            for deep, wide, luts in ram.distributed
        )
    blocks, banks, _, _ = in_blocks(family, depth, width)
    return Size(width * multiplexer(family, banks) + 2 * (banks - 1), blocks=blocks)


def delay_line(family: FamilyName, style: Style, length: int, width: int) -> Size:
    if style != "logic":
        return total(memory(family, style, length, width), Size(3 * length.bit_length()))
    if (shifter := FAMILIES[family].ram.shifter) and length > 2:
        return Size(width * ceil_div(length, shifter))
    return Size(loose=length * width)
