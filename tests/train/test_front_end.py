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
from lutnet.netlist.nodes import Sum
from lutnet.train.signals.features import Channel, frames_for
from lutnet.train.signals.front_end import FrontEnd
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
    assert lutnet.train((x.round()[:, None], late), tmp_path, luts=120, **QUICK).accuracy > 0.95
