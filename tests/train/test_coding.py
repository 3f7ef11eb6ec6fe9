"""Fitting input words to data, and narrowing them afterwards."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from lutnet.data.quantisers import Categories, Quantiles, Range
from lutnet.data.targets import Value
from lutnet.data.words import quantise
from lutnet.netlist.check import check
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Bit, Sum, Threshold
from lutnet.train.inputs import Inputs
from lutnet.train.trainer.coding import fit_coding
from lutnet.train.trainer.formats import with_formats
from lutnet.train.trainer.narrow import narrow
from lutnet.train.trainer.training_set import training_set_of
from tests.train.cases import quick, table, task

CODINGS = ["range", "quantile"]


def fitted(column, **settings):
    """The quantiser of one column, its words, and the encoder's bits."""
    samples = table(column, np.arange(len(column)) % 2)
    coding = fit_coding(samples, Inputs(**{"coding": "range", **settings}))
    words = quantise(coding.quantisers, samples).astype(np.int64)
    return coding.quantisers[0], words[:, 0], coding.encoder(torch.from_numpy(words)).numpy()


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("bits", [None, 1, 3, 8])
@pytest.mark.parametrize("known", [np.linspace(-3, 5, 90), np.arange(90) % 4, np.ones(90)])
def test_missing_values_get_a_code_of_their_own(known, bits, coding):
    _, words, _ = fitted([*known, *[np.nan] * 10], bits=bits, coding=coding)
    assert len(set(words[90:])) == 1 and words[-1] not in words[:90]


@pytest.mark.parametrize("coding", CODINGS)
def test_a_value_that_was_never_missing_in_training_stands_in_as_the_median(coding):
    quantiser, words, _ = fitted(np.linspace(1, 9, 101) ** 2, coding=coding)
    assert quantiser.missing == words[50]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("value", [0, 0.25, -7, 1e300, np.nan])
def test_a_constant_column_gives_constant_bits(value, coding):
    quantiser, words, bits = fitted([value] * 30, coding=coding)
    assert len(set(words)) == 1 and words[0] < 1 << quantiser.bits
    assert (bits == bits[0]).all()


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("kind", ["cauchy", "lognormal", "outlier", "spike"])
def test_heavy_tails_leave_the_bulk_well_resolved(kind, coding):
    generator = np.random.default_rng(0)
    column = {
        "cauchy": generator.standard_cauchy(2000),
        "lognormal": generator.lognormal(0, 2, 2000),
        "outlier": np.append(generator.random(1999), 1e12),
        "spike": np.append(np.zeros(1500), 1 + generator.random(500)),
    }[kind]
    column.sort()
    _, words, bits = fitted(column, coding=coding)
    assert (np.diff(words) >= 0).all()
    _, alike = np.unique(bits[column != 0], axis=0, return_counts=True)
    assert alike.max() < 0.15 * alike.sum()


def test_a_few_whole_numbers_each_keep_a_code():
    quantiser, words, _ = fitted(np.arange(-3, 10))
    assert (quantiser.bits, words.tolist()) == (4, list(range(13)))


def test_a_given_range_is_covered_in_equal_steps_and_saturates():
    _, words, bits = fitted([-9, 0, 1.9, 2, 7.9, 8, 99], bits=2, range=(0, 8), comparators=0)
    assert words.tolist() == [0, 0, 0, 1, 3, 3, 3]
    assert (bits @ [1, 2]).tolist() == words.tolist()


def test_quantile_codes_are_equally_full():
    _, words, _ = fitted(np.random.default_rng(0).lognormal(size=800), coding="quantile", bits=3)
    assert np.bincount(words).tolist() == [100] * 8


@pytest.mark.parametrize("classes", [2, 0])
def test_categories_are_ordered_by_their_mean_target(classes):
    column = np.repeat([0, 1, 2, np.nan], 100)
    targets = np.arange(400) % 100 < np.repeat([90, 10, 60, 30], 100)
    samples = table(column, targets, classes, categories={0: ("a", "b", "c", "unseen")})
    [quantiser] = fit_coding(samples, Inputs()).quantisers
    assert (quantiser.bits, quantiser.missing) == (2, 1)
    assert quantiser.codes == {"a": 3, "b": 0, "c": 2}


