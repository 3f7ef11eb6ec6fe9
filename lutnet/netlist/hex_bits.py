"""Lists of bits as the model file holds them."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

Hex = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
"""A list of bits as one hexadecimal number, whose least significant bit is the first."""


def to_hex(bits: ArrayLike) -> str:
    packed = np.packbits(np.asarray(bits, bool).ravel(), bitorder="little")
    return f"{int.from_bytes(packed.tobytes(), 'little'):x}"


def from_hex(text: str, count: int) -> NDArray[np.uint8]:
    octets = np.frombuffer(int(text, 16).to_bytes(-(-count // 8), "little"), np.uint8)
    return np.unpackbits(octets, count=count, bitorder="little")
