import numpy as np
import pytest

import lutnet
from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Value
from lutnet.errors import LutnetError
from lutnet.netlist import evaluate as evaluation
from lutnet.netlist.check import check
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.file import dumps, loads
from lutnet.netlist.network import Framing, NetworkBuilder
from lutnet.netlist.nodes import Delay, MovingSum, Sum
from lutnet.netlist.passes import simplify
from tests.networks import random_words
from tests.signals import SHAPES, defined, signal_network, windows_of


def chain(*nodes, window=4, hop=2):
    builder = NetworkBuilder([FixedWord(name="level", bits=5, signed=True)])
    for index, node in enumerate(nodes):
        builder.add_nodes(f"step{index}", [node])
    framing = Framing(window=window, hop=hop) if window else None
    return builder.finish(output=len(nodes), target=Value(), framing=framing)


def test_a_result_is_of_the_last_samples_of_its_window():
    network = chain(MovingSum(sources=(0,), samples=3))
    assert evaluate(network, np.arange(1, 10)[:, None]).tolist() == [2 + 3 + 4, 4 + 5 + 6, 21]
    assert evaluate(network, np.array([[1], [2], [3]])).tolist() == []


@pytest.mark.parametrize("shape", SHAPES)
def test_recordings_and_windows_follow_the_definition(shape, monkeypatch):
    monkeypatch.setattr(evaluation, "_BATCH_SAMPLES", 70)
    network = signal_network(shape, others=True)
    recording, numbers = random_words(network, 190), [*network.results, 3]
    expected = defined(network, recording, numbers)
    assert len(set(expected[:, 0])) > 1
    windows = windows_of(network, recording)
    for words in recording, windows, windows.reshape(len(windows), -1):
        np.testing.assert_array_equal(evaluate_values(network, words, numbers), expected)
    simple = loads(dumps(simplify(network)))
    results = evaluate_values(simple, recording, simple.results)
    np.testing.assert_array_equal(results, expected[:, :-1])


_TOTAL = MovingSum(sources=(0,), samples=2)


@pytest.mark.parametrize(
    ("network", "fault"),
    [
        (chain(_TOTAL, window=0), "no framing"),
        (chain(_TOTAL, Delay(sources=(1,), samples=3)), "reads 5 samples"),
        (chain(_TOTAL, MovingSum(sources=(1,), samples=2)), "a second in layer 'step1'"),
        (chain(_TOTAL, Sum(sources=(0, 1), weights=(1, 1))), "both sides"),
        (chain(Delay(sources=(0,))), "crosses none"),
    ],
)
def test_the_rules_of_a_signal(network, fault):
    with pytest.raises(LutnetError, match=fault):
        check(network)


def test_studies_of_single_samples_refuse_a_signal():
    network = signal_network()
    windows = windows_of(network, random_words(network, 50))
    for study in lutnet.robustness, lutnet.faults:
        with pytest.raises(LutnetError, match="model of a signal"):
            study(network, (windows, ["c0", "c1"]))
