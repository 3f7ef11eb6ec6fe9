"""From data to Verilog, and onto a board."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lutnet.cli.summaries.text import columns, counted
from lutnet.measures import MEASURE_NAMES, measure_rows, score_text

if TYPE_CHECKING:
    from lutnet.data.metrics import Assessment
    from lutnet.flow.build import Boards, Programmed
    from lutnet.flow.hardware import PortMap, Synthesis, Verification
    from lutnet.flow.report import Build, Report
    from lutnet.flow.training import Training
    from lutnet.hdl.ports import Wrapper
    from lutnet.studies.exploration.front import Exploration


def report(result: Report, folder: Path) -> str:
    budget = "" if result.budget is None else f" of {result.budget:,}"
    coding, built = result.inputs, result.build is not None
    words = counted(coding.words, "word")
    return _warning(result) + columns(
        *_quality(result),
        ("Footprint", f"{result.footprint:,}{budget} on {result.target}"),
        ("LUTs", f"{result.luts:,} ({_by_part(result.parts)})"),
        ("Registers", f"{result.ffs:,}"),
        *([("RAM", _ram(result))] if result.stream else ()),
        ("Timing", f"depth {result.depth}, {_latency(result.latency_cycles, result.stream)}"),
        *_framing(result.framing),
        ("Delay", f"about {result.estimated_ns:,.1f} ns, estimated for {result.delay_model}"),
        ("Inputs", f"{words}, {counted(coding.bits, 'bit')}, {coding.coding} coding"),
        ("Verified", result.verification.message.replace("\n", "; ")),
        *(_build(result.build, folder) if result.build else ()),
        (
            "Written to",
            f"{folder}: model.json, rtl/, sim/, c/, {'board/, ' * built}report.json, report.html",
        ),
    )


def _build(result: Build, folder: Path) -> list[tuple[str, str]]:
    board = result.board
    routed = f", routed Fmax {result.fmax_mhz:.1f} MHz" if result.fmax_mhz else ""
    line = (
        f"UART at {result.baud:,} baud"
        if result.baud
        else f"microphone at {result.sample_rate:,g} Hz"
    )
    rows = [
        ("Board", f"{board.name} ({board.device}), {line}"),
        ("Clock", f"{result.clock_mhz:g} MHz{routed}; latency {result.latency_ns:,.1f} ns"),
    ]
    rows += [
        ("" if index else "Outputs", f"{label}: {result.outputs_of(label)}")
        for index, label in enumerate(result.class_pins or ())
    ]
    if use := result.logic:
        share = f"{use.used / use.available:.0%}"
        rows.append(("Device", f"{use.used:,} of {use.available:,} logic cells ({share})"))
    return [*rows, ("Bitstream", result.note or str(folder / str(result.bitstream)))]


def boards(result: Boards, _: None) -> str:
    return columns(
        ("Board", "Family", "Device", "LUTs", "Clock", "Description"),
        *(
            (b.name, b.family, b.device, f"{b.luts:,}", f"{b.clock.mhz:g} MHz", b.description)
            for b in result.boards
        ),
    )


def programmed(result: Programmed, _: Path) -> str:
    return f"Loaded {result.bitstream} onto {result.board}."


def training(result: Training, folder: Path) -> str:
    return _warning(result) + columns(
        *_quality(result),
        ("LUTs", f"{result.estimated_luts:,} on {result.recipe.target}, estimated"),
        ("Written to", str(folder / "model.json")),
    )


def predictions(values: Any, _: None) -> str:
    def text(value: str | float) -> str:
        return f"{value:.12g}" if isinstance(value, float) else " ".join(str(value).splitlines())

    if values.ndim == 1:
        return "\n".join(map(text, values.tolist()))
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(map(text, row) for row in values.tolist())
    return lines.getvalue().removesuffix("\n")


def ports(result: PortMap, folder: Path) -> str:
    return columns(
        ("Module", f"{result.module}, {_latency(result.latency, result.stream)}"),
        *_framing(result.framing),
        *_stages(result.stream),
        ("Ports", ", ".join(map(_port, result.ports))),
        *_wrapper(result.wrapper),
        ("Written to", f"{folder}: rtl/, sim/, c/, vhdl/ and scripts for other tools"),
    )


def _wrapper(wrapper: Wrapper | None) -> list[tuple[str, str]]:
    if not wrapper:
        return []
    cost = f"{wrapper.flip_flops} registers and at most {wrapper.luts} LUTs more"
    return [("Wrapper", f"{wrapper.module}, with named ports: {cost}")]


def verification(result: Verification, folder: Path) -> str:
    checks = ((check.subject, f"{check.samples:,} samples agree") for check in result.checks)
    return f"{columns(*checks)}\n{folder / 'rtl'}: {result.message}"


def synthesis(result: Synthesis, folder: Path) -> str:
    parts = [*result.parts.items(), ("total", result)]
    table = columns(
        ("", "LUTs", "Registers", "Carry"),
        *((name, str(row.luts), str(row.ffs), str(row.carry)) for name, row in parts),
    )
    depth = f"footprint {result.footprint} and depth {result.depth} on {result.family}"
    if result.sites != result.luts:
        table += f"\nWith the ends of its carry chains, it fills {result.sites} places for a LUT."
    if result.ram_blocks or result.lut_ram:
        table += f"\nRAM: {_ram(result)}"
    return f"{table}\n{folder / 'rtl'}: {depth}, by {result.tool}"


def front(result: Exploration, folder: Path) -> str:
    name, score = MEASURE_NAMES[result.measure], partial(score_text, result.measure)
    best = max(result.front, key=lambda point: point.validation)
    table = columns(
        ("Footprint", "Depth", f"{name}: validation", "test", "Model"),
        *(
            (
                str(point.footprint),
                str(point.depth),
                score(point.validation),
                score(getattr(point, result.measure), point.standard_error),
                str(folder / point.model),
            )
            for point in result.front
        ),
    )
    failed = sum(trial.error is not None for trial in result.trials)
    summary = f"{len(result.trials)} trials, {failed} failed"
    written = f"{summary}. Written to {folder}: front.csv, front.png, front.json"
    return f"{_warning(best)}{table}\n{columns(*_context(best))}\n{written}"


def _quality(result: Report | Training) -> list[tuple[str, str]]:
    counts = {"train": result.train_samples, "test": result.test_samples}
    samples = ", ".join(f"{count:,} to {use}" for use, count in counts.items() if count)
    rows = [("Samples", samples)] if samples else []
    return rows + measure_rows(result) + _context(result)


def _warning(result: Assessment) -> str:
    return f"{result.warning}\n" if result.warning else ""


def _context(result: Assessment) -> list[tuple[str, str]]:
    """What the test score must be read against."""
    if result.measure is None or result.baseline is None:
        return []
    name, score = MEASURE_NAMES[result.measure].lower(), partial(score_text, result.measure)
    seen = "not known"
    if result.test_rows_in_training is not None:
        seen = f"{result.test_rows_in_training:,} of {result.test_samples:,}"
    if new := result.new_rows:
        seen += f"; {name} on the others is {score(new.score, new.standard_error)}"
    return [
        ("Baseline", f"{score(result.baseline)}, the {name} of the best constant answer"),
        ("Test rows in training", seen),
    ]


def _by_part(parts: Mapping[Any, Any]) -> str:
    return ", ".join(f"{part} {resources.luts:,}" for part, resources in parts.items())


def _ram(result: Report | Synthesis) -> str:
    blocks = f"{result.ram_bits:,} bits in {result.ram_blocks} blocks"
    return f"{blocks}, and {result.lut_ram:,} of the LUTs"


def _stages(stream: Any) -> list[tuple[str, str]]:
    return [
        (
            "+".join(stage.layers),
            f"{counted(stage.cycles, 'clock')}, "
            + (
                f"{counted(stage.units, 'unit')} of {counted(stage.lanes, 'lane')}"
                if stage.units
                else "a pixel a clock"
            ),
        )
        for stage in (stream.stages if stream else ())
    ]


def _framing(framing: Any) -> list[tuple[str, str]]:
    if not framing:
        return []
    return [
        ("Results", f"one every {counted(framing.hop, 'sample')}, of the last {framing.window:,}")
    ]


def _latency(cycles: int, stream: Any) -> str:
    if stream:
        frames = (
            f"a frame of {counted(stream.beats, 'beat')} every {counted(stream.interval, 'clock')}"
        )
        return f"latency {cycles:,}, {frames}"
    return f"latency {cycles} at one sample a clock" if cycles else "combinational"


def _port(port: Any) -> str:
    bits = f" [{port.width - 1}:0]" if port.width > 1 else ""
    return f"{port.direction}{bits} {port.name}"
