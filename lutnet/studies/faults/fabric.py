"""A design as the LUTs of the chip: a Circuit that knows which table bits each gate reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import COPY
from lutnet.boolean.circuit import ONE, ZERO, Circuit, Gate, Register
from lutnet.boolean.planes import Packer, Planes, unpack
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.vectors import LANES, WORDS
from lutnet.data.words import Words
from lutnet.errors import LutnetError
from lutnet.netlist.evaluate import checked_words, input_bits
from lutnet.netlist.network import Network
from lutnet.studies.faults.chips import Bits
from lutnet.studies.faults.memory import Scorer, as_tables
from lutnet.targets.base.library import CellOutput

_CLOCKS = 1 << 10
"""The clocks that are simulated at a time, which bounds the memory."""


class Site(NamedTuple):
    """One LUT. Its outputs may read the same bits of its table."""

    name: str
    kind: str
    layer: str
    size: int
    table: int
    reads: tuple[CellOutput, ...]

    def gates(self, table: int) -> list[Gate]:
        return [
            Gate(net, pins, table >> first & (1 << (1 << len(pins))) - 1)
            for net, pins, first in self.reads
        ]


@dataclass(frozen=True)
class Fabric:
    """The synthesised logic from port `x` to port `y` and any other outputs.

    An upset is permanent, so pipeline registers do not change its effect. They are left out, unless
    the design also has delays.
    """

    circuit: Circuit
    sites: Sequence[Site]
    latency: int = 0
    signed: bool = False
    """Whether port `y` is in two's complement."""

    def outputs(self, planes: Planes, tables: Iterable[int] = ()) -> NDArray[np.int64]:
        """Port `y` for each lane of `planes`, with other `tables` in the sites if any are given."""
        changed = {
            gate.net: gate
            for site, table in zip(self.sites, tables, strict=False)
            for gate in site.gates(table)
        }
        gates = tuple(changed.get(gate.net, gate) for gate in self.circuit.gates)
        circuit = replace(self.circuit, gates=gates, outputs={"y": self.circuit.outputs["y"]})
        if not circuit.registers:
            return unpack(Simulator(circuit).run(planes), signed=self.signed)
        clocks = self.in_sequence(circuit, planes, len(planes) * LANES)
        return np.concatenate([unpack(y, signed=self.signed)[::LANES] for y in clocks])

    def in_sequence(
        self, circuit: Circuit, planes: Planes, samples: int, held: Planes | None = None
    ) -> Iterator[Planes]:
        """The outputs of a variant of the circuit, as blocks of [sample, bit, word].

        Every lane takes the samples in `planes`, one a clock. Further inputs stay at `held`.
        """
        simulator, width = Simulator(circuit), planes.shape[1]
        bits = np.zeros((samples + self.latency, width, 1), np.int8)
        for bit in range(width):
            bits[:samples, bit, 0] = -unpack(planes[:, bit : bit + 1])[:samples]
        for start in range(0, len(bits), _CLOCKS):
            part = bits[start : start + _CLOCKS]
            inputs = np.empty((len(part), len(simulator.machine.inputs), WORDS), np.uint64)
            inputs[:, :width] = part.astype(np.uint64)
            inputs[:, width:] = 0 if held is None else held
            yield simulator.run(inputs)[max(0, self.latency - start) :]


class FabricBuilder:
    """Takes gates in any order. It keeps unused LUT inputs, since an upset can make them matter."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.sites: list[Site] = []
        self._gates: dict[int, Gate] = {}
        self._registers: set[int] = set()

    def new_net(self) -> int:
        self.size += 1
        return self.size - 1

    def gate(self, table: int, *sources: int, net: int | None = None) -> int:
        net = self.new_net() if net is None else net
        self._gates[net] = Gate(net, sources, table)
        return net

    def register(self, source: int, net: int) -> None:
        self._registers.add(self.gate(COPY, source, net=net))

    def site(self, site: Site) -> None:
        self.sites.append(site)
        self._gates |= {gate.net: gate for gate in site.gates(site.table)}

    def finish(
        self, x: Sequence[int], y: Sequence[int], *others: Sequence[int], latency: int | None = None
    ) -> Fabric:
        """Without a `latency`, registers become wires.

        With one they stay, and start at the values that an all-zero input would give them.
        """
        outputs = {"y": tuple(y), "others": tuple(net for nets in others for net in nets)}
        sorter = TopologicalSorter({net: gate.sources for net, gate in self._gates.items()})
        try:
            order = list(sorter.static_order())
        except CycleError:
            raise LutnetError(
                "Upsets are simulated in fully parallel designs, and this one has feedback."
            ) from None
        if {*order, *y, *outputs["others"]}.difference(self._gates, x, (ZERO, ONE)):
            raise LutnetError("The design reads a net that is neither driven nor part of port x.")
        gates = tuple(self._gates[net] for net in order if net in self._gates)
        circuit = Circuit(self.size, {"x": tuple(x)}, outputs, gates)
        if latency is None:
            return Fabric(circuit, self.sites)
        ones = {ONE}
        for net, sources, table in gates:
            if table >> sum((source in ones) << pin for pin, source in enumerate(sources)) & 1:
                ones.add(net)
        kept = tuple(gate for gate in gates if gate.net not in self._registers)
        registers = (Register(n, self._gates[n].sources[0], n in ones) for n in self._registers)
        return Fabric(replace(circuit, gates=kept, registers=tuple(registers)), self.sites, latency)


def input_planes(network: Network, words: Words) -> Planes:
    return Packer(input_bits(network)).pack(checked_words(network, words))[0]


class FabricMemory(Scorer):
    """The table bits of every LUT, as a memory for simulated chips."""

    def __init__(
        self,
        fabric: Fabric,
        network: Network,
        words: Words,
        targets: NDArray[Any],
        balance: bool = False,
    ) -> None:
        super().__init__(network.target, targets, balance)
        self._fabric, self._planes = fabric, input_planes(network, words)
        self._sizes = np.array([site.size for site in fabric.sites], np.intp)
        entries = [site.table >> bit & 1 for site in fabric.sites for bit in range(site.size)]
        self.bits = np.array(entries, bool)
        self.parts: dict[str, int] = {}
        for site in fabric.sites:
            self.parts[site.layer] = self.parts.get(site.layer, 0) + site.size

    def score(self, flips: Bits) -> float:
        tables = as_tables(self.bits ^ flips, self._sizes).tolist()
        return self.judge(self._fabric.outputs(self._planes, tables)[: self.samples])
