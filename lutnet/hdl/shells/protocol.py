"""The serial protocol, as both the UART shell and the host speak it.

A byte is `10tttttt`, which starts a frame with tag t; `0sssssss`, a septet of that frame; or
`11xxxxxx`, a filler. So the start of a frame is found at once, whatever was lost before it.

    request   start, model hash, sample, CRC
    reply     start, status, model hash, result, CRC

A result is the outputs side by side, `y` lowest. A signal's sample is a whole window.
Numbers go lowest septet first, but the CRC highest first. It covers the low 7 bits of each byte.
"""

import hashlib
from collections.abc import Sequence
from enum import IntFlag

from amaranth.lib.crc.catalog import CRC21_CAN_FD

from lutnet.errors import LutnetError
from lutnet.netlist import file
from lutnet.netlist.network import Network

START, FILLER, TAGS = 0x80, 0xFF, 64
HASH_SEPTETS, CRC_SEPTETS = 4, 3
CRC = CRC21_CAN_FD(data_width=7)
LENGTH_SHIFT = 3
"""The status has the result's length in septets above the fault bits, for any host to read."""
MAX_RESULT_BITS = 7 * (0x7F >> LENGTH_SHIFT)

BAUD = 115_200
_LEAST_DIVISOR, _BAUD_TOLERANCE = 8, 0.02


class Fault(IntFlag):
    REFUSED = 1
    """The request had another model's hash."""
    DAMAGED = 2
    """The request's CRC was wrong."""
    OVERRUN = 4
    """The request's septets came faster than the core took them."""


def model_hash(network: Network) -> int:
    """The first 7 hexadecimal digits of the model file's SHA-256."""
    return int(hashlib.sha256(file.dumps(network).encode()).hexdigest()[:7], 16)


def septets_for(bits: int) -> int:
    return -(-bits // 7)


def to_septets(number: int, count: int) -> list[int]:
    return [number >> 7 * place & 0x7F for place in range(count)]


def from_septets(septets: Sequence[int]) -> int:
    return sum(septet << 7 * place for place, septet in enumerate(septets))


def divisor(mhz: float, baud: int) -> int:
    """The clocks of one bit on the line."""
    exact = mhz * 1e6 / baud
    if round(exact) < _LEAST_DIVISOR or abs(round(exact) / exact - 1) > _BAUD_TOLERANCE:
        raise LutnetError(
            f"A clock of {mhz:g} MHz cannot make {baud:,} baud: a bit must last {_LEAST_DIVISOR} "
            f"clocks or more, and a whole number of them to within {_BAUD_TOLERANCE:.0%}. "
            "Give a lower --baud, or another --clock."
        )
    return round(exact)
