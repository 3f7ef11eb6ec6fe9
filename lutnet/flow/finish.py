"""From a model to the report: the steps that `run` and `build` share."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lutnet import __version__
from lutnet.board.description import Board
from lutnet.board.implement import implement
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.flow.folder import BOARD, PAGE, REPORT, Folder, as_json, checksum
from lutnet.flow.hardware import (
    files_of,
    require_agreement,
    rtl_checksum,
    sources_with,
    write_files,
)
from lutnet.flow.page import page
from lutnet.flow.recipe import Recipe
from lutnet.flow.report import InputWords, Report
from lutnet.flow.result import ModelResult
from lutnet.flow.training import Training
from lutnet.hardware import HardwareOptions
from lutnet.verification.formal.prove import prove_design
from lutnet.verification.verify import verify_design

_OF_TRAINING = {*ModelResult.model_fields, "validation", "train_samples"}


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] = round(time.perf_counter() - start, 2)


def finish(
    folder: Folder,
    design: Design,
    recipe: Recipe,
    board: Board | None,
    words: Words | None,
    training: Training | None,
    timed: Stopwatch,
    measures: Mapping[str, Any] | None = None,
) -> Report:
    """Generate, verify, count and report. `words` are the test samples.

    `measures`, if given, were taken on `words` and replace those from training. Nothing is written
    unless the design is within its budget, fits its board and meets its clock. A bitstream is
    written only if verification finds no mismatch.
    """
    built = None
    if board:
        with timed("build"):
            built = implement(design, board, recipe.clock, recipe.baud, recipe.seed)
        folder.claim(built.files)
        design = built.design
        taken = HardwareOptions.model_fields.keys() - {"clock"}
        recipe = recipe.changed(design.options.model_dump(include=taken))
    else:
        design.require_time()
    with timed("generate"):
        files = files_of(design, recipe, words)
    sources = sources_with(folder, files)
    with timed("verify"):
        verification = verify_design(
            design, words, simulator=recipe.simulator, seed=recipe.seed, sources=sources
        )
    if recipe.formal:
        with timed("prove"):
            verification = verification.with_proof(prove_design(design, words, sources=sources))
    with timed("synth"):
        design.require_budget()
    write_files(folder, files)

    built, ports, synthesis = (
        None if verification.mismatches else built,
        design.ports,
        design.synthesis,
    )
    counts = {
        "luts",
        "footprint",
        "sites",
        "ffs",
        "carry",
        "levels",
        "depth",
        "ram_bits",
        "ram_blocks",
        "lut_ram",
        "parts",
    }
    report = Report(
        **(training.model_dump(include=_OF_TRAINING) if training else {}) | dict(measures or {}),
        **synthesis.model_dump(include=counts),
        latency_cycles=ports.latency,
        estimated_ns=round(design.latency_ns, 2),
        delay_model=design.options.family.delays.source,
        wrapper=ports.wrapper,
        interval_cycles=ports.interval,
        framing=ports.framing,
        stream=ports.stream,
        mismatches=verification.mismatches,
        fmax_mhz=built.build.fmax_mhz if built else None,
        target=recipe.target,
        budget=recipe.luts,
        estimated_luts=design.luts,
        inputs=InputWords.of(design.network),
        verification=verification,
        build=built.build if built else None,
        seconds=timed.seconds,
        model_sha256=checksum(design.model_file),
        rtl_sha256=rtl_checksum(sources),
        versions={"lutnet": __version__, "synthesis": synthesis.tool},
        recipe=recipe,
    ).standing_for(design.network, folder.path)
    results = {PAGE: page(report, design.network, ports, training), REPORT: as_json(report)}
    folder.write((built.files if built else {}) | results, outdated=folder.own(REPORT, PAGE, BOARD))
    require_agreement(verification, report)
    return report
