"""Accuracy on simulated chips whose stored bits have errors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lutnet.data.load import Data
from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.targets import Value
from lutnet.data.words import quantise
from lutnet.errors import LutnetError
from lutnet.flow.folder import Place, as_json, claim_in, output_folder
from lutnet.flow.hardware import open_design, training_run
from lutnet.flow.held_out import held_out
from lutnet.flow.predict import Model, open_model, read_samples
from lutnet.flow.recipe import Recipe
from lutnet.measures import MEASURE_NAMES, Measure
from lutnet.netlist.network import Network
from lutnet.options import as_list, check_least, no_effect
from lutnet.record import Record
from lutnet.studies.faults.chips import Chips, ScoredMemory, Spread
from lutnet.studies.faults.fabric import FabricMemory
from lutnet.studies.faults.memory import NetworkMemory
from lutnet.studies.faults.profiles import Energy, ErrorMap, energy_saved, read_curve
from lutnet.studies.faults.upsets import checked_fabric
from lutnet.studies.plots import as_png, new_figure

RATES = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_TOLERANCE = 0.01
MAX_CHIPS = 100_000
FAULTS = ("faults.json", "faults.png")


class Profiled(Spread):
    map: str


class Faults(Record):
    """faults.json."""

    measure: Measure
    """What `clean` and each `accuracy` are."""
    clean: float
    samples: int
    test_rows_in_training: int | None = None
    """The samples that repeat a training row; None if that is not known."""
    bits: int
    """The number of stored bits that can flip."""
    layers: dict[str, int]
    seed: int
    rates: list[Spread]
    maps: list[Profiled]
    energy: Energy | None


def faults(
    model: Model | ScoredMemory,
    data: Data | None = None,
    out: Place | None = None,
    *,
    rate: float | Sequence[float] | None = None,
    chips: int = 50,
    samples: int | None = None,
    seed: int = 0,
    error_map: Place | Sequence[Place] = (),
    first_row: int | None = None,
    voltage: Place | None = None,
    tolerance: float = _TOLERANCE,
    netlist: bool = False,
) -> Faults:
    """Measure accuracy under errors in tables and weights.

    Each simulated chip has its own flipped bits. Rows that the model was trained on are left out.

    The stored bits are the entries of tables and the signs of weights. Thresholds, biases, wiring
    and the head are not stored, and nor are an imported model's constant multipliers, so study
    those with `netlist`. A chip's errors at one rate include those at every lower rate.

    An error map has rows of memory cells, as a .npy or CSV file, or as an .npz file with the arrays
    zero_to_one and one_to_zero. The stored bits fill the cells in order and wrap round. A voltage
    curve has the columns voltage and rate, and is interpolated on a log scale. Energy goes as the
    square of the voltage, unless the file has a column for it.

    Args:
        model: A model file, its folder or a Network; or the memory of a torch model.
        data: The labelled samples. By default, the training run's test samples.
        out: A folder for faults.json and its plot. By default, nothing is written.
        rate: Bit error rates, such as 0.01. By default, eight from 0.0001 to 0.2.
        chips: How many chips to simulate.
        error_map: A file with each memory cell's chance of an error.
        first_row: The row of the error map where the model starts. By default, a random one.
        voltage: A CSV file of voltage,rate, from which the energy saved is found.
        tolerance: The accuracy that may be lost as the voltage falls.
        netlist: Flip the bits of the design's synthesised LUTs, and not of the model.
    """
    paths = as_list(error_map)
    rates = np.ravel((() if paths or voltage else RATES) if rate is None else rate).tolist()
    if voltage is None and tolerance != _TOLERANCE:
        raise no_effect("tolerance", "limits the loss along a --voltage curve")
    _check_study(rates, chips, samples, seed, tolerance)
    if first_row is not None and not paths:
        raise LutnetError("--first-row places the model in an error map, so it needs --error-map.")
    if isinstance(model, ScoredMemory) and (data is not None or samples or netlist):
        raise LutnetError("A memory has its own samples and no netlist. Name the folder as `out=`.")
    if not (rates or paths or voltage):
        raise LutnetError("Give at least one rate, an error map or a voltage curve.")
    maps = [ErrorMap.read(Path(path).expanduser()) for path in paths]
    curve = None if voltage is None else read_curve(Path(voltage).expanduser())
    claim_in(out, *FAULTS)

    memory, repeats = _memory(model, data, samples, seed, netlist)
    if not len(memory.bits):
        raise LutnetError("This model stores no table and no weight, so no bit can flip.")
    simulated = Chips(memory, chips, seed)
    profiled = simulated.under([each.laid_out(simulated, first_row) for each in maps])
    result = Faults(
        measure=memory.measure,
        clean=simulated.clean,
        samples=memory.samples,
        test_rows_in_training=repeats,
        bits=len(memory.bits),
        layers=dict(memory.parts),
        seed=seed,
        rates=simulated.at_rates(rates),
        maps=[Profiled(**dict(s), map=str(path)) for s, path in zip(profiled, paths, strict=True)],
        energy=energy_saved(simulated, curve, tolerance) if curve else None,
    )
    if out is not None:
        with output_folder(out) as folder:
            folder.write(dict(zip(FAULTS, (as_json(result), plot_faults(result)), strict=True)))
    return result


def _memory(
    model: Model | ScoredMemory, data: Data | None, most: int | None, seed: int, netlist: bool
) -> tuple[ScoredMemory, int | None]:
    """The stored bits to simulate, and the number of samples that repeat a training row."""
    if isinstance(model, ScoredMemory):
        return model, None
    if netlist and isinstance(model, Network):
        raise LutnetError("`netlist` needs the folder of a design, not a Network.")
    design = open_design(model) if netlist else None  # type: ignore[arg-type]
    network = design.network if design else open_model(model)
    network.require_no_framing("The effect of bit errors")
    recipe = training_run(model, network).recipe
    test = held_out(model, network, _labelled(recipe, network, data), data)
    if most is not None:
        test = test.take(some_rows(len(test.rows), most, seed))
    samples = test.samples
    assert samples.targets is not None
    words, balance = quantise(network.inputs, samples), bool(recipe.balance)
    if design:
        fabric = checked_fabric(design, words)
        return FabricMemory(fabric, network, words, samples.targets, balance), test.repeats
    return NetworkMemory(network, words, samples.targets, balance), test.repeats


def _labelled(recipe: Recipe, network: Network, data: Data | None) -> Samples:
    if data is not None:
        return read_samples(network, data, labelled=True)
    if recipe.data is not None:
        samples = recipe.load(recipe.data, recipe.test).test
        if samples.target == network.target or isinstance(network.target, Value):
            return samples
    raise LutnetError(
        "Name the labelled DATA to measure on: the model's own test data was not found."
    )


def _check_study(
    rates: Sequence[float], chips: int, samples: int | None, seed: int, tolerance: float
) -> None:
    for name, share in [*(("rate", rate) for rate in rates), ("tolerance", tolerance)]:
        if not 0 <= share <= 1:
            raise LutnetError(f"A {name} is a share from 0 to 1, as 0.01 for 1%, not {share:g}.")
    if not 1 <= chips <= MAX_CHIPS:
        raise LutnetError(f"There can be 1 to {MAX_CHIPS:,} chips, not {chips}.")
    check_least(1, samples=samples)
    check_least(0, seed=seed)


def plot_faults(result: Faults) -> bytes:
    from matplotlib.ticker import PercentFormatter

    figure = new_figure(11 if result.energy else 7)
    axes, *others = figure.subplots(1, 2 if result.energy else 1, sharey=True, squeeze=False)[0]

    def band(on: Any, places: Sequence[float], spreads: Sequence[Spread]) -> None:
        worst, best = [each.worst for each in spreads], [each.best for each in spreads]
        on.fill_between(places, worst, best, alpha=0.2, label="Worst chip to best")
        means, deviations = [s.accuracy for s in spreads], [s.deviation for s in spreads]
        on.errorbar(places, means, deviations, fmt="o-", ms=4, label="Mean and deviation")

    rates = sorted(result.rates, key=lambda spread: spread.rate)
    if not rates and result.energy:
        rates = sorted(result.energy.curve, key=lambda spread: spread.rate)
    if rates:
        band(axes, [spread.rate for spread in rates], rates)
    for number, spread in enumerate(result.maps, 1):
        axes.errorbar(
            spread.rate, spread.accuracy, spread.deviation, fmt="s", label=f"Map {number}"
        )
    shown = [spread.rate for spread in (*rates, *result.maps)]
    if min(shown) > 0:
        axes.set_xscale("log")
    elif max(shown) > 0:
        axes.set_xscale("symlog", linthresh=min(filter(None, shown)))
    axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.set_xlabel(f"Bit error rate, of {result.bits:,} bits")
    axes.set_ylabel(MEASURE_NAMES[result.measure])
    if result.measure != "r2":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if result.energy:
        band(others[0], [point.saved for point in result.energy.curve], result.energy.curve)
        limit = others[0].axhline(
            result.clean - result.energy.tolerance, color="red", linewidth=0.8
        )
        others[0].legend([limit], ["The loss allowed"], loc="lower left")
        others[0].xaxis.set_major_formatter(PercentFormatter(1))
        others[0].set_xlabel("Energy saved")
    for each in figure.axes:
        each.axhline(result.clean, color="grey", linestyle="--", label="No errors")
        each.grid(alpha=0.3)
    axes.legend(loc="lower left")
    return as_png(figure)
