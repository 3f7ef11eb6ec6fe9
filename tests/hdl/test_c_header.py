"""The C header, through real compilers."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest

from lutnet.data.quantisers import Categories, FixedWord, Quantiles, Range
from lutnet.data.targets import Classes, Value
from lutnet.data.words import codes_of, word_type
from lutnet.hardware import HardwareOptions
from lutnet.hdl.c_header import c_header
from lutnet.hdl.ports import port_map
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.nodes import Argmax, BitSlice, Sum, Threshold
from lutnet.netlist.unroll import unroll
from tests.hardware import count, stack
from tests.maps import STACKS, random_stack
from tests.networks import KINDS, PITFALLS, random_network, random_words, word_network
from tests.signals import SHAPES, defined, signal_network, windows_of

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="gcc and g++ are not installed")

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
TEXTS = ('"); */ //', "what??/", "back\\", "Größe 温度 🙂", "two\nlines", "%s", "\x017", "")


def header(network, name="net"):
    scores = any(output.scores for output in network.outputs)
    options = HardwareOptions(name=name, scores=scores, target="generic")
    return c_header(network, port_map(MappedDesign(network, options)))


def library(folder, networks, compiler=("gcc", "-std=c99")):
    """All the headers in one file, as designs n0, n1 and so on."""
    lines = []
    for index, network in enumerate(networks):
        (folder / f"n{index}.h").write_text(header(network, f"n{index}"))
        linkage = 'extern "C"' if compiler[0] == "g++" else ""
        lines += [f"#define n{index}_API {linkage}", f'#include "n{index}.h"'] * 2
    (folder / "all.c").write_text("\n".join(lines) + "\n")
    build = [*compiler, *STRICT, "-shared", "-fPIC", "all.c", "-o", "all.so"]
    subprocess.run(build, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "all.so"))


def assert_exact(code, name, network, words):
    wanted = [output.value for output in network.outputs]
    wanted += [score for output in network.outputs for score in output.scores]
    parallel = unroll(network)
    numbers = dict(zip(network.results, parallel.results, strict=True))
    expected = parallel.trace(words)[[numbers[value] for value in wanted]].T
    results = np.zeros(expected.shape, np.int64)
    if not network.history:
        for sample, result in zip(words.astype(np.int64), results, strict=True):
            code[f"{name}_predict"](sample.ctypes, result.ctypes)
        np.testing.assert_array_equal(results, expected, name)
    narrow, results = words.astype(word_type(network.input_ranges)), np.zeros_like(results)
    code[f"{name}_predict_batch"](narrow.ctypes, results.ctypes, len(words))
    np.testing.assert_array_equal(results, expected, name)


def wide_words():
    """Words of 32 bits and sums of nearly 62, through everything that a batch does on planes."""
    sums = [Sum(sources=(0, 1), weights=(1 << 27, -3), bias=-5), Sum(sources=(2,), weights=(-1,))]
    cuts = [
        BitSlice(sources=(3,), position=p, width=w, signed=p > 9) for p, w in ((3, 40), (50, 30))
    ]
    signs = [
        Threshold(sources=(s,), at_least=t) for s in (0, 1, 3) for t in (-(1 << 60), -77, 0, 9)
    ]
    layers = sums, cuts, signs, [count(range(7, 19))], [Argmax(sources=(4, 6, 19, 3, 5))]
    network = stack([32] * 3, *layers, scores=(4, 6, 19, 3, 5))
    inputs = tuple(FixedWord(name=f"f{n}", bits=32, signed=n != 1) for n in range(3))
    return network.replace(inputs=inputs, target=Classes(labels=tuple("abcde")))


GROUPS = {
    "nodes": lambda: [random_network(seed, kind) for kind in KINDS for seed in range(2)],
    "words": lambda: [
        *(word_network(seed, delays=seed % 2, others=seed > 1) for seed in range(4)),
        wide_words(),
        stack([3]),
        *(network for network, _, _ in PITFALLS.values()),
    ],
    "windows": lambda: [*(make() for make in STACKS.values()), *map(random_stack, range(4))],
}


@pytest.mark.parametrize("group", GROUPS)
def test_it_gives_what_the_network_defines(tmp_path, group):
    networks = GROUPS[group]()
    code = library(
        tmp_path,
        networks,
        ("gcc", "-std=c99", "-fsanitize-undefined-trap-on-error", "-fsanitize=undefined"),
    )
    for index, network in enumerate(networks):
        assert_exact(code, f"n{index}", network, random_words(network, 150))


@pytest.mark.parametrize(
    "compiler", [("g++", "-std=c++11", "-O2"), ("gcc", "-std=c99", "-O2", "-U__GNUC__")]
)
def test_other_compilers(tmp_path, compiler):
    networks = [random_network(), word_network(delays=True), STACKS["tiled"]()]
    code = library(tmp_path, networks, compiler)
    for index, network in enumerate(networks):
        assert_exact(code, f"n{index}", network, random_words(network, 150))


def test_each_state_has_its_own_past(tmp_path):
    network = word_network(1, delays=True)
    code, signals = library(tmp_path, [network]), [random_words(network, 40, s) for s in (1, 2)]
    states, results = np.ones((2, 1000), np.int64), np.zeros((40, 2, 4), np.int64)
    for state in states:
        code.n0_reset(state.ctypes)
    for time, which in np.ndindex(40, 2):
        words = signals[which][time].astype(np.int64)
        code.n0_step(states[which].ctypes, words.ctypes, results[time, which].ctypes)
    for which, signal in enumerate(signals):
        np.testing.assert_array_equal(results[:, which].T, network.trace(signal)[network.results])


def test_values_and_text_become_the_words_of_python(tmp_path):
    inputs = (
        FixedWord(name=TEXTS[0], bits=12, signed=True, fraction=8, rounding="truncate", missing=-7),
        FixedWord(name=TEXTS[1], bits=32, fraction=3),
        FixedWord(name=TEXTS[2], bits=8, signed=True, fraction=-2, rounding="truncate"),
        FixedWord(name=TEXTS[3], bits=5, signed=True, fraction=1),
        Range(name=TEXTS[4], bits=6, low=-2.3125, step=0.1, missing=3),
        Quantiles(name=TEXTS[5], bits=2, edges=(-1e-7, 0.1, 0.1)),
        Categories(name=TEXTS[6], bits=4, codes={t: n for n, t in enumerate(TEXTS)}, missing=9),
    )
    classes = random_network(0, "luts", features=7, classes=len(TEXTS))
    classes = classes.replace(target=Classes(name="*/", labels=TEXTS))
    number = stack([1] * 7).replace(inputs=inputs, target=Value(offset=0.1, step=0.3))
    code = library(tmp_path, [number, classes], ("gcc", "-std=c99", "-O2"))
    code.n0_word_of_category.restype, code.n0_number.restype = ctypes.c_int64, ctypes.c_double
    code.n1_label.restype = ctypes.c_char_p

    edges = np.r_[np.arange(-300, 300) / 32, np.arange(70) * 0.1 - 2.3125, 2.0**29, -600, 0.1]
    odd = [np.nan, np.inf, -np.inf, 1e308, -1e308, -0.0]
    values = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), odd]
    words = np.zeros((len(values), 7), np.int64)
    for value, row in zip(values, words, strict=True):
        code.n0_quantise(np.full(7, value).ctypes, row.ctypes)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(words.T[:6], [codes_of(each, values) for each in inputs[:6]])
    texts = [*(text.encode() for text in TEXTS), b"what", b"two\nlines!", None]
    assert [code.n0_word_of_category(6, text) for text in texts] == [*range(8), 9, 9, 9]
    assert [code.n1_label(0, ctypes.c_int64(n)) for n in range(9)] == [*texts[:8], None]
    assert [code.n0_number(0, ctypes.c_int64(n)) for n in range(9)] == [
        0.1 + 0.3 * n for n in range(9)
    ]


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("g++", "-xc++")])
def test_a_signal_gives_a_result_every_hop(tmp_path, compiler):
    networks = [
        signal_network(shape) for shape in list(SHAPES)[:: 1 if compiler[0] == "gcc" else 4]
    ]
    code, state = library(tmp_path, networks, compiler), np.full(1000, 77)
    for index, network in enumerate(networks):
        recording, framing = random_words(network, 100), network.framing
        expected, result, given = defined(network, recording, network.results), np.zeros(4, int), {}
        code[f"n{index}_reset"](state.ctypes)
        for time, sample in enumerate(recording.astype(np.int64), 1):
            if code[f"n{index}_step"](state.ctypes, sample.ctypes, result.ctypes):
                given[time] = result.tolist()
        assert list(given) == list(range(framing.window, 101, framing.hop))
        assert list(given.values()) == expected.tolist()
        windows, results = windows_of(network, recording).copy(), np.zeros_like(expected, order="C")
        code[f"n{index}_predict_batch"](windows.ctypes, results.ctypes, len(windows))
        np.testing.assert_array_equal(results, expected)
