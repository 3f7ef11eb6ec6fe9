"""Write a table of made-up particle jets: python examples/make_jets.py jets.csv

A jet from a top quark is heavier than one from a W boson, and has more prongs. The numbers are
drawn from simple distributions, and are not a physics simulation.
"""

import sys

import numpy as np
import pandas as pd

JETS = 4000
KINDS = pd.DataFrame(
    {
        "origin": ["light", "top", "w"],
        "mass": [45, 165, 85],
        "spread": [30, 35, 14],
        "tau21": [0.62, 0.45, 0.30],
        "tau32": [0.74, 0.45, 0.70],
        "tracks": [34, 40, 22],
    }
)

rng = np.random.default_rng(0)
kind = KINDS.sample(JETS, replace=True, random_state=rng)
jets = {
    "pt": 300 + rng.exponential(150, JETS),
    "mass": abs(rng.normal(kind.mass, kind.spread)),
    "tau21": rng.normal(kind.tau21, 0.15).clip(0, 0.99),
    "tau32": rng.normal(kind.tau32, 0.13).clip(0, 0.99),
    "tracks": rng.poisson(kind.tracks * rng.lognormal(0, 0.25, JETS)),
    "origin": kind.origin,
}
pd.DataFrame(jets).round(3).to_csv(sys.argv[1], index=False)
