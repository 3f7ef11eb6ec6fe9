"""Certified robustness: whether a small change to a sample can alter its class."""

import logging
from collections.abc import Sequence
from typing import Literal

import numpy as np

from lutnet.data.load import Data
from lutnet.data.quantisers import FixedWord, Quantiles, Quantiser, Range
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes, Label
from lutnet.data.words import Words, features_of, quantise
from lutnet.errors import LutnetError
from lutnet.flow.held_out import held_out
from lutnet.flow.predict import Model, open_model, read_labelled_if_possible
from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.network import Network
from lutnet.netlist.unroll import check_unrolled_size, unroll
from lutnet.options import check_choice, check_least, check_timeout, no_effect
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.studies.robustness.decide import DECIDERS, Metric
from lutnet.studies.robustness.formula import Row

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 1_000_000


class Change(Record):
    feature: str
    before: int
    after: int
    """The input word, as is `before`."""
    value: float | str | None
    """A value of the feature that gives the word `after`, if any does."""


class Counterexample(Record):
    """An input within the radius that has another class: the sample with `changes`."""

    predicted: Label
    changes: tuple[Change, ...]
    x: str
    """The whole input as the value of port `x`, in hexadecimal."""


class Verdict(Record):
    sample: int
    """The sample's row in the data, from 0."""
    predicted: Label
    correct: bool | None
    verdict: Literal["robust", "changed", "unknown"]
    proved_radius: int
    """The class is proved not to change within this."""
    counterexample: Counterexample | None


class Robustness(Record):
    """The three accuracies are None if the data has no labels."""

    metric: Metric
    radius: int
    samples: int
    test_rows_in_training: int | None = None
    """The samples that repeat a training row; None if that is not known."""
    robust: int
    changed: int
    unknown: int
    accuracy: float | None
    certified_accuracy: float | None
    """The share of samples that are correct and proved robust."""
    upper_bound: float | None
    """What the certified accuracy would be if every unknown sample were robust."""
    results: tuple[Verdict, ...]


def robustness(
    model: Model,
    data: Data,
    *,
    radius: int = 1,
    metric: Metric | None = None,
    row: int | Sequence[int] | None = None,
    samples: int | None = None,
    seed: int = 0,
    timeout: float = 10.0,
) -> Robustness:
    """Prove that small changes keep a class, or find one that fails.

    Rows that the model was trained on are left out, unless `row` names them.

    Each sample's verdict is robust, changed (with a counterexample) or unknown. Certified accuracy
    is the share of the samples that are both correct and proved robust. The radius is in input
    words, and categories do not move.

    Expect unknown verdicts from a radius of 4 bits on MNIST, from 3 on a dense BNN, and on imported
    fixed-point networks. A regression is refused.

    Args:
        radius: How many bits or steps may change.
        metric: With bits, the radius counts flipped bits of all input words. With steps, every word
            may move that far at once. By default, bits if every word has one bit.
        row: Only these samples, counted from 0.
        timeout: The seconds for each sample, after which it is unknown.
    """
    _check(radius, metric, row, samples)
    check_least(1, samples=samples)
    if seed and samples is None:
        raise no_effect("seed", "draws the --samples")
    check_least(0, seed=seed)
    check_timeout(timeout)
    network = _classifier(model)
    assert isinstance(network.target, Classes)
    labels = network.target.typed_labels
    metric = metric or ("bits" if all(word.bits == 1 for word in network.inputs) else "steps")
    test = held_out(
        model,
        network,
        read_labelled_if_possible(network, data, "No accuracy can be given without labels."),
        data,
        keep_all=row is not None,
    )
    count = len(test.rows)
    rows = some_rows(count, samples, seed) if row is None else np.ravel(row)
    for number in rows:
        if not (isinstance(number, np.integer) and 0 <= number < count):
            raise LutnetError(f"The samples are numbered 0 to {count - 1}, not {number}.")
    test = test.take(rows)
    chosen, rows = test.samples, test.rows
    words = quantise(network.inputs, chosen)
    decisions = []
    with progress("Proving", len(rows)) as update:
        outputs = evaluate(network, words).tolist()
        decide = DECIDERS[metric](unroll(network), radius, timeout)
        for given, output in zip(words, outputs, strict=True):
            decisions.append(decide(given.astype(np.int64), output))
            update(len(decisions))

    # The counterexamples' classes are found afresh, and not taken from the search.
    counterexamples = [found for _, found in decisions if found is not None]
    others = iter(evaluate(network, np.array(counterexamples)).tolist() if counterexamples else ())
    results = []
    for index, (output, (safe, counterexample)) in enumerate(zip(outputs, decisions, strict=True)):
        found = None
        if counterexample is not None:
            found = _counterexample(network, words[index], counterexample, labels[next(others)])
            assert found.predicted != labels[output]
        verdict = Verdict(
            sample=int(rows[index]),
            predicted=labels[output],
            correct=None if chosen.targets is None else bool(chosen.targets[index] == output),
            verdict="changed" if found else "robust" if safe == radius else "unknown",
            proved_radius=safe,
            counterexample=found,
        )
        results.append(verdict)

    def correct(*verdicts: str) -> float | None:
        hits = sum(bool(each.correct) and each.verdict in verdicts for each in results)
        return None if chosen.targets is None else hits / len(results)

    verdicts = [each.verdict for each in results]
    return Robustness(
        metric=metric,
        radius=radius,
        samples=len(results),
        test_rows_in_training=test.repeats,
        robust=verdicts.count("robust"),
        changed=verdicts.count("changed"),
        unknown=verdicts.count("unknown"),
        accuracy=correct("robust", "unknown", "changed"),
        certified_accuracy=correct("robust"),
        upper_bound=correct("robust", "unknown"),
        results=tuple(results),
    )


