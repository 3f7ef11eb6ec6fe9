"""Proving the Verilog in a design folder equal to its Network, for all inputs.

First the mapper's unoptimised netlist is proved equal to the Network, piece by piece. Then the
Verilog is proved equal to that netlist, gate by gate. If the first step fails, the Verilog is
compared with the Network's plain circuit instead.

Each flip-flop of a delay is a cut point: its output is a free variable, and its input is proved
equal too. Since both sides start at rest, they then agree on every sequence. The flip-flops of a
signal's timer and sums are cut points as well, and that proof holds from any state after a reset.
"""

import random
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lutnet.boolean.arithmetic import COPY
from lutnet.boolean.circuit import ONE, Circuit, CircuitBuilder, Gate, Nets
from lutnet.boolean.equivalence import compare
from lutnet.boolean.graph import GateGraph, Literals
from lutnet.boolean.simulate import simulate
from lutnet.boolean.windows import Values
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.hdl.core import wire_name
from lutnet.netlist.evaluate import input_bits
from lutnet.netlist.mapping.cells import RESULT_VALID, Mapped
from lutnet.netlist.mapping.mapper import map_network, pipelined
from lutnet.netlist.network import Bus, Network, Scores
from lutnet.netlist.plain import add_constant, build_network
from lutnet.options import check_timeout
from lutnet.progress import progress
from lutnet.synthesis.yosys import Sources
from lutnet.targets.base.cells import UNUSED
from lutnet.targets.families import FamilyName, Goal
from lutnet.verification.formal.nodes import NodeProof
from lutnet.verification.formal.pieces import UnprovedError
from lutnet.verification.formal.proof import DEFAULT_SECONDS, Counterexample, Proof
from lutnet.verification.formal.verilog import DELAYS, load_core
from lutnet.verification.stimulus import directed_samples
from lutnet.verification.subset import core_sources

_SAMPLES = 4096

Ports = dict[str, Bus]

STREAMS_ARE_NOT_PROVED = (
    "--formal proves fully parallel designs, and this one takes its input as a stream. "
    "Without --formal, it is verified by simulation."
)


@progress("Proving")
def prove_design(
    design: Design,
    words: Words | None = None,
    seconds: float | None = None,
    sources: Sources | None = None,
) -> Proof:
    """Prove the design's Verilog. `seconds` limits the proof, after Yosys has read the files.

    `words`, typical inputs, only guide it. `sources` are all the files of the design's `rtl/`, if
    there are more than its own.
    """
    seconds = DEFAULT_SECONDS if seconds is None else seconds
    check_timeout(seconds)
    if design.is_streamed:
        raise LutnetError(STREAMS_ARE_NOT_PROVED)
    options = design.options
    core = core_sources(sources or design.sources, options.name)
    proof = prove_circuit(
        design.network,
        load_core(design, core.sources),
        latency=options.pipeline,
        words=words,
        seconds=seconds,
        hints=design.logic,
    )
    return proof.model_copy(update={"not_covered": core.other_modules})


