"""Map layers: their meaning, their rules and their file."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import lutnet
from lutnet.errors import LutnetError
from lutnet.netlist import file
from lutnet.netlist.check import check
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.layers import Convolution, Layer, Pool
from lutnet.netlist.nodes import Sum
from lutnet.netlist.unroll import unroll
from tests.maps import STACKS, Stack, random_stack
from tests.networks import random_words

STORED = Path(__file__).with_name("version2.json")


def by_loops(layer, image):
    """A convolution of [channel, row, column] as the textbook has it."""
    window = layer.window
    values = 2 * image - 1 if layer.bipolar else image
    values = np.pad(values, [(0, 0), *((p, p) for p in window.padding)], constant_values=layer.fill)
    weights = layer.weights.reshape(-1, window.channels, *window.kernel)
    sums = np.zeros(layer.shape, int)
    for channel, row, column in np.ndindex(*layer.shape):
        patch = values[:, row * window.stride[0] :, column * window.stride[1] :]
        patch = patch[:, : window.kernel[0], : window.kernel[1]]
        sums[channel, row, column] = (patch * weights[channel]).sum() + layer.filters[channel].bias
    return sums


@pytest.mark.parametrize(("bits", "fill"), [(1, -1), (1, 0), (1, 1), (8, 0), (3, 5)])
def test_a_convolution_is_the_textbook_one(bits, fill):
    stack = Stack((3, 6, 7), bits).conv(
        4, (3, 5), (2, 1), (1, 2), fill=fill, pruned=0.3, sign=False
    )
    network, words = stack.finish(), random_words(stack.finish(), 5).astype(int)
    expected = [by_loops(network.layers[0], row.reshape(3, 6, 7)).ravel() for row in words]
    np.testing.assert_array_equal(evaluate_values(network, words, network.scores), expected)


def test_a_tiled_layer_adds_its_unit_over_the_tiles():
    network = Stack((4, 1, 3)).tiled(5, 2, 2, sign=False).finish()
    layer, words = network.layers[0], random_words(network, 20)
    expected = np.tile(layer.biases, (len(words), 1))
    for sample, neuron, tile in product(range(len(words)), range(5), range(6)):
        stream = words[sample].reshape(4, 3).T.ravel()
        pins = [*stream[2 * tile : 2 * tile + 2], *layer.bits[neuron, tile].tolist()]
        unit = layer.units[neuron % 2]
        for node, weight in zip(unit.nodes, unit.weights, strict=True):
            index = sum(int(pins[source]) << place for place, source in enumerate(node.sources))
            expected[sample, neuron] += weight * (node.table >> index & 1)
    np.testing.assert_array_equal(evaluate_values(network, words, network.scores), expected)


@pytest.mark.parametrize("case", [*STACKS, *range(25)])
def test_the_evaluator_the_file_and_the_unrolled_network_agree(case):
    network = STACKS[case]() if case in STACKS else random_stack(case)
    assert file.loads(file.dumps(network)) == network
    parallel, words = unroll(network), random_words(network, 100)
    check(parallel)
    np.testing.assert_array_equal(
        evaluate_values(network, words, [network.output, *network.scores]),
        parallel.trace(words)[[parallel.output, *parallel.scores]].T,
    )


def test_a_version_2_file_keeps_its_meaning():
    # "rises" if, in either half of the signal, a sample is at least 2 above the one before.
    signals = [[0, 2, 2, 2, 2], [3, 2, 1, 0, 3], [0, 1, 2, 3, 3], [3, 0, 0, 0, 0]]
    assert lutnet.predict(STORED, np.array(signals)).tolist() == ["rises", "rises", "calm", "calm"]
    assert file.dumps(file.load(STORED)) == STORED.read_text()


def test_weights_take_a_hexadecimal_digit_for_four():
    network = Stack((1, 1, 64)).conv(1024).conv(1024).classes()
    assert len(file.dumps(network)) < 1.4 * (64 * 1024 + 1024 * 1024) / 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"kind":"pool"', '"kind":"average"', r"layers\[1\].*'average'"),
        ('"shape":[1,1,5]', '"shape":[1,2,5]', "but there are 5 inputs"),
        ('"shape":[1,1,4]', '"shape":[2,1,2]', r"'edges' gives \[1, 1, 4\]"),
        ('"kernel":[1,2]', '"kernel":[1,6]', "larger than its padded feature map"),
        ('"kernel":[1,2]', '"kernel":[1,0]', "kernel"),
        ('"padding":[0,0]', '"padding":[0,1]', "not under half its kernel"),
        ('"signs":"2"', '"signs":"6"', "more than the window's 2 weights"),
        ('"signs":"2"', '"signs":"0x2"', "signs"),
        ('"bias":-2', '"bias":-2000000000000', "bias of more than"),
        ('"bipolar": false', '"bipolar": true', "takes bits, but its feature map runs from 0 to 3"),
        ('"sign": true', '"sign": false', "'halves' takes bits"),
        ('"least":[]', '"least":[1]', "`least` that does not exist"),
        ('"sources":[9,10]', '"sources":[9,2]', "give only 9 to 10"),
        ('"output": 11', '"output": 5', "before the last layer that has a window"),
        ('"t4","bits":2', '"t4","bits":3', "not all of one width"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(old, new, message):
    assert old in STORED.read_text()
    with pytest.raises(LutnetError, match=f"(?s){message}"):
        file.loads(STORED.read_text().replace(old, new, 1))


def test_rules_of_slides_and_tiles():
    def changed(network, index, **fields):
        layers = list(network.layers)
        layers[index] = layers[index].model_copy(update=fields)
        return network.model_copy(update={"layers": tuple(layers)})

    for network, message in [
        (changed(STACKS["lutnet"](), 1, fill=2), "pads with 2"),
        (changed(STACKS["lutnet"](), 0, outputs=(1, 99)), "value 99, which does not exist"),
        (changed(STACKS["tiled"](), 0, lanes=3), "do not divide its 4 channels"),
        (changed(STACKS["tiled"](), 0, stored=2), "reads value 4"),
    ]:
        with pytest.raises(LutnetError, match=message):
            check(network)


def test_what_needs_single_nodes_says_so():
    with pytest.raises(LutnetError, match=r"'l0' shares its weights.*unroll"):
        STACKS["valid"]().trace(np.zeros((1, 56), int))
    with pytest.raises(LutnetError, match="Fully parallel, this network would have"):
        unroll(Stack((1, 40, 40)).conv(64, 3).conv(64, 3).pool(36).classes())


def test_weights_must_be_ternary():
    with pytest.raises(LutnetError, match="-1, 0 or"):
        Convolution.of([[2]], name="wide", window=Stack((1, 1, 1)).window())


def test_flatten_is_by_channel_then_row_then_column():
    stack = Stack((2, 2, 2))
    stack.add(Pool, window=stack.window(1))
    stack.add(Convolution.of, weights=np.eye(8, dtype=int), window=stack.window(), sign=False)
    image = np.zeros((2, 2, 2), int)
    image[1, 0, 0] = 1
    assert evaluate(stack.finish(), image.reshape(1, -1)).tolist() == [4]


def test_rows_may_stand_between_maps():
    stack = Stack((2, 3, 3)).conv(3, 2)
    sums = [Sum(sources=stack.values[first::3], weights=(1, 2, 1, 1)) for first in range(3)]
    stack.builder.add(Layer(name="mixed", part="layers", nodes=sums))
    stack.shape, stack.bits = (3, 1, 1), 3
    network = stack.classes()
    parallel, words = unroll(network), random_words(network, 200)
    np.testing.assert_array_equal(evaluate(network, words), parallel.trace(words)[parallel.output])
