"""Holding out a part of the samples, or taking only some."""

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import Samples
from lutnet.data.timeline import overlap
from lutnet.errors import LutnetError


def split(samples: Samples, share: float, seed: int) -> tuple[Samples, Samples]:
    """Return (rest, part), each in the original order, with `share` of every class in the part.

    Each class keeps a sample in the rest, and the part is empty only if `share` is 0. The rows of
    a group stay together, and the shares are then as near as whole groups allow. A window of a
    signal that overlaps one in the part is in neither.
    """
    # NumPy keeps this generator's stream fixed, so a split is the same on every installation.
    random = np.random.RandomState(seed % 2**32)
    classes = samples.strata
    if share == 0:
        held = np.zeros(len(samples), bool)
    elif samples.groups is None:
        held = _held_rows(classes, share, random)
    else:
        held = _held_groups(classes, samples.groups, share, random)
    rest = ~held
    if samples.framing and samples.starts is not None and held.any():
        rest &= ~overlap(samples.starts, samples.starts[held], samples.framing.window)
        if not rest.any():
            raise LutnetError(
                "The signal is too short to hold any of it out. Try a shorter --window."
            )
    return samples.take(rest), samples.take(held)


def _held_rows(
    classes: NDArray[np.intp], share: float, random: np.random.RandomState
) -> NDArray[np.bool_]:
    order = random.permutation(len(classes))
    ends = np.cumsum(np.bincount(classes))
    members = np.split(order[np.argsort(classes[order], kind="stable")], ends[:-1])
    held = np.zeros(len(classes), bool)
    owed = 0.0
    for rows in members:
        owed += share * len(rows)
        count = max(0, min(round(owed), len(rows) - 1))
        held[rows[:count]] = True
        owed -= count
    if not held.any():
        largest = max(members, key=len)
        if len(largest) < 2:
            raise LutnetError(f"{len(classes)} samples are too few to hold any out.")
        held[largest[0]] = True
    return held


def _held_groups(
    classes: NDArray[np.intp], names: NDArray[np.str_], share: float, random: np.random.RandomState
) -> NDArray[np.bool_]:
    """Visit the groups at random, and hold each that brings the classes nearer to their share."""
    groups = np.unique(names, return_inverse=True)[1]
    members = np.split(classes[np.argsort(groups)], np.cumsum(np.bincount(groups))[:-1])
    totals = np.bincount(classes)
    counts, held = np.zeros_like(totals), np.zeros(len(members), bool)
    harm = {}
    for group in random.permutation(len(members)):
        own = np.bincount(members[group], minlength=len(totals))
        if (counts + own < totals).all():
            # How much holding out this group would raise the chi-squared distance between the
            # held-out class counts and the wanted ones.
            harm[group] = (own * (own + 2 * (counts - share * totals)) / totals).sum()
            if harm[group] < 0:
                held[group] = True
                counts += own
    if not harm:
        raise LutnetError(
            f"No group of the {len(members)} can be held out without taking a whole class from "
            "training. The data needs more groups (values of --group, or recordings): the test "
            "part and validation each take some."
        )
    held[min(harm, key=harm.__getitem__)] = True
    return held[groups]


def some_rows(available: int, most: int | None, seed: int = 0) -> NDArray[np.int64]:
    """Up to `most` row numbers, in order. They are random, since a file may be sorted by label."""
    return np.sort(np.random.default_rng(seed).permutation(available)[:most])
