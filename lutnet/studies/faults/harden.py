"""Hardening a design against upsets, by triplicating its most critical logic or all of it."""

import logging
from typing import Any

import numpy as np

from lutnet.api import takes
from lutnet.data.load import TEST_SHARE, Data
from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.words import Words, quantise
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.flow.folder import MODEL, OUT, Place, as_json, output_folder
from lutnet.flow.hardware import (
    MismatchError,
    files_of,
    open_run,
    refuse_another_model,
    rtl_checksum,
    sources_with,
    write_files,
)
from lutnet.flow.held_out import HeldOut, held_out, rows_of
from lutnet.flow.predict import Model, read_samples
from lutnet.flow.recipe import Recipe
from lutnet.netlist.network import Network
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.studies.faults.fabric import input_planes
from lutnet.studies.faults.selection import Sensitivity
from lutnet.studies.faults.upsets import NOT_MODELLED, Exposure, exposure, upsets_in
from lutnet.studies.plots import as_png, new_figure
from lutnet.targets.families import FamilyName
from lutnet.verification.stimulus import directed_words
from lutnet.verification.verify import verify_design

log = logging.getLogger(__name__)

HARDENING = ("hardening.json", "hardening.png")
_TIME = ("depth", "latency", "clock")
_RANKING_SAMPLES, _RANDOM_SAMPLES = 1 << 15, 1 << 12


class Estimate(Record):
    luts: int
    changed: int


class Hardening(Record):
    """hardening.json. `before` and `after` are measured in the synthesised designs."""

    family: FamilyName
    allowance: int | None
    """The greatest footprint; None for whole triplication."""
    before: Exposure
    after: Exposure
    voters: int
    samples: int
    test_rows_in_training: int | None = None
    """The samples that repeat a training row; None if that is not known."""
    mismatches: int
    note: str = NOT_MODELLED
    curve: list[Estimate]
    """Estimates from no triplication to full, on the samples that the logic was ranked on."""
    ranked_on: int
    rtl_sha256: str


@takes(Recipe, "target", "goal", "pipeline", *_TIME, "scores", "output", "name", inherited=True)
def harden(
    model: Model,
    out: Place = OUT,
    *,
    area: float | None = None,
    luts: int | None = None,
    data: Data | None = None,
    test: Data | None = None,
    **options: Any,
) -> Hardening:
    """Triplicate all the logic, or the most critical, and vote.

    The design is verified, and its upsets are measured. All is triplicated, unless `area` or `luts`
    limits it. The data and the options default to those of the training run. Voters add
    levels of logic, and a design that they put over a limit on depth or time is refused.

    On xilinx, ecp5 and gowin a multiplexer gives each vote, so no single upset of a voter matters.
    On the other families the voter is a table, which stays critical itself. Only the core is
    hardened, and streaming cores are refused.

    The copies are marked keep_hierarchy, and on intel also keep and dont_merge, so that synthesis
    does not merge them. That is tested with Yosys only, so check the LUT count in a vendor's tool.

    Args:
        area: The greatest footprint, as a factor on that of the plain design.
        luts: The greatest footprint of the hardened design.
        data: The samples. Logic is chosen on their training part, and measured on their test part.
        test: The samples to measure on, less any that were trained on.
    """
    if area is not None and luts is not None:
        raise LutnetError("Give the allowance as --area or as --luts, not both.")
    if area is not None and not 1 <= area < np.inf:
        raise LutnetError(f"--area is a factor on the LUTs, of 1 or more, not {area:g}.")
    network, recipe, words, _ = open_run(model)
    network.require_no_framing("Redundancy")
    recipe = recipe.for_trained_model(options)
    if recipe.output == "scores":
        raise LutnetError("Hardening protects the class, so it needs --output class.")
    design = Design(network, recipe)
    if network.has_maps or design.is_streamed:
        raise LutnetError("This model is streamed, and only a fully parallel design is hardened.")
    # The run's budget applied to the unhardened design, so drop it.
    plain = design.settled().changed(luts=None, ram=None, cycles=None)

    held = None if test is None else held_out(model, network, read_samples(network, test), test)
    ranking = None
    if data is not None:
        ranking, held = _parts(model, network, data, held)
    elif area is not None or luts is not None:
        if recipe.data is None:
            raise LutnetError("Choosing what to triplicate needs samples: give --data.")
        dataset = recipe.load(recipe.data, recipe.test)
        ranking = _ranking_words(network, dataset.train)
        words = quantise(network.inputs, dataset.test) if words is None else words
    if held:
        words = quantise(network.inputs, held.samples)
    if words is None:
        log.info("No data is given, so upsets are measured on random inputs.")
        words = directed_words(network, _RANDOM_SAMPLES, np.random.default_rng(0))
    if ranking is None:
        ranking = words  # Whole triplication chooses nothing.

    with output_folder(out) as folder:
        has_model = (folder.path / MODEL).exists()
        refuse_another_model(folder, network)
        folder.claim([*HARDENING, f"rtl/{recipe.name}.v"])
        before = _exposure(plain, words)
        allowance = luts if area is None else int(area * plain.area + 1e-9)
        if allowance is not None and allowance < plain.area:
            raise LutnetError(f"The design takes {plain.area} LUTs unhardened, over {allowance}.")
        sensitivity = Sensitivity(plain.logic, input_planes(network, ranking), len(ranking))

        with progress("Choosing the logic"):
            choice = sensitivity.whole() if allowance is None else sensitivity.best(allowance)
        design = plain.changed(choice.cells)
        # The selection counts only LUTs. Shrink it until its carry chains and flip-flops fit too.
        while allowance is not None and choice.cells and (excess := _excess(design, allowance)):
            choice = sensitivity.best(choice.luts - excess)
            design = plain.changed(choice.cells)
        design.require_time()
        design.require_budget()
        if allowance is not None and not choice.cells:
            log.warning(
                "Within this area, the voters would add more upsets than triplication removes."
            )
        after = _exposure(design, words) if choice.cells else before

        sources = sources_with(folder, files := files_of(design, recipe, words))
        verification = verify_design(design, words, seed=recipe.seed, sources=sources)
        write_files(folder, files)
        with progress("Estimating the curve"):
            curve = [Estimate(luts=each.luts, changed=each.changed) for each in sensitivity.curve()]
        result = Hardening(
            family=recipe.target,
            allowance=allowance,
            before=before,
            after=after,
            voters=choice.voters,
            samples=len(words),
            test_rows_in_training=held.repeats if held else None,
            mismatches=verification.mismatches,
            curve=curve,
            ranked_on=len(ranking),
            rtl_sha256=rtl_checksum(sources),
        )
        files = dict(zip(HARDENING, (as_json(result), plot_hardening(result)), strict=True))
        folder.write(
            files if has_model else files | {MODEL: design.model_file} | rows_of(model, network)
        )
    if result.mismatches:
        raise MismatchError(verification.message, result)
    return result


