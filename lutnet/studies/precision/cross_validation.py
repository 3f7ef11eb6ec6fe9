"""A linear learner's cross-validated accuracy at each reading, training and testing precision."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, product

import numpy as np

from lutnet.record import Record
from lutnet.studies.precision.learners import DOUBLE, Learner, Task, Trainings

FOLDS = 4
MANTISSAS = (*range(2, 11), 23, DOUBLE)
# A tie goes to the earlier scale, so 1 is first: multiplying by it is exact at any precision.
SCALES = (1.0, 0.1, 10.0, 0.01, 1e-3, 1e-4, 1e-5)
EPOCHS = range(5, 21)


class Hyperparameters(Record):
    rate: float
    cost: float | None
    """The SVM's C."""
    epochs: int


class Precision(Record):
    """Mantissa bits, without the hidden one."""

    read: int
    train: int
    test: int


def deal(classes: np.ndarray, seed: int) -> np.ndarray:
    """Each sample's fold. Every class is spread evenly."""
    order = np.random.RandomState(seed % 2**32).permutation(len(classes))
    folds = np.empty(len(classes), int)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % FOLDS
    return folds


def tune(
    task: Task, learner: Learner, folds: np.ndarray, tick: Callable[[], None] = lambda: None
) -> list[Hyperparameters]:
    """Settings for each fold, cross-validated on the other folds alone; then for all samples."""
    grid = list(product(SCALES, SCALES if learner == "svm" else [1.0]))
    rates, costs = np.transpose(grid)
    pairs = list(combinations(range(FOLDS), 2))
    members = np.array([~np.isin(folds, pair) for pair in pairs])
    trainings = Trainings(task, learner, members, rates=rates, costs=costs)
    right = np.zeros((FOLDS, len(grid), len(EPOCHS)), int)
    for epoch in range(1, EPOCHS[-1] + 1):
        trainings.epoch()
        for model, pair in enumerate(pairs if epoch in EPOCHS else []):
            for unseen, judge in pair, pair[::-1]:
                right[unseen, :, EPOCHS.index(epoch)] += trainings.correct(model, folds == judge)
        tick()
    bests = [np.unravel_index(table.argmax(), table.shape) for table in (*right, right.sum(0))]
    return [
        Hyperparameters(
            rate=rates[lane], cost=costs[lane] if learner == "svm" else None, epochs=EPOCHS[column]
        )
        for lane, column in bests
    ]


def _trained(
    task: Task,
    learner: Learner,
    members: np.ndarray,
    settings: Sequence[Hyperparameters],
    tick: Callable[[], None] = lambda: None,
    **mantissas: np.ndarray,
) -> Trainings:
    rates, costs = [[own.rate] for own in settings], [[own.cost or 1] for own in settings]
    trainings = Trainings(task, learner, members, rates=rates, costs=costs, **mantissas)
    for epoch in range(EPOCHS[-1]):
        if any(active := [epoch < own.epochs for own in settings]):
            trainings.epoch(active)
        tick()
    return trainings


def sweep(
    task: Task,
    learner: Learner,
    folds: np.ndarray,
    settings: Sequence[Hyperparameters],
    mantissas: Sequence[int] = MANTISSAS,
    tick: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """Accuracy as [read, train, test]."""
    read, train = np.transpose(list(product(mantissas, repeat=2)))
    members = folds != np.arange(FOLDS)[:, None]
    trainings = _trained(task, learner, members, settings[:FOLDS], tick, read=read, train=train)
    right = [
        sum(trainings.correct(fold, folds == fold, test) for fold in range(FOLDS))
        for test in mantissas
    ]
    return np.array(right).T.reshape(3 * [len(mantissas)]) / len(folds)


def train_on_all(
    task: Task, learner: Learner, settings: Hyperparameters
) -> tuple[np.ndarray, np.ndarray]:
    """The weights [output, feature] and the biases, in double precision."""
    weights = _trained(task, learner, np.ones((1, len(task.x)), bool), [settings]).weights(0)
    return weights[:, :-1, 0], weights[:, -1, 0]


def least_sufficient(
    accuracy: np.ndarray, mantissas: Sequence[int], tolerance: float
) -> tuple[Precision, Precision]:
    """The fewest bits for each stage while the others have the most; and for all three at once.

    Bits suffice if they, and every wider choice, lose at most `tolerance` against the widest. So
    a lucky result among poor ones does not count.
    """
    enough = accuracy >= accuracy[-1, -1, -1] - tolerance - 1e-12
    for axis in range(3):
        enough = np.flip(np.logical_and.accumulate(np.flip(enough, axis), axis), axis)
    alone = [line.argmax() for line in (enough[:, -1, -1], enough[-1, :, -1], enough[-1, -1])]
    together = min(np.argwhere(enough), key=lambda place: sum(mantissas[i] for i in place))

    def precision(place: Iterable[int]) -> Precision:
        read, train, test = (mantissas[i] for i in place)
        return Precision(read=read, train=train, test=test)

    return precision(alone), precision(together)
