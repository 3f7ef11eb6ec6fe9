import numpy as np
import pandas as pd
import pytest

import lutnet
from lutnet.data.layout import Framing
from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Value
from lutnet.netlist.check import check
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Sum, ValueRange
from lutnet.train.settings import Settings
from lutnet.train.signals.augment import Variation, varied
from lutnet.train.signals.features import Channel, Event, Frames, Mix, Tap, events_in, frames_for
from lutnet.train.signals.front_end import FrontEnd
from lutnet.train.signals.mixing import Mixer
from lutnet.train.signals.probe import Labels
from lutnet.train.signals.proposals import Proposals
from lutnet.train.signals.windows import Windows

QUICK = {"signal": True, "effort": 0.02, "target": "ice40"}


@pytest.mark.parametrize(("window", "hop"), [(200, 200), (96, 24), (67, 67), (40, 1)])
def test_the_search_measures_what_the_network_computes(window, hop):
    rng = np.random.default_rng(window)
    inputs = FixedWord(name="a", bits=16, signed=True), FixedWord(name="b", bits=9)
    words = np.stack([rng.integers(*w.value_range, (12, window)) for w in inputs], axis=1)
    for seed, frames in enumerate(frames_for(window, hop)):
        proposals = Proposals(words, seed, is_registered=seed % 2 == 1)
        proposals.reach = frames.reach
        drawn = [proposals.changed(proposals.changed(proposals.new())) for _ in range(12)]
        features = list({f: None for f in (Channel(0, 9), *drawn) if f.history <= frames.reach})
        if events := [each for each in features if isinstance(each, Event)]:
            events += [proposals.on_lines(events) for _ in range(3)]
            terms = zip(events[::-1], (4, -1, 2, -2, 1), strict=False)
            features.append(Mix(tuple(term for term in terms if term[0].history <= frames.reach)))
        front = FrontEnd(features, frames, inputs, Windows(words))
        table, builder = front.table(Windows(words)), NetworkBuilder(front.words.values())
        weights = rng.integers(1, 9, table.shape[1]).tolist()
        [total] = builder.add_nodes("total", [Sum(sources=range(len(weights)), weights=weights)])
        network = front.before(
            builder.finish(output=total, target=Value()), Framing(window=window, hop=hop)
        )
        check(network)
        assert (evaluate_values(network, words, [network.output])[:, 0] == table @ weights).all()


def test_a_log_of_two_channels_whose_phase_is_the_class(tmp_path):
    rng = np.random.default_rng(0)
    leads = np.arange(12_800) // 640 % 2
    phase = np.cumsum(rng.uniform(0.3, 0.5, len(leads)))
    waves = {"volts": np.sin(phase), "amps": np.sin(phase + np.where(leads, 1, -1))}
    table = pd.DataFrame(waves).assign(load=np.where(leads, "leads", "lags"))
    result = lutnet.train(
        table, tmp_path, window=64, hop=32, luts=120, format="fixed(8,6)", **QUICK
    )
    assert result.accuracy > 0.9
    assert result.estimated_footprint <= 120
    said = lutnet.predict(result, table)
    windows = np.lib.stride_tricks.sliding_window_view(table[["volts", "amps"]], 64, axis=0)[::32]
    assert said.tolist() == lutnet.predict(result, windows).tolist()
    assert len(said) == (12_800 - 64) // 32 + 1


def test_the_position_of_a_pulse(tmp_path):
    rng = np.random.default_rng(0)
    late = rng.integers(2, size=400)
    centres = 20 + 24 * late + rng.normal(0, 2, 400)
    x = 90 * np.exp(-(((np.arange(64) - centres[:, None]) / 3) ** 2)) + rng.normal(0, 5, (400, 64))
    assert lutnet.train((x[:, None] / 100, late), tmp_path, luts=120, **QUICK).accuracy > 0.95


def test_one_counter_learns_the_difference_of_two_events_among_many():
    rng = np.random.default_rng(0)
    words = (rng.random((2000, 8, 64)) < rng.random((2000, 8, 1))).astype(np.int8)
    value = (2 * words[:, 5] - words[:, 2]).sum(axis=1, keepdims=True)
    value = ((value - value.mean()) / value.std()).astype(np.float32)
    labels = Labels(value, np.ones(2000, np.float32), np.zeros(2000, int), is_value=True)
    pool = [Event((Tap(Channel(number), 1, 0),)) for number in range(8)]
    mixer = Mixer(pool, Frames(64, 64, 64), Windows(words), labels)
    [mix] = mixer.mixes(1, lambda fs: sum(len(events_in(f)) for f in fs), 2, Settings(effort=0.1))
    assert mix.terms in (((pool[2], -1), (pool[5], 2)), ((pool[2], 1), (pool[5], -2)))


def test_a_change_of_tempo_moves_a_burst_and_keeps_its_pitch():
    time = np.arange(2048)
    burst = 1000 * np.sin(2 * np.pi * time / 16) * np.exp(-(((time - 1400) / 200) ** 2))
    words = np.tile([burst, -burst], (50, 1, 1)).round().astype(np.int16)
    ranges = (ValueRange(-2048, 2047),) * 2
    copies = varied(words, Variation(tempo=0.3), ranges, np.random.default_rng(0))
    assert (copies[:, 0] == -copies[:, 1]).all()
    assert np.allclose(np.abs(np.fft.rfft(copies[:, 0])).argmax(axis=1), 2048 / 16, atol=5)
    places = np.abs(copies[:, 0]).argmax(axis=1)
    assert places.std() > 50 and abs(places.mean() - 1400) < 70


def test_a_change_of_tone_weighs_each_pitch_by_itself_and_keeps_the_level():
    time = np.arange(256)
    chord = 5000 + 500 * np.sin(2 * np.pi * time / 16) + 500 * np.sin(2 * np.pi * time / 4)
    words, ranges = np.tile(chord, (50, 1, 1)).round().astype(np.int16), (ValueRange(-9999, 9999),)
    copies = varied(words, Variation(tone=0.25), ranges, np.random.default_rng(0))
    spectra = np.abs(np.fft.rfft(copies[:, 0])) / 256
    assert np.allclose(spectra[:, 0], 5000, atol=1)
    assert np.log(spectra[:, 16] / spectra[:, 64]).std() > 0.2
    assert np.delete(spectra, [0, 16, 64], axis=1).max() < 1