def _excess(design: Design, allowance: int) -> int:
    """How many LUTs to take off the selection.

    While the estimate is over the allowance, it is half of the excess, so as not to overshoot.
    After that it is all of the excess in Yosys's count.
    """
    return max(0, -((allowance - design.footprint) // 2)) or max(0, design.area - allowance)


def _parts(
    model: Model, network: Network, data: Data, test: HeldOut | None
) -> tuple[Words, HeldOut]:
    """The samples to rank on, and those to measure on. Neither needs labels."""
    samples = read_samples(network, data, part="train")
    if test is None:
        test_part = read_samples(network, data)
        test = held_out(model, network, test_part, data)
        if np.array_equal(test_part.values, samples.values, equal_nan=True):
            # The data has no test part. Unless training left one, it is held out here.
            if len(test.rows) == len(samples):
                rows = np.random.default_rng(0).permutation(len(samples))
                test = test.take(rows[: round(TEST_SHARE * len(rows)) or None])
            others = np.setdiff1d(np.arange(len(samples)), test.rows)
            samples = samples.take(others) if len(others) else samples
    return _ranking_words(network, samples), test


def _ranking_words(network: Network, samples: Samples) -> Words:
    return quantise(network.inputs, samples.take(some_rows(len(samples), _RANKING_SAMPLES)))


def _exposure(design: Design, words: Words) -> Exposure:
    return exposure(upsets_in(design, words).ranking)


def plot_hardening(result: Hardening) -> bytes:
    figure = new_figure()
    axes = figure.subplots()
    luts, changed = [p.luts for p in result.curve], [p.changed for p in result.curve]
    axes.plot(luts, [count / result.ranked_on for count in changed], ".-", label="Estimated")
    ends = result.before, result.after
    measured = [end.changed / result.samples for end in ends]
    axes.plot([end.luts for end in ends], measured, "s", label="Measured, before and after")
    axes.set_ylim(bottom=0)
    axes.set_xlabel(f"LUTs of the whole design ({result.family})")
    axes.set_ylabel("Single upsets that change a sample's prediction")
    axes.grid(alpha=0.3)
    axes.legend()
    return as_png(figure)
