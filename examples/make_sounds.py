"""Write a folder of made-up sounds: python examples/make_sounds.py sounds

It has a subfolder of WAV files for each class, as a folder of your own recordings would.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile

RATE, CLIPS = 8000, 40
rng = np.random.default_rng(0)
time = np.arange(RATE // 8) / RATE


def tone(hertz: float | np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * hertz * time)


SOUNDS = {
    "clap": lambda: rng.normal(0, 0.6, time.shape) * np.exp(-time * rng.uniform(15, 30)),
    "knock": lambda: tone(rng.uniform(150, 400)) * np.exp(-time * rng.uniform(15, 30)),
    "whistle": lambda: tone(rng.uniform(1200, 2200) + rng.uniform(-1500, 1500) * time),
}

for name, make in SOUNDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(CLIPS):
        clip = np.pad(make() * rng.uniform(0.2, 0.5), rng.integers(100, 400, 2))
        soundfile.write(folder / f"{number}.wav", clip + rng.normal(0, 0.002, clip.shape), RATE)
