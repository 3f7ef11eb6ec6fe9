"""Signed words, signals and several outputs, to a simulated board and back."""

import numpy as np

import lutnet
from lutnet.board.link import ask
from lutnet.netlist.nodes import Sum
from tests.hdl.shells import test_uart as uart
from tests.netlist.test_word_nodes import signed
from tests.networks import random_words
from tests.signals import defined, signal_network

pytestmark = uart.pytestmark


def test_a_signed_result_keeps_its_sign(tmp_path):
    network = signed([6, 6], [Sum(sources=(0, 1), weights=(3, -1))])
    words = np.array([[-32, 31], [31, -32], [0, 1]])
    with uart.simulated(network, tmp_path) as board, uart.terminal(board) as port:
        assert ask(network, words, port, **uart.FAST).tolist() == [-127, 125, -1]


def test_a_recording_gives_both_outputs_for_each_hop(tmp_path):
    network = signal_network("overlapping", others=True)
    recording = random_words(network, 29 + 8 * 3)
    expected = defined(network, recording, [output.value for output in network.outputs])
    with uart.simulated(network, tmp_path, pipeline=1) as board, uart.terminal(board) as port:
        assert ask(network, recording, port, **uart.FAST).tolist() == expected.tolist()
        answers = lutnet.predict(network, recording.T[None, :, :29], port=port, **uart.FAST)
    assert answers.tolist() == [[f"c{expected[0, 0]}", expected[0, 1]]]