def _check(
    radius: int, metric: str | None, row: int | Sequence[int] | None, samples: int | None
) -> None:
    if not isinstance(radius, int | np.integer) or radius < 0:
        raise LutnetError(f"A radius is a whole number of bits or steps, 0 or more, not {radius}.")
    if metric is not None:
        check_choice("metric", metric, DECIDERS)
    if row is not None and samples is not None:
        raise LutnetError("Give --row or --samples, not both.")
    if row is not None and not np.size(row):
        raise LutnetError("Choose at least one sample.")


def _classifier(model: Model) -> Network:
    network = open_model(model)
    if not isinstance(network.target, Classes):
        raise LutnetError("Robustness is about a change of class, and this model is a regression.")
    network.require_no_delays("Robustness")
    if len(features_of(network.inputs)) < len(network.inputs):
        raise LutnetError("Robustness needs a fixed threshold, and this model's is a port.")
    check_unrolled_size(network, MAX_CONNECTIONS)
    return network


def _counterexample(network: Network, given: Words, words: Row, predicted: Label) -> Counterexample:
    x = 0
    for word, code in zip(reversed(network.inputs), words[::-1].tolist(), strict=True):
        x = x << word.bits | code % (1 << word.bits)
    changes = [
        Change(
            feature=network.inputs[feature].name,
            before=int(given[feature]),
            after=int(words[feature]),
            value=_value_of(network.inputs[feature], int(words[feature])),
        )
        for feature in np.flatnonzero(given != words)
    ]
    return Counterexample(predicted=predicted, changes=tuple(changes), x=f"{x:x}")


def _value_of(word: Quantiser, code: int) -> float | str | None:
    if isinstance(word, FixedWord):
        return code * word.step
    if isinstance(word, Range):
        return word.low + (code + 0.5) * word.step
    if isinstance(word, Quantiles):
        edges = (min(word.edges, default=0.0) - 1, *word.edges, np.inf)
        return edges[code] if code <= len(word.edges) and edges[code] < edges[code + 1] else None
    return next((text for text, each in word.codes.items() if each == code), None)
