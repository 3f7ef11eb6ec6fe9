"""Exact, discrete improvement of a trained LUT network, and the last cuts that make it fit.

A row's sensitivity to a node is the change in its loss when that node's output flips. Summed by
table address and by candidate source, the sensitivities give the best table for every way to move
one pin, all at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import Strategy
from lutnet.train.heads import ValueHead
from lutnet.train.kernels import flips
from lutnet.train.kernels.lut import Floats
from lutnet.train.trainer.hard import HardNetwork
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lut_network import LutNetwork
from lutnet.train.trainer.penalty import value_costs
from lutnet.train.trainer.shapes import BudgetError

_MOST_BYTES = 500_000_000
_ROWS = (40_000, 200_000)
_FEW_ROWS = 10_000
_ROWS_IN_CACHE = 70_000  # With more, each row takes longer to tally.
_AMPLE_ROWS_A_NODE = 400
_LEAST_ROWS_A_NODE = 100  # With fewer, a sweep would fit the noise in them.
_SLIGHT = (
    0.005  # Rows with less than this share of the greatest sensitivity are not worth tallying.
)
_SWEEPS = 3
_GROWTH = 0.15  # The most that a trade adds, as a share of the budget.
_SMALL_CUT = 0.03  # Of the budget.
_SPLICE_SHARE = 0.4
_FEWEST_ROWS = 256
_LEAST_CUTTING_WORK = 2e8
_PASS_WORK = 2  # The most work of one pass over all nodes, as a multiple of the training's.
_CUTTING_WORK = 3  # The same for all the search that makes the design fit.


@dataclass
class _Survey:
    """What one node could do instead. Losses are relative to the node giving 0 on every row."""

    sensitivities: Floats
    sums: Floats
    totals: Floats
    losses: Floats
    """[pin, source], under the best table for that move."""


class Refiner:
    def __init__(self, job: TrainingJob, hard: HardNetwork, limit: float) -> None:
        """No search goes on past the work `limit`."""
        self.job, self.hard, self.limit = job, hard, limit
        self.costs = value_costs(job, hard.network)
        # Moves are chosen on these rows, and must also pay on the others.
        self.chosen_on = 3 * len(hard.losses) // 4
        self.work = 0.0
        """Spent so far, in the units of `lutnet.train.trainer.effort`."""
        self._counted: tuple[bytes, MappedDesign] | None = None
        self._strategy: Strategy | None = None
        self._late = 0
        """The levels by which the design was over its limits before any trade."""

    def area(self) -> int:
        return self._design().footprint

    def _design(self) -> MappedDesign:
        hard = self.hard
        design = hard.pins.tobytes() + hard.tables.tobytes()
        if self._counted is None or self._counted[0] != design:
            hard.write_back()
            self._counted = design, self.job.design(hard.network.model, self._strategy)
            self.work += 3e5 + 1e3 * hard.size + 1e4 * hard.live.sum()
        return self._counted[1]

    @contextmanager
    def keeping_time(self) -> Iterator[None]:
        """Undo the changes made inside if they take the design over its limit on depth or time."""
        before = self.hard.pins.copy(), self.hard.tables.copy()
        was_in_time = self.job.levels is not None and not self._design().excess_levels
        yield
        if was_in_time and self._design().excess_levels:
            self.hard.reset(*before)

    def calibrate(self) -> None:
        """Fit what the count of each value head stands for."""
        for job, head, objective, _, sums in self.hard.network.readouts:
            if isinstance(head, ValueHead) and job.training_set.value_scale:
                mean, deviation = job.training_set.value_scale
                counts = self.hard.counts[:, sums.start]
                values = objective.targets[: len(counts), 1].astype(np.float64)
                head.calibrate(counts, mean + deviation * values)
        self._counted = None

    def sweep(self) -> int:
        """Give each node its best move that needs no new logic; return how many had one."""
        nodes = takewhile(lambda _: self.work < self.limit, range(self.hard.size))
        return sum(self._improve(node) for node in nodes if self.hard.live[node])

    def shrink(self) -> None:
        """Remove what is missed least for its area, until the design fits.

        Readers move to the best other source for as long as there is work left to search for it.
        The rest is cut without search, in a few passes that each cut more boldly.
        """
        hard, boldness = self.hard, 0.5
        while self.job.luts is not None and (excess := self.area() - self.job.luts) > 0:
            if self.job.levels is not None:
                # One late path can force a far larger mapping, which a small cut may undo.
                # Its carry blocks alone can be more than all that there is to cut.
                over = self._design().luts - self.job.luts
                excess = min(excess, max(over // 3, int(_SMALL_CUT * self.job.luts) + 1))
            if self.work + hard.live.sum() * self._survey_work() < self.limit:
                for value in self._least_missed(self._regrets(), excess):
                    self._remove(value)
            else:
                hard.make_constant(self._least_missed(hard.influences(), boldness * excess))
                boldness *= 1.4

    def _least_missed(self, regrets: NDArray[np.float64], luts: float) -> NDArray[np.int64]:
        """The values with the least regret for each LUT that they take, enough to save `luts`."""
        hard = self.hard
        savings = np.where(hard.groups >= 0, 1.0, self.costs * (hard.readers > 0))
        savings += hard.live * (self.costs * (hard.readers == 1))[hard.pins].sum(axis=1)
        savings[(hard.groups >= 0) & ((hard.tables == 0) | hard.entries_of(hard.tables).all(1))] = 0
        useful = np.flatnonzero(savings)
        if not len(useful):
            raise BudgetError(self.job.luts or 0, self.area())
        order = useful[np.argsort(regrets[useful] / savings[useful], kind="stable")]
        return order[: np.searchsorted(np.cumsum(savings[order]), luts) + 1]

    def trade_until(self, work: float, luts: int, generator: np.random.Generator) -> None:
        """Trades change little, so all are mapped with the strategy that is best at first."""
        self._strategy, self._late = self._design().strategy, self._design().excess_levels
        while self.work < work:
            self.trade(luts, generator)
        self._strategy = self._counted = None
        self.shrink()

    def trade(self, luts: int, generator: np.random.Generator) -> None:
        """Add some logic and remove the least useful; keep it if it is better and no later."""
        hard = self.hard
        before = hard.pins.copy(), hard.tables.copy()
        loss = hard.losses.sum(dtype=np.float64)
        additions = 1 + int(generator.random() * (_GROWTH * luts + luts - self.area()))
        for node in generator.choice(np.flatnonzero(hard.live), additions):
            if generator.random() < _SPLICE_SHARE:
                self._splice(node, generator)
            else:
                self._improve(node, spend=True)
        self.sweep()
        self.shrink()
        self.sweep()
        self.shrink()
        if hard.losses.sum(dtype=np.float64) > loss or self._design().excess_levels > self._late:
            hard.reset(*before)

    def _splice(self, node: int, generator: np.random.Generator) -> None:
        """Put an unread hidden node before a pin of `node`: first as a wire, then as is best."""
        hard, pins = self.hard, self.hard.pins_of(node)
        pin = generator.integers(len(pins))
        spares = np.flatnonzero(((hard.reach > pins[pin]) & ~hard.live)[: hard.reach[node]])
        if not len(spares):
            return
        spare = generator.choice(spares)
        spare_pins = generator.choice(np.flatnonzero(self._free(spare)), len(pins))
        wire = np.arange(1 << len(pins)) % 2 == 1
        spare_pins[0], pins[pin] = pins[pin], spare
        hard.edit(spare, spare_pins, np.uint64(hard.table_of(wire)))
        hard.edit(node, pins, hard.tables[node])
        for _ in spare_pins:
            if not self._improve(spare):
                break

    def _survey(self, node: int, sensitivities: Floats) -> _Survey:
        hard = self.hard
        k, reach = hard.pins.shape[1], hard.reach[node]
        sums = np.empty((1 << k, -(-reach // 32) * 32), np.float32)
        totals, losses = np.empty(1 << k, np.float32), np.empty((k, reach), np.float32)
        addresses = hard.addresses(hard.pins_of(node))
        chosen = sensitivities[: self.chosen_on]
        sizes = np.abs(chosen)
        chosen = chosen * (sizes > _SLIGHT * sizes.max())
        flips.tally(hard.packed, addresses, chosen, sums, totals)
        slowing = max(1, len(sensitivities) / _ROWS_IN_CACHE)
        self.work += self._survey_work() + slowing * np.count_nonzero(chosen) * reach / 200
        flips.best_losses(sums, totals, losses)
        return _Survey(sensitivities, sums, totals, losses)

    def _survey_work(self) -> float:
        """The least work of one survey."""
        hard = self.hard
        return float(max(2e4, 20 * hard.size) + len(hard.losses) * _work_a_row(hard.network))

    def _free(self, node: int) -> NDArray[np.bool_]:
        """The sources that `node` can read at no cost in area or depth."""
        hard = self.hard
        free = np.asarray((hard.readers > 0) | (self.costs == 0))[: hard.reach[node]]
        free[: hard.bits] &= hard.readable_bits(node)
        return free

    def _moved(
        self, node: int, survey: _Survey, pin: int, source: int
    ) -> tuple[NDArray[np.int32], np.uint64]:
        """The pins and the best table of `node` with `source` on `pin`."""
        addresses = np.arange(len(survey.totals))
        partners = addresses ^ 1 << pin
        where_set = survey.sums[addresses, source] + survey.sums[partners, source]
        either = survey.totals + survey.totals[partners]
        sensitivities = np.where(addresses >> pin & 1, where_set, either - where_set)
        # An entry with little evidence keeps what gradient descent, on far more rows, gave it.
        inertia = np.abs(survey.sensitivities).max() / 2
        old = self.hard.entries_of(self.hard.tables[node])[addresses]
        pins = self.hard.pins_of(node)
        pins[pin] = source
        return pins, np.uint64(self.hard.table_of(sensitivities < np.where(old, inertia, -inertia)))

    def _improve(self, node: int, *, spend: bool = False) -> bool:
        """Make the best move of `node` if it pays; with `spend`, to a new comparator too."""
        hard = self.hard
        survey = self._survey(node, hard.sensitivities(node))
        allowed = self._free(node)
        allowed[: hard.bits] |= spend & hard.readable_bits(node)
        losses = np.where(allowed, survey.losses, np.inf)
        best = np.unravel_index(losses.argmin(), losses.shape)
        for pin, source in (best, (0, hard.pins[node, 0])):
            pins, table = self._moved(node, survey, int(pin), int(source))
            flipped = hard.entries_of(table)[hard.addresses(pins)] - hard.values[node].view(np.int8)
            changes = survey.sensitivities * flipped
            if changes[self.chosen_on :].sum() < 0 and changes.sum() < 0:
                hard.edit(node, pins, table)
                return True
        return False

    def _regrets(self) -> NDArray[np.float64]:
        """For each value, the loss that doing without it would add."""
        hard = self.hard
        regrets = np.zeros(hard.size)
        for node in np.flatnonzero(hard.live).tolist():
            survey = self._survey(node, hard.sensitivities(node))
            now = np.minimum(survey.totals, 0).sum()
            losses = np.where(self._free(node), survey.losses, np.inf)
            losses[np.arange(len(losses)), hard.pins_of(node)] = np.inf
            np.add.at(regrets, hard.pins_of(node), np.minimum(losses.min(axis=1), 0) - now)
            if hard.groups[node] >= 0:
                regrets[node] = min(0, survey.totals.sum()) - now
        return regrets

    def _remove(self, value: int) -> None:
        """Make a vote constant, or move every reader of another value elsewhere."""
        hard = self.hard
        if self.work >= self.limit:
            return
        if hard.groups[value] >= 0:
            self.work += self._survey_work()
            entries = np.full(1 << hard.pins.shape[1], hard.sensitivities(value).sum() < 0)
            hard.edit(value, np.zeros_like(hard.pins[value]), np.uint64(hard.table_of(entries)))
            return
        for node, pin in np.argwhere((hard.pins == value) & hard.live[:, None]):
            survey = self._survey(node, hard.sensitivities(node))
            losses = np.where(self._free(node), survey.losses[pin], np.inf)
            losses[value] = np.inf
            hard.edit(node, *self._moved(node, survey, pin, int(losses.argmin())))


def _work_a_row(network: LutNetwork) -> float:
    saturating = network.counter.parts if network.counter.stages else 0
    return 0.3 + (0.55 + 0.04 * saturating) * network.groups


def _without_search(job: TrainingJob, network: LutNetwork, rows: int) -> Refiner | None:
    """A refiner that only cuts, if so few of the `rows` carry the loss that a search fits noise.

    That happens with many classes, where most rows are plainly right.
    """
    if len(network.readouts) > 1 or network.groups == 1:
        return None
    hard = HardNetwork(network, job.training_set, min(rows, _FEW_ROWS))
    losses = hard.losses.astype(np.float64) + 1e-12
    telling = rows * losses.mean() ** 2 / np.mean(losses**2)
    is_noisy = telling < min(rows, _LEAST_ROWS_A_NODE * hard.live.sum())
    return Refiner(job, hard, 0) if is_noisy else None


def refine(job: TrainingJob, network: LutNetwork, work: float, seen: int, seed: int) -> None:
    """Improve `network` in place for about `work`, and leave it within the job's budget.

    Training showed it `seen` samples, which bounds the work of making it fit.
    """
    size, nodes = network.firsts[-1], network.firsts[-1] - network.firsts[0]
    affordable = _PASS_WORK * seen / (_work_a_row(network) + size / 200)
    rows = min(np.clip(_AMPLE_ROWS_A_NODE * nodes, *_ROWS), max(_FEWEST_ROWS, affordable))
    rows = int(min(rows, len(job.training_set), _MOST_BYTES // size))
    limit = work + max(_LEAST_CUTTING_WORK, _CUTTING_WORK * seen * nodes)
    refiner = _without_search(job, network, rows)
    is_noisy = refiner is not None
    # On noise, a search for the best cuts loses more than it saves, unless there is much to cut.
    if refiner is None or (job.luts and refiner.area() > (1 + _SMALL_CUT) * job.luts):
        refiner = Refiner(job, HardNetwork(network, job.training_set, rows), limit)
    refiner.shrink()
    if not is_noisy and rows >= _LEAST_ROWS_A_NODE * refiner.hard.live.sum():
        with refiner.keeping_time():
            for _ in range(_SWEEPS):
                if refiner.work >= work or not refiner.sweep():
                    break
            refiner.shrink()
        if job.luts is not None and refiner.work < work:
            with refiner.keeping_time():
                refiner.trade_until(work, job.luts, np.random.default_rng(seed))
    # Least squares would undo another loss, such as that of a quantile.
    if any(each.training_set.value_scale for each in job.outputs) and not job.training_set.own_loss:
        refiner.calibrate()
        # The logic that scales a count to a declared word changes with what the count stands for.
        while job.luts is not None and refiner.area() > job.luts:
            refiner.shrink()
            refiner.calibrate()
    refiner.hard.write_back()
