"""The self-checking testbench and its vectors."""

import re

import numpy as np
from numpy.typing import NDArray

from lutnet.data.words import Words
from lutnet.files import bundled
from lutnet.hdl.ports import RESET, PortMap
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.network import Network
from lutnet.verification.schedule import SampleSchedule, windows_ending

Bits = NDArray[np.uint8]
_MOST_CLOCKS = 4000
_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def testbench_files(network: Network, ports: PortMap, words: Words) -> dict[str, str]:
    """`testbench.v`, and `vectors.hex` with the Network's outputs for `words`."""
    x, y = (
        clock_levels(network, ports, words)[:2] if ports.framing else _levels(network, ports, words)
    )
    connections, width = [], 0
    outputs = {field.port for field in ports.outputs} | ({"y_valid"} if ports.framing else set())
    controls = {
        "x": f"x[{x.shape[1] - 3}:0]",
        "x_valid": "x[INPUT_BITS-2]",
        RESET: "x[INPUT_BITS-1]",
    }
    for port in ports.ports:
        wire = controls.get(port.name, port.name) if ports.framing else port.name
        if port.name in outputs:
            wire = f"outputs[{width + port.width - 1}:{width}]"
            width += port.width
        connections.append(f".{port.name}({wire})")
    fields = {
        "NAME": ports.module,
        "SAMPLES": len(x),
        "LATENCY": 0 if ports.framing else ports.latency,
        "SIGNAL": int(bool(ports.framing)),
        "INPUT_BITS": x.shape[1],
        "OUTPUT_BITS": width,
        "CONNECTIONS": ", ".join(connections),
    }
    if ports.stream:
        fields |= {"BEATS": ports.stream.beats, "INTERVAL": ports.stream.interval}
    template = (bundled("sim") / f"{'stream_' * bool(ports.stream)}testbench.v").read_text()
    return {
        "testbench.v": re.sub(r"@([A-Z_]+)@", lambda match: str(fields[match[1]]), template),
        "vectors.hex": _hexadecimal(np.hstack([x, y, np.ones((len(x), 1), np.uint8)])),
    }


def frame_bits(ports: PortMap) -> list[tuple[int, int]]:
    """The feature, and the position in its word, of each bit of `x`, beat after beat."""
    fields = sorted(ports.inputs, key=lambda field: (field.beat or 0, field.first))
    return [(field.value, position) for field in fields for position in range(field.width)]


def clock_levels(network: Network, ports: PortMap, windows: Words) -> tuple[Bits, Bits, NDArray]:
    """A long stream for the core of a signal, and then some of `windows`, each after a reset.

    For each clock it gives the bits of `x`, `x_valid` and `rst`; those of the outputs and
    `y_valid`; and the row of `windows` to which a wrong result is attributed.
    """
    assert ports.framing
    framing, latency, window = ports.framing, ports.latency, ports.framing.window
    count = min(len(windows), max(1, _MOST_CLOCKS // window))
    parts = []
    for schedule in (
        SampleSchedule.of_stream(framing, latency, np.random.default_rng(0)),
        SampleSchedule.of_windows(framing, latency, count),
    ):
        [recording], rows = schedule.recordings(windows, len(ports.inputs), 1)
        x = _input_bits(ports, recording[schedule.positions])
        results = _output_bits(
            network, ports, windows_ending(recording[None], schedule.ends, window)
        )
        y, blamed = np.zeros((len(x), results.shape[1] + 1), np.uint8), np.zeros(len(x), np.intp)
        y[schedule.due, :-1], y[schedule.due, -1], blamed[schedule.due] = results, 1, rows[:, 0]
        parts.append((np.c_[x, schedule.valid, schedule.reset], y, blamed))
    x, y, blamed = map(np.concatenate, zip(*parts, strict=True))
    return x, y, blamed


def _levels(network: Network, ports: PortMap, words: Words) -> tuple[Bits, Bits]:
    return _input_bits(ports, words), _output_bits(network, ports, words)


def _input_bits(ports: PortMap, words: Words) -> Bits:
    features, positions = np.array(frame_bits(ports)).T
    return (words[:, features] >> positions.astype(words.dtype) & 1).astype(np.uint8)


def _output_bits(network: Network, ports: PortMap, words: Words) -> Bits:
    values = evaluate_values(network, words, [field.value for field in ports.outputs])
    pairs = zip(ports.outputs, values.T, strict=True)
    return np.hstack([v[:, None] >> np.arange(field.width) & 1 for field, v in pairs]).astype(
        np.uint8
    )


def _hexadecimal(bits: Bits) -> str:
    nibbles = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 4))).reshape(len(bits), -1, 4)
    digits = _DIGITS[nibbles[:, ::-1] @ np.array([1, 2, 4, 8], np.uint8)]
    return np.pad(digits, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes().decode()
