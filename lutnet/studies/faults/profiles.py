"""What a user has measured of a memory: a map of its errors, and their rate against voltage."""

import csv
import warnings
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.sources import DAMAGED
from lutnet.errors import LutnetError
from lutnet.record import Record
from lutnet.studies.faults.chips import Chances, Chips, Spread

_DIRECTIONS = ("zero_to_one", "one_to_zero")
_HALVINGS = 5


@dataclass(frozen=True)
class ErrorMap:
    """Each cell's chance of misreading a stored 0, and a stored 1, as [row, column]."""

    zero_to_one: NDArray[np.float64]
    one_to_zero: NDArray[np.float64]

    @classmethod
    def read(cls, path: Path) -> "ErrorMap":
        """One array for both directions (.npy or CSV), or an .npz with an array for each."""
        try:
            if path.suffix.lower() == ".npz":
                with np.load(path) as archive:
                    if not set(_DIRECTIONS).issubset(archive):
                        raise LutnetError(f"{path} needs the arrays {' and '.join(_DIRECTIONS)}.")
                    arrays = [archive[name] for name in _DIRECTIONS]
            elif path.suffix.lower() == ".npy":
                arrays = [np.load(path)] * 2
            else:
                with warnings.catch_warnings(action="ignore"):  # Of an empty file.
                    arrays = [np.loadtxt(path, delimiter=",", ndmin=2, encoding="utf-8-sig")] * 2
            low, high = (np.asarray(array, np.float64, order="C") for array in arrays)
        except (*DAMAGED, ValueError, TypeError) as error:
            raise LutnetError(f"Cannot read the error map {path}: {error}") from None
        if low.shape != high.shape or low.ndim not in (1, 2) or not low.size:
            raise LutnetError(f"{path} should hold rows of cells, not the shape {high.shape}.")
        if not all(((array >= 0) & (array <= 1)).all() for array in (low, high)):
            raise LutnetError(f"{path} should hold each cell's chance of an error, from 0 to 1.")
        return cls(low.reshape(len(low), -1), high.reshape(len(high), -1))

    def laid_out(self, chips: Chips, row: int | None) -> Chances:
        """The stored bits fill the cells in order and wrap round, from `row` or a random row."""
        bits, (rows, columns) = chips.memory.bits, self.zero_to_one.shape
        if row is not None and not 0 <= row < rows:
            raise LutnetError(f"The error map has rows 0 to {rows - 1}, and no row {row}.")

        def chances(chip: int) -> NDArray[np.float64]:
            rng = np.random.default_rng((chips.seed, chip, 1))
            first = rng.integers(rows) if row is None else row
            cells = (first * columns + np.arange(len(bits))) % (rows * columns)
            return np.where(bits, self.one_to_zero.take(cells), self.zero_to_one.take(cells))

        return chances


class Supply(NamedTuple):
    voltage: float
    rate: float
    energy: float


class OperatingPoint(Spread):
    voltage: float
    saved: float
    """The share of the memory's energy that is saved, against the curve's highest voltage."""


class Energy(Record):
    tolerance: float
    """The most mean accuracy that may be lost."""
    lowest: OperatingPoint | None
    """The lowest voltage within it; None if even the highest is not."""
    curve: list[OperatingPoint]


def read_curve(path: Path) -> list[Supply]:
    """A CSV file of `voltage`, `rate` and perhaps `energy`, from the highest voltage down."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file, skipinitialspace=True))
        points = []
        for row in rows:
            voltage, rate = float(row["voltage"]), float(row["rate"])
            points.append(Supply(voltage, rate, float(row.get("energy", voltage**2))))
    except OSError as error:
        raise LutnetError(f"Cannot read the voltage curve {path}: {error.strerror}.") from None
    except (KeyError, TypeError, ValueError, OverflowError, csv.Error):
        raise LutnetError(
            f"{path} should be a CSV file of numbers, under the heading voltage,rate or "
            "voltage,rate,energy."
        ) from None
    for voltage, rate, energy in points:
        if not (0 < voltage < np.inf and 0 < energy < np.inf and 0 <= rate <= 1):
            raise LutnetError(
                f"{path}: voltage and energy are above 0 and a rate runs from 0 to 1, which does "
                f"not hold at voltage {voltage:g}, rate {rate:g}."
            )
    if len({point.voltage for point in points}) < max(2, len(points)):
        raise LutnetError(f"{path} needs two or more voltages, each listed once.")
    return sorted(points, reverse=True)


def energy_saved(chips: Chips, curve: list[Supply], tolerance: float) -> Energy:
    """Lower the voltage until the mean score has fallen by more than `tolerance`."""

    def simulated(supplies: list[Supply]) -> list[OperatingPoint]:
        spreads = chips.at_rates([supply.rate for supply in supplies])
        return [
            OperatingPoint(**dict(spread), voltage=voltage, saved=1 - energy / curve[0].energy)
            for spread, (voltage, _, energy) in zip(spreads, supplies, strict=True)
        ]

    def holds(point: OperatingPoint) -> bool:
        return chips.clean - point.accuracy <= tolerance + 1e-12

    points = simulated(curve)
    lowest = points[0] if holds(points[0]) else None
    for (high, low), point in zip(pairwise(curve), points[1:] if lowest else (), strict=False):
        if holds(point):
            lowest = point
            continue
        # Bisect on a log scale, since the error rate grows exponentially as the voltage falls. That
        # is not possible from a rate of 0.
        for _ in range(_HALVINGS if high.rate else 0):
            middle = Supply(*np.sqrt(np.multiply(high, low)).tolist())
            if holds(between := simulated([middle])[0]):
                high, lowest = middle, between
            else:
                low = middle
        break
    return Energy(tolerance=tolerance, lowest=lowest, curve=points)