def prove_circuit(
    network: Network,
    circuit: Circuit,
    family: FamilyName = "xilinx",
    goal: Goal = "area",
    *,
    latency: int = 0,
    words: Words | None = None,
    seconds: float = DEFAULT_SECONDS,
    hints: Mapped | None = None,
) -> Proof:
    """Whether `circuit` gives the Network's outputs `latency` clocks after any input on port `x`.

    The family and goal that it was mapped for, and `words`, typical inputs, only guide the proof.
    `hints` is the Network as it was mapped, and takes the place of those two.
    """
    if circuit.memories:
        raise ValueError("a proof takes gates and registers, so memories must be lowered first")
    deadline = time.monotonic() + seconds
    scores: Scores = any(name.startswith("score") for name in circuit.outputs)
    scores = scores if network.ports().keys() <= circuit.outputs.keys() else "only"
    ports = network.ports(scores=scores)
    hints = hints or map_network(network, family, goal, scores=scores)
    delays, strobes = circuit.outputs.get(DELAYS, ()), [RESULT_VALID] * bool(network.framing)
    circuit = replace(circuit, outputs={name: circuit.outputs[name] for name in (*ports, *strobes)})
    # The stages of `y_valid` have a reset, so they count as state and not as plain pipeline.
    flushed = pipelined(hints, network, latency).shifts[-latency:] if strobes and latency else []
    state = [shift.outputs[0] for shift in hints.shifts + flushed]
    is_cut = (
        len(delays)
        == len(state)
        == len({each.net for each in circuit.registers}.intersection(delays))
    )
    if not is_cut or (delays and not strobes and not _starts_at_rest(circuit)):
        at_rest = "the delays, which are not all registers that start at rest"
        return Proof(verdict="unknown", pieces=0, gates=0, piece=at_rest)
    if (combinational := _without_registers(circuit, latency, delays)) is None:
        uneven = f"the pipeline, where not every path from x has {latency} registers"
        return Proof(verdict="unknown", pieces=0, gates=0, piece=uneven)

    graph = GateGraph()
    x = graph.variables(len(input_bits(network)))
    controls = graph.variables(len(hints.controls))
    nodes = NodeProof(network, hints, graph, x + controls, deadline)
    nodes.state.add(flushed)
    piece, landmarks = None, {}
    try:
        nodes.prove_nodes()
        wanted = [
            literal
            for name, (numbers, value_range) in ports.items()
            for literal in nodes.prove_port(name, numbers, value_range.width)
        ]
        wanted += (
            nodes.literals[state[-1] if flushed else hints.ports[name][0]] for name in strobes
        )
        wanted += map(nodes.state.following, state)
        built = [net for cell in hints.flat for net in cell.outputs if net != UNUSED]
        landmarks = {abs(nodes.literals[net]): net for net in reversed(built)}
    except UnprovedError as error:
        if state:
            return Proof(verdict="unknown", pieces=nodes.pieces, gates=0, piece=str(error))
        piece, wanted = str(error), _plain_outputs(network, ports, graph, x)

    held = {net: nodes.literals[net] for net in nodes.state.shifts}
    samples = _samples(network, None if strobes else words, graph, x, [*controls, *held.values()])
    inputs = [*x, *controls, *map(held.__getitem__, state)]
    result = compare(combinational, graph, inputs, wanted, samples, landmarks, deadline)
    proof = Proof(verdict="proved", pieces=nodes.pieces, gates=result.matches)
    if result.equal:
        return proof
    if result.lost:
        net = landmarks[result.lost]
        piece = f"{nodes.names[net]} (wire {wire_name(net)})"
    # With state, a counterexample may need a state that cannot be reached, so it shows nothing.
    if result.equal is None or state:
        return proof.model_copy(update={"verdict": "unknown", "piece": piece or "the output ports"})
    found = _replay(network, circuit, ports, latency, result.counterexample)
    return proof.model_copy(update={"verdict": "differs", "piece": piece, "counterexample": found})


def _starts_at_rest(circuit: Circuit) -> bool:
    """Whether a clock with `x` at 0 changes no register at all."""
    _, sources, initial = zip(*circuit.registers, strict=True)
    zeros = np.zeros((1, len(circuit.inputs["x"])), np.uint8)
    following = simulate(replace(circuit, outputs={"next": sources}), {"x": zeros})["next"]
    return bool((following == initial).all())


