"""The comment that tells the reader of a core's Verilog what its ports carry."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import wrap

from lutnet.data.quantisers import Categories, FixedWord, Quantiles, Quantiser, Range
from lutnet.data.targets import Classes, Value
from lutnet.hdl.ports import PortMap, Slice
from lutnet.netlist.network import Bus, Network, Output, Scores
from lutnet.netlist.window import Shape

_MOST_LISTED = 16
"""More categories than this, or more features whose names differ only in digits, are summarised."""
_LONGEST_TEXT = 100
# Text that a tool could act on: a macro, either end of a comment, or the separator in a synthesis
# directive.
_ACTIVE = re.compile(
    r"`|/(?=[*/])|(?<=\*)/"
    r"|(synthesis|synopsys|pragma|verilator|altera|xilinx|cadence|exemplar|translate)[ _]",
    re.IGNORECASE,
)


def legend(network: Network, frame: Shape | None = None, *, scores: Scores = False) -> str:
    """Comment lines, all ASCII. `frame` is the shape of what a streaming core takes."""
    ports = network.ports(scores=scores)
    lines = ["", *_inputs(network.inputs, frame), ""]
    if framing := network.framing:
        lines += [
            "x is one sample of each channel, and is taken where x_valid is high and rst is low.",
            f"Result k is of the {framing.window} samples from number {framing.hop} * k since rst, "
            "and of no others.",
            "It is there in the one clock in which y_valid is high. None comes before the first.",
            "",
        ]
    elif network.history:
        lines += [
            f"Results read x up to {network.history} clocks back. At first, that is all 0.",
            "",
        ]
    lines += [*(line for output in network.outputs for line in _output(output, ports)), ""]
    return "".join(f"// {line}".rstrip() + "\n" for line in lines)


def provenance(ports: PortMap) -> str:
    """The comment lines that tie a generated file to its model."""
    return (
        f"// Made by lutnet {ports.version}. Latency in clocks: {ports.latency}.\n"
        f"// SHA-256 of model.json: {ports.model_sha256}\n"
    )


def meaning(word: Slice) -> str:
    """What one word carries, in a line."""
    if word.format:
        return f"{quoted(word.name)}: {_coding(word.format)}" + "; never read" * (not word.read)
    if isinstance(target := word.target, Value):
        value = f"{_number(target.offset)} + {_number(target.step)} * {word.wrapper_port}"
        return f"{quoted(target.name)} is {value}"
    if isinstance(target, Classes):
        return f"{quoted(target.name)}: {_codes({t: n for n, t in enumerate(target.labels)})}"
    return quoted(word.name)


def quoted(text: str) -> str:
    """A JSON string in which no Verilog tool finds anything to act on."""
    inert = _ACTIVE.sub(
        lambda found: f"{found[0][:-1]}\\u{ord(found[0][-1]):04x}", json.dumps(text[:_LONGEST_TEXT])
    )
    return inert + "..." * (len(text) > _LONGEST_TEXT)


def _inputs(words: Sequence[Quantiser], frame: Shape | None) -> Iterator[str]:
    _, rows, columns = frame or (len(words), 1, 1)
    beats, first = rows * columns, 0
    kind = "a" if any(word.signed for word in words) else "an unsigned"
    yield f"x takes {kind} word for each feature's value v. Words saturate at both ends."
    if beats == 1:
        for run in _runs(words):
            width = sum(word.bits for word in run)
            yield from _described(_bits("x", first, width), run, "lowest first")
            first += width
        return
    order = f": {rows} rows of {columns} pixels, row by row" * (rows > 1)
    yield f"A frame is {beats} beats{order}."
    for start in range(0, len(words), beats):
        bits, beat = _bits("x", first, words[start].bits), 0
        for run in _runs(words[start : start + beats]):
            last = beat + len(run) - 1
            when = f"beats {beat} to {last}" if last > beat else f"beat {beat}"
            yield from _described(f"{bits} on {when}", run, "one a beat")
            beat = last + 1
        first += words[start].bits


def _runs(words: Sequence[Quantiser]) -> Iterator[list[Quantiser]]:
    def kind(word: Quantiser) -> tuple[str, str]:
        return re.sub(r"\d+", "", word.name), _coding(word) if isinstance(word, FixedWord) else ""

    for _, group in groupby(words, kind):
        run = list(group)
        yield from [run] if len(run) > _MOST_LISTED else ([word] for word in run)


def _described(place: str, run: Sequence[Quantiser], order: str) -> Iterator[str]:
    names = quoted(run[0].name)
    if len(run) > 1:
        names = f"{len(run)} features, {names} to {quoted(run[-1].name)}, {order}"
    widths = [str(word.bits) for word in run]
    if len(run) > 1 and len(set(widths)) == 1:
        names += f", each of width {widths[0]}"
    codings = set(map(_coding, run))
    yield f"  {place}: {names}; {codings.pop() if len(codings) == 1 else 'coded as in model.json'}"
    if len(set(widths)) > 1:
        yield from (f"    {line}" for line in wrap(f"Their widths: {' '.join(widths)}", 92))


def _coding(word: Quantiser) -> str:
    match word:
        case FixedWord():
            half = " + 0.5" * (word.rounding == "nearest")
            coding = (
                f"{'' if word.signed else 'un'}signed, {word.bits} bits with {word.fraction} after "
                f"the point: floor(v / {_number(word.step)}{half})"
            )
        case Range():
            sign = "+" if word.low < 0 else "-"
            shifted = f"(v {sign} {_number(abs(word.low))})" if word.low else "v"
            coding = f"floor({shifted} / {_number(word.step)})"
        case Quantiles():
            coding = "the number of its edges in model.json that v reaches"
        case Categories():
            coding = _codes(word.codes)
    return f"{coding}; {word.missing} if missing"


def _codes(codes: Mapping[str, int]) -> str:
    if len(codes) > _MOST_LISTED:
        return "its category's code in model.json"
    return ", ".join(
        f"{codes[text]} for {quoted(text)}" for text in sorted(codes, key=codes.__getitem__)
    )


def _output(output: Output, ports: Mapping[str, Bus]) -> Iterator[str]:
    target, y = output.target, output.port
    if isinstance(target, Value):
        value = f"{_number(target.offset)} + {_number(target.step)} * {y}"
        yield f"{y} is {_signedness(ports[y])}, and predicts {quoted(target.name)} as {value}"
        return
    labels, predicts = target.labels, f"{y} predicts {quoted(target.name)}"
    if y not in ports:
        yield f"There is no port {y}: the class is left to be decided from the scores."
    if labels == tuple(map(str, range(len(labels)))):
        yield f"{predicts}, and is the label itself: 0 to {len(labels) - 1}."
    else:
        yield f"{predicts}:"
        yield from (f"  {y} = {index}: {quoted(label)}" for index, label in enumerate(labels))
    if bus := ports.get(score := output.score_port):
        word, width = f"one {_signedness(bus)} word", bus.coding.width
        if len(bus.values) == 1:
            yield f"{score} is {word}, the score for {y} = 1."
        else:
            yield f"{score} has {word} of width {width} for each {y}, lowest first."


def _signedness(bus: Bus) -> str:
    return "two's complement" if bus.coding.signed else "unsigned"


def _bits(port: str, first: int, width: int) -> str:
    return f"{port}[{first + width - 1}:{first}]" if width > 1 else f"{port}[{first}]"


def _number(value: float) -> str:
    """The number with every digit, so that a word worked out from the comment is the model's."""
    return repr(float(value)).removesuffix(".0")
