"""Yosys's memory cell, as the memories of a Circuit."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from lutnet.boolean.circuit import ZERO, Nets, Write
from lutnet.errors import LutnetError

MEMORY = "$mem_v2"
_MOST_ADDRESS_BITS = 26


class ReadPort(NamedTuple):
    """One read port, with every write port of its memory and the clock of each."""

    data: Nets
    address: Nets
    words: tuple[int, ...]
    writes: tuple[tuple[Write, int], ...]

    def rewired(self, rename: Callable[[int], int]) -> "ReadPort":
        def each(nets: Nets) -> Nets:
            return tuple(map(rename, nets))

        writes = tuple((Write(*map(each, port)), rename(clock)) for port, clock in self.writes)
        return ReadPort(each(self.data), each(self.address), self.words, writes)

    def write(self, module: str, resolve: Callable[[int], int]) -> tuple[Write, int] | None:
        """The write ports as one, on resolved nets, with its clock's wire.

        Yosys gives each assignment to part of a word a port of its own.
        """
        data, enables = [ZERO] * len(self.data), [ZERO] * len(self.data)
        places = set()
        for port, clock in self.writes:
            for bit, enable in enumerate(map(resolve, port.enables)):
                if enable != ZERO:
                    places.add((tuple(map(resolve, port.address)), clock))
                    if enables[bit] != ZERO or len(places) > 1:
                        raise LutnetError(f"Module {module} has a memory with several write ports.")
                    data[bit], enables[bit] = resolve(port.data[bit]), enable
        for address, clock in places:
            return Write(address, tuple(data), tuple(enables)), clock
        return None


def read_ports(
    module: str, parameters: Mapping[str, str], pins: Mapping[str, Nets]
) -> Iterator[ReadPort]:
    """The read ports of a cell as `memory_collect` leaves it, with reads not yet clocked."""
    width, bits, size, offset, reads, writes = (
        int(parameters[name], 2)
        for name in ("WIDTH", "ABITS", "SIZE", "OFFSET", "RD_PORTS", "WR_PORTS")
    )
    rising = parameters["WR_CLK_ENABLE"] + parameters["WR_CLK_POLARITY"]
    if offset or bits > _MOST_ADDRESS_BITS or (writes and "0" in rising):
        raise LutnetError(
            f"Module {module} has a memory that cannot be simulated: it must start at address 0, "
            f"have at most {_MOST_ADDRESS_BITS} address bits and be written on a rising edge."
        )

    def part(pin: str, port: int, count: int) -> Nets:
        return pins[pin][port * count : (port + 1) * count]

    text = parameters["INIT"].replace("x", "0").zfill(size * width)
    words = [int(text[end - width : end], 2) for end in range(len(text), 0, -width)]
    words = (words + [0] * (1 << bits))[: 1 << bits]
    ports = tuple(
        (Write(part("WR_ADDR", p, bits), part("WR_DATA", p, width), part("WR_EN", p, width)), clock)
        for p, clock in enumerate(pins["WR_CLK"])
    )
    for port in range(reads):
        yield ReadPort(
            part("RD_DATA", port, width), part("RD_ADDR", port, bits), tuple(words), ports
        )
