import numpy as np
import pandas as pd
import pytest
import soundfile

from lutnet.data.layout import Framing
from lutnet.data.load import load, load_inputs
from lutnet.data.quantisers import FixedWord
from lutnet.data.sources import SignalOptions
from lutnet.data.split import split
from lutnet.data.targets import Value
from lutnet.data.words import quantise
from lutnet.errors import LutnetError
from lutnet.flow.overlap import SplitRows


def log_of(labels, **columns):
    """A table whose channel `a` tells the row that each value came from."""
    rows = np.arange(len(labels))
    return pd.DataFrame({"a": rows * (-1.0) ** rows + 0.5, **columns, "label": labels})


def rows_in(samples):
    return set(np.abs(samples.steps.values[:, 0] - 0.5).tolist())


def parts_of(dataset):
    return *split(dataset.train, 0.1, seed=3), dataset.test


@pytest.mark.parametrize("run", [100, 3000])
@pytest.mark.parametrize("hop", [1, 16, 64])
def test_no_row_of_a_log_is_on_both_sides_of_a_split(run, hop):
    table = log_of(np.arange(6000) // run % 2)
    parts = parts_of(load(table, signal=SignalOptions(window=64, hop=hop)))
    seen, held, test = map(rows_in, parts)
    assert not (seen & held or seen & test or held & test)
    assert len(seen) > 2000 and len(test) > 500
    assert set(parts[2].targets) == {0, 1}


@pytest.mark.parametrize("window", [None, 32])
@pytest.mark.parametrize("order", ["in order", "shuffled", "two hops", "random crops"])
def test_ready_made_windows_that_overlap_are_kept_apart(order, window):
    table, generator = log_of(np.arange(6000) // 1000 % 3), np.random.default_rng(0)
    starts = {
        "in order": np.arange(0, 5960, 10),
        "shuffled": generator.permutation(np.arange(0, 5960, 10)),
        "two hops": np.r_[0:3000:10, 3000:5960:25],
        "random crops": 8 * generator.integers(745, size=600),
    }[order]
    x = np.lib.stride_tricks.sliding_window_view(table.a, 40)[starts, None]
    dataset = load((x, table.label[starts]), signal=SignalOptions(window=window))
    seen, held, test = map(rows_in, parts_of(dataset))
    assert not (seen & held or seen & test or held & test)
    assert len(seen) > 3000 and len(test) > 500


@pytest.mark.parametrize("kind", ["tones", "bits", "spikes"])
def test_clips_that_are_only_alike_are_all_used(kind):
    generator, labels = np.random.default_rng(0), np.arange(600) % 2
    time = np.arange(64) + generator.integers(40, size=(600, 1))
    x = {
        "tones": np.round(100 * np.sin(time * np.pi / (4 + 7.3 * labels[:, None]))),
        "bits": generator.integers(2, size=time.shape),
        "spikes": 9.0 * (generator.random(time.shape) < 0.02),
    }[kind]
    dataset = load((x, labels), signal=SignalOptions())
    assert (len(dataset.train), len(dataset.test)) == (480, 120)


def test_the_recording_that_was_trained_on_gives_only_its_test_windows_again():
    table = log_of(np.arange(6000) // 1000 % 3)
    dataset = load(table, signal=SignalOptions(window=64, hop=8))
    words, train = [FixedWord(name="a", bits=16, signed=True)], dataset.train
    again = load_inputs(table, words, train.target, labelled=True, framing=train.framing)
    assert rows_in(again.take(SplitRows.of(dataset).held_out(again))) == rows_in(dataset.test)


@pytest.mark.parametrize("mark", ["group", "text", "number", "time", "clock"])
def test_a_recording_stays_whole(mark):
    take = np.arange(4000) // 100
    column = {
        "group": take,
        "text": [f"take {n}" for n in take],
        "number": take,
        "time": np.arange(4000) % 100 / 50,
        "clock": [f"00:00:{n % 100 / 50:05.2f}" for n in range(4000)],
    }
    name = {"number": "Trial no", "time": "time", "clock": "time"}.get(mark, "who")
    table = log_of(take % 2, **{name: column[mark]})
    dataset = load(table, group="who" if mark == "group" else None, signal=SignalOptions(window=30))
    assert dataset.train.names == ("a",)
    parts = parts_of(dataset)
    takes = [{row // 100 for row in rows_in(part)} for part in parts]
    assert sum(map(len, takes)) == len(set.union(*takes)) == 40
    assert all(row % 100 < 90 for part in parts for row in rows_in(part))


def test_no_window_spans_two_recordings_of_a_group():
    rows = np.arange(4000)
    table = log_of(rows // 100 % 2, time=rows % 100 / 50, who=rows // 400)
    parts = parts_of(load(table, group="who", signal=SignalOptions(window=30)))
    assert all(row % 100 < 90 for part in parts for row in rows_in(part))
    assert sum(len({row // 400 for row in rows_in(part)}) for part in parts) == 10
    one_recording = table[:100]
    assert load(table, test=one_recording, signal=SignalOptions(window=30)).test.names == (
        "a",
        "who",
    )


@pytest.mark.parametrize(("group", "run"), [("who", 1), ("who", 16), (None, 1)])
def test_interleaved_recordings_are_refused(group, run):
    take = np.arange(4000) // run % 5
    table, signal = log_of(take % 2, who=[f"take {n}" for n in take]), SignalOptions(window=30)
    with pytest.raises(LutnetError, match="interleaved"):
        load(table, group=group, signal=signal)
    in_order = table.sort_values("who", kind="stable")
    assert load(in_order, group=group, signal=signal).train.names == ("a",)


@pytest.mark.parametrize("names", [[3, 7], [1, 2, 3], [f"unit {n}" for n in range(12)]])
def test_names_that_take_turns_are_neither_a_channel_nor_a_clock(names):
    take = np.arange(6000) % len(names)
    table = log_of(take % 2, sensor=np.array(names)[take]).drop(index=range(50, 6000, 200))
    signal = SignalOptions(window=30)
    with pytest.raises(LutnetError, match=f"'sensor' goes round the same {len(names)} values"):
        load(table, signal=signal)
    if isinstance(names[0], int):
        assert load(table, signal=signal, keep=["sensor"]).train.names == ("a", "sensor")


def test_the_label_of_a_window():
    def labels(column, **options):
        table = log_of(column)
        return load(
            table, test=table, signal=SignalOptions(window=10), **options
        ).test.targets.tolist()

    assert labels([0] * 27 + [1] * 26 + [0] * 7) == [0, 0, 0, 1, 1, 0]
    assert labels([0] * 13 + [1] * 2 + [0] * 25) == [0, 1, 0, 0]
    assert labels(np.arange(30) / 4 % 5, task="regression") == [2.25, 4.75, 2.25]


def test_the_shapes_of_a_recording():
    words = [FixedWord(name=f"x{n}", bits=8, signed=True) for n in range(2)]
    x = np.arange(-20, 20).reshape(2, 20)
    expected = [x[:, at : at + 8].ravel().tolist() for at in (0, 5, 10)]
    for form in x, x.T, x[None], pd.DataFrame({"x1": x[1], "x0": x[0]}):
        samples = load_inputs(form, words, Value(), framing=Framing(window=8, hop=5))
        assert quantise(words, samples).tolist() == expected
    with pytest.raises(LutnetError, match="the longest recording has 7"):
        load_inputs(x[None, :, :7], words, Value(), framing=Framing(window=8, hop=5))
    with pytest.raises(LutnetError, match=r"x.transpose\(0, 2, 1\)"):
        load((np.zeros((9, 50, 3)), np.arange(9) % 2), signal=SignalOptions())
    with pytest.raises(LutnetError, match="--window must say"):
        load(log_of([0, 1] * 20), signal=SignalOptions())


def test_sound_files_as_people_save_them(tmp_path):
    forms = [("PCM_U8", 8000, 1), ("PCM_16", 16000, 2), ("PCM_24", 44100, 1), ("FLOAT", 8000, 2)]
    for name, pitch in ("high", 2000), ("low", 500):
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text("stray")
        (tmp_path / name / "._0.wav").write_text("a hidden twin")
        for index, (subtype, rate, channels) in enumerate(forms * 2):
            tone = 0.5 * np.sin(2 * np.pi * pitch * np.arange(rate // 10) / rate + 1)
            sound = np.pad(tone, (index * rate // 20, rate // 20))[:, None].repeat(channels, 1)
            soundfile.write(tmp_path / name / f"{index}.WAV", sound, rate, subtype, format="WAV")
    dataset = load(tmp_path, signal=SignalOptions(), format=["s12"])
    assert dataset.train.framing == Framing(window=896, hop=112, rate=8000)
    assert dataset.train.target.labels == ("high", "low", "nothing")
    assert len(dataset.train) + len(dataset.test) == 16
    words = quantise([dataset.train.words[0]], dataset.train)
    pitches = np.abs(np.fft.rfft(words)).argmax(axis=1) * 8000 / 896
    assert pitches.tolist() == [(2000, 500)[each] for each in dataset.train.targets]
    assert np.allclose(words.std(axis=1), 1024 * (800 / 896 / 2) ** 0.5, rtol=0.02)

    with pytest.raises(LutnetError, match="needs --signal"):
        load(tmp_path)
    (tmp_path / "low" / "9.wav").write_text("not a sound")
    with pytest.raises(LutnetError, match=r"Cannot read the recording .*9.wav"):
        load(tmp_path, signal=SignalOptions())


def test_speakers_of_sound_files_stay_on_one_side(tmp_path):
    for folder in "yes", "yes/more", "no", "_background_noise_":
        (tmp_path / folder).mkdir()
        for speaker in range(1, 9):
            hum = np.resize([speaker / 16, -speaker / 16], 256)
            soundfile.write(tmp_path / folder / f"7_s{speaker}_{len(folder)}.wav", hum, 8000)
    parts = parts_of(load(tmp_path, signal=SignalOptions(), group="_(.+)_"))
    assert parts[0].target.labels == ("no", "nothing", "yes")
    assert sum(np.bincount(part.targets) for part in parts).tolist() == [8, 8, 16]
    assert sum(len(set(part.values.max(axis=1))) for part in parts) == 8
    with pytest.raises(LutnetError, match="'speaker' is not found in 7_s1"):
        load(tmp_path, signal=SignalOptions(), group="speaker")


@pytest.mark.parametrize(("pitch", "rate"), [(1000, 16_000), (15_000, 48_000)])
def test_the_rate_and_the_window_suit_the_sounds_and_not_the_background(tmp_path, pitch, rate):
    tone = 0.5 * np.sin(2 * np.pi * pitch * np.arange(4800) / 48_000)
    hiss = np.random.default_rng(0).normal(0, 0.05, 24_000)
    for folder, sound in ("beep", tone), ("Background", hiss):
        (tmp_path / folder).mkdir()
        for number in range(5):
            soundfile.write(tmp_path / folder / f"{number}.wav", sound, 48_000)
    train = load(tmp_path, signal=SignalOptions()).train
    assert train.target.labels == ("beep", "nothing")
    assert train.framing.rate == rate
    assert 0.1 <= train.framing.window / rate < 0.11