@pytest.mark.parametrize("coding", CODINGS)
def test_the_coding_of_numbers_never_depends_on_labels(coding):
    samples = task("classes")
    shuffled = replace(samples, targets=np.random.default_rng(0).permutation(samples.targets))
    first, second = (fit_coding(each, Inputs(coding=coding)) for each in (samples, shuffled))
    assert first.quantisers == second.quantisers
    assert first.encoder[1].pairs(range(5)) == second.encoder[1].pairs(range(5))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_pool_holds_the_encoders_bits_beside_the_right_targets(dtype):
    pixels = np.random.default_rng(0).integers(256, size=(50, 12))
    samples = table(pixels, np.arange(50), 0, image_shape=(1, 3, 4))
    samples = replace(samples, values=pixels.astype(dtype))
    coding = fit_coding(with_formats(samples, Inputs(), None), Inputs())
    training_set = training_set_of(samples, coding, quick(), 1000)
    mean, deviation = training_set.value_scale
    rows = np.rint(training_set.targets[:, 1] * deviation + mean).astype(int)
    assert sorted(rows) == list(range(50))
    words = torch.from_numpy(quantise(coding.quantisers, samples)[rows])
    np.testing.assert_array_equal(training_set.bits(slice(None)), coding.encoder(words))


WORDS = (
    Range(name="f0", bits=8, low=-1.3, step=0.037, missing=201),
    Quantiles(name="f1", bits=5, edges=tuple(np.arange(31) // 2 / 2), missing=13),
    Categories(name="f2", bits=2, codes={"a": 3, "b": 0, "c": 2}, missing=1),
)


def reading(positions, thresholds):
    """A network whose output holds each of the given bits and comparisons."""
    builder = NetworkBuilder(WORDS)
    raw = tuple(Bit(sources=(word,), position=position) for word, position in positions)
    steps = tuple(Threshold(sources=(word,), at_least=level) for word, level in thresholds)
    bits = (
        *builder.add_nodes("raw", raw, "encoder"),
        *builder.add_nodes("steps", steps, "encoder"),
    )
    total = Sum(sources=bits, weights=tuple(1 << i for i in range(len(bits))))
    [output] = builder.add_nodes("total", (total,), "head")
    return builder.finish(output=output, target=Value())


@pytest.mark.parametrize(
    ("positions", "thresholds", "widths"),
    [
        ([(0, 7), (1, 3), (2, 1)], [(0, 96), (1, 12), (2, 2)], [3, 3, 2]),
        ([(0, 2)], [(0, 64), (0, 256)], [6, 1, 2]),
        ([(1, 4)], [(0, 201), (1, 7)], [8, 5, 2]),
    ],
)
def test_narrowing_keeps_the_function_of_raw_values(positions, thresholds, widths):
    boundaries = np.append(-1.3 + 0.037 * np.arange(-3, 260), np.arange(-2, 33) / 4)
    column = np.concatenate([np.nextafter(boundaries, side) for side in (-99, boundaries, 99)])
    values = np.stack([column, column, np.arange(len(column)) % 3], axis=1)
    values = np.vstack([values, [np.nan] * 3])
    samples = table(values, np.zeros(len(values)), categories={2: ("a", "b", "c")})
    wide = reading(positions, thresholds)
    check(narrowed := narrow(wide))
    assert [word.bits for word in narrowed.inputs] == widths
    np.testing.assert_array_equal(
        *(each.trace(quantise(each.inputs, samples))[each.output] for each in (wide, narrowed))
    )


def test_a_word_that_is_the_output_is_not_narrowed():
    network = NetworkBuilder(WORDS).finish(output=0, target=Value())
    assert narrow(network).inputs[0] == WORDS[0]


@pytest.mark.parametrize(
    ("levels", "shares", "expected"),
    [
        ((0, 120, 255), (0.8, 0.02, 0.18), True),
        ((200, 120, 50), (0.8, 0.02, 0.18), False),  # A gain would turn the paper dark.
        ((0, 100, 255), (0.55, 0.35, 0.1), False),
        ((0, 0, 0), (0.5, 0.25, 0.25), False),
    ],
)
def test_only_two_levels_on_a_black_ground_count_as_strokes(levels, shares, expected):
    pixels = np.random.default_rng(0).choice(levels, (200, 16), p=shares)
    for shape in (1, 4, 4), None:
        samples = table(pixels, np.arange(200) % 2, image_shape=shape)
        coding = fit_coding(samples, Inputs(coding="range"))
        assert coding.has_strokes is (expected and shape is not None)


@pytest.mark.parametrize(
    ("bright", "settings", "is_free"),
    [(255, {}, True), (100, {}, False), (255, {"comparators": 2}, False)],
)
def test_strokes_that_set_the_top_bit_get_no_comparators_unasked(bright, settings, is_free):
    levels = np.array([0, bright // 3, bright], np.uint8)
    pixels = np.random.default_rng(0).choice(levels, (400, 16), p=(0.78, 0.04, 0.18))
    samples = replace(table(pixels, np.arange(400) % 2, image_shape=(1, 4, 4)), values=pixels)
    inputs = Inputs(**settings)
    coding = fit_coding(with_formats(samples, inputs, None), inputs)
    bits = coding.encoder(torch.from_numpy(quantise(coding.quantisers, samples).astype(np.int64)))
    assert np.array_equal(bits, pixels >= 128) is is_free
    assert bits.any()
