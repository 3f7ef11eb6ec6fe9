"""Accuracy and size of whole designs that start from raw samples.

usage: python benchmarks/signals.py [SET]... [--data FOLDER] [--effort E] [--out FOLDER]

`har`, `bearings` and `spoken_digits` are read from SET.npz in the data folder, with x_train and
x_test as [sample, channel, time]. `live` learns the spoken digits from WAV files, and then hears
the test clips joined with random gaps. The other sets are made up here.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import soundfile

import lutnet

RATE = 8000


def heartbeats(rng, count, steps=187):
    """The classes differ in the width of a peak, and in the sign and place of two slow waves."""
    kind, t = rng.integers(5, size=(count, 1)), np.arange(steps)

    def wave(centre, width, height):
        centre, width = (
            centre + rng.normal(0, 2, kind.shape),
            width * rng.uniform(0.8, 1.2, kind.shape),
        )
        return height * np.exp(-(((t - centre) / width) ** 2))

    x = wave(70, np.where(kind == 1, 7, 3), 1) + wave(np.where(kind == 2, 15, 40), 7, 0.15)
    x += wave(np.where(kind == 3, 150, 125), 13, np.where(kind == 4, -0.25, 0.25))
    x = x * rng.uniform(0.7, 1.3, kind.shape) + rng.normal(0, 0.03, x.shape)
    return (x + rng.normal(0, 0.05, kind.shape))[:, None], kind.ravel()


def radio(rng, count, steps=256):
    """I and Q of four modulations with a random phase, at 10 dB."""
    kind = rng.integers(4, size=count)
    bits = rng.integers(2, size=(2, count, steps // 8)).repeat(8, axis=2) * 2 - 1
    forms = bits[0], (bits[0] + 1j * bits[1]) / 2**0.5, (bits[0] + 1) / 2**0.5
    x = np.choose(kind[:, None], [*forms, np.exp(0.3j * bits[0].cumsum(axis=1))])
    x = x * np.exp(2j * np.pi * rng.random((count, 1)))
    return np.stack([x.real, x.imag], axis=1) + rng.normal(0, 0.22, (count, 2, steps)), kind


def muscles(rng, count, steps=200):
    """Noise on four electrodes of a 10-bit converter. The class is the pattern of its strengths."""
    kind = rng.integers(6, size=count)
    strengths = np.random.default_rng(1).uniform(15, 60, (6, 4))[kind]
    strengths *= rng.lognormal(0, 0.1, (count, 4)) * rng.uniform(0.7, 1.4, (count, 1))
    return (512 + strengths[..., None] * rng.normal(size=(count, 4, steps))).round().clip(
        0, 1023
    ), kind


def power(rng, count, steps=256):
    """Voltage and current. The label is the real power, so it depends on strength and phase."""
    amps, lag = rng.uniform(1, 10, (count, 1)), rng.uniform(0, 1.2, (count, 1))
    phase = 2 * np.pi * (np.arange(steps) / 32 + rng.random((count, 1)))
    x = np.stack([325 * np.sin(phase), amps * np.sin(phase - lag)], axis=1)
    return x + rng.normal(size=x.shape) * [[3], [0.1]], (162.5 * amps * np.cos(lag)).ravel()


MADE_UP = {each.__name__: each for each in (heartbeats, radio, muscles, power)}
RECORDED = {
    "har": {"luts": 600, "group": "subject"},
    "bearings": {"luts": 400},
    "spoken_digits": {"luts": 2250, "board": "icebreaker"},
}


def write_clips(folder, x, y):
    for number, (clip, label) in enumerate(zip(x[:, 0], y, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / str(label) / f"{number}.wav", np.trim_zeros(clip) * 16, RATE)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=list(MADE_UP))
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--out", type=Path, default=Path("build/signals"))
    arguments = parser.parse_args()
    for name in arguments.sets:
        options, out = {"signal": True, "effort": arguments.effort}, arguments.out / name
        if name in MADE_UP:
            data, options["luts"] = MADE_UP[name](np.random.default_rng(0), 3000), 400
        elif name == "live":
            arrays, data = np.load(arguments.data / "spoken_digits.npz"), arguments.out / "clips"
            for part in "train", "test":
                write_clips(data / part, arrays[f"x_{part}"], arrays[f"y_{part}"])
            options |= {"luts": 2300, "board": "icebreaker-microphone"}
        else:
            data, options = arguments.data / f"{name}.npz", options | RECORDED[name]
        start = time.process_time()
        report = lutnet.run(data, out, **options)
        score = f"R² {report.r2:.3f}" if report.accuracy is None else f"{report.accuracy:.2%}"
        print(
            f"{name}: {score}, footprint {report.footprint}, {report.ffs} flip-flops, "
            f"depth {report.depth}, {time.process_time() - start:.0f} CPU s",
            flush=True,
        )
        if report.build:
            print(f"  {report.build.logic.used} placed cells", flush=True)
        if report.live:
            print(f"  joined with gaps: {report.live}", flush=True)


if __name__ == "__main__":
    main()