def _without_registers(circuit: Circuit, latency: int, delays: Nets) -> Circuit | None:
    """The circuit with its pipeline registers replaced by wires, or None if they are uneven.

    Every path from an input to an output must cross `latency` registers. The outputs are then that
    function of the input `latency` clocks before, from any state. The registers of `delays` do not
    count, and are cut: each is an input, and its source an output.
    """
    drivers = {gate.net: (gate, 0) for gate in circuit.gates}
    drivers |= {net: (Gate(net, (source,), COPY), 1) for net, source, _ in circuit.registers}
    cuts = {net: drivers[net][0] for net in delays}
    drivers |= {net: (gate, 0) for net, gate in cuts.items()}
    waits: dict[int, int] = {}
    outputs = dict(circuit.outputs)
    pending = [(net, latency * (name == RESULT_VALID)) for name in outputs for net in outputs[name]]
    while pending:
        net, wait = pending.pop()
        if wait > latency or waits.get(net, wait) != wait:
            return None
        if net in waits or net <= ONE:
            continue
        waits[net] = wait
        if net in drivers:
            gate, clocks = drivers[net]
            pending += [(source, wait + clocks) for source in gate.sources]
        elif wait != latency:
            return None
    # Order by stage: first the registers at its start, then its gates, which are already in order.
    gates = [drivers[net][0] for net, _, _ in circuit.registers if net not in cuts]
    gates += circuit.gates
    live = sorted((gate for gate in gates if gate.net in waits), key=lambda gate: -waits[gate.net])
    if not waits.keys() >= cuts.keys():
        return None
    inputs = dict(circuit.inputs)
    inputs[DELAYS], outputs[DELAYS] = delays, tuple(gate.sources[0] for gate in cuts.values())
    return Circuit(circuit.size, inputs, outputs, tuple(live))


def _plain_outputs(network: Network, ports: Ports, graph: GateGraph, x: Literals) -> list[int]:
    builder = CircuitBuilder()
    values = build_network(builder, network, builder.input("x", len(x)))
    outputs = [
        net
        for numbers, value_range in ports.values()
        for number in numbers
        for net in add_constant(
            builder, values[number], network.ranges[number], 0, value_range.width
        )
    ]
    return list(graph.copy(builder.finish({"outputs": outputs}), {"x": x})["outputs"])


def _samples(
    network: Network, words: Words | None, graph: GateGraph, x: Literals, held: Iterable[int]
) -> Values:
    """Samples that tell signals apart. The state and control variables in `held` are random."""
    rows = directed_samples(network, _SAMPLES, np.random.default_rng(0))
    if words is not None:
        rows = np.vstack([words[:_SAMPLES], rows])
    columns = (
        np.packbits(rows[:, feature] >> position & 1, bitorder="little").tobytes()
        for feature, position in input_bits(network)
    )
    lanes = (int.from_bytes(column, "little") for column in columns)
    noise = ((variable, random.Random(variable).getrandbits(len(rows))) for variable in held)
    return Values(graph, [*zip(x, lanes, strict=True), *noise], len(rows))


def _replay(
    network: Network, circuit: Circuit, ports: Ports, latency: int, bits: Sequence[int]
) -> Counterexample:
    """Run the circuit itself, and the Network by its definition, on what the search found."""
    words = [0] * len(network.inputs)
    for (feature, position), bit in zip(input_bits(network), bits, strict=True):
        words[feature] |= bit << position
    words = [
        (word - low) % (high + 1 - low) + low
        for word, (low, high) in zip(words, network.input_ranges, strict=True)
    ]
    values = network.trace(np.array([words]))[:, 0].tolist()
    outputs = simulate(circuit, {"x": np.tile(bits, (latency + 1, 1))})
    for name, (numbers, value_range) in ports.items():
        rows = outputs[name][-1].reshape(len(numbers), value_range.width).tolist()
        for index, (number, row) in enumerate(zip(numbers, rows, strict=True)):
            got = _number(row) - (value_range.signed * row[-1] << value_range.width)
            if got != values[number]:
                return Counterexample(
                    inputs=tuple(words),
                    x=f"{_number(bits):x}",
                    signal=f"{name} {index}" if len(numbers) > 1 or name == "score" else name,
                    expected=values[number],
                    got=got,
                )
    raise AssertionError("the counterexample does not differ")


def _number(bits: Sequence[int]) -> int:
    return sum(bit << position for position, bit in enumerate(bits))
