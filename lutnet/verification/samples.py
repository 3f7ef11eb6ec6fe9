"""What every check of a whole design shares: its ports, its stimulus and its report."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lutnet.data.words import Words
from lutnet.errors import LutnetError
from lutnet.hdl.ports import PortMap, Wrapper
from lutnet.netlist.network import Network
from lutnet.synthesis.load import Loader
from lutnet.verification.bench import Difference, Outcome
from lutnet.verification.result import Check, Mismatch
from lutnet.verification.stimulus import corner_words, directed_words
from lutnet.verification.taps import Tap


class Stimulus:
    """The samples for the whole design, and which of them any check has found `wrong`."""

    def __init__(
        self,
        network: Network,
        test: Words,
        random: int,
        rng: np.random.Generator,
        corners: int | None = None,
    ) -> None:
        self._parts: dict[Literal["test", "corner", "random"], Words] = {
            "test": test,
            "corner": corner_words(network)[:corners],
            "random": directed_words(network, random, rng),
        }
        self.words = np.vstack(list(self._parts.values()))
        self.wrong: set[int] = set()

    def report(
        self, subject: str, outcome: Outcome, samples: int = 0, fault: str | None = None
    ) -> Check:
        self.wrong.update(outcome.wrong.tolist())
        first = self._mismatch(outcome.first) if outcome.first else None
        return Check(
            subject=subject,
            samples=samples or len(self.words),
            mismatches=max(len(outcome.wrong), bool(fault)),
            first=first,
            fault=fault,
        )

    def _mismatch(self, difference: Difference) -> Mismatch:
        sample = difference.sample
        for stimulus, words in self._parts.items():
            if sample < len(words):
                return mismatch(difference, stimulus, sample, words[sample].tolist())
            sample -= len(words)
        raise AssertionError("the sample is past the end of the stimulus")


def compare(got: NDArray, expected: NDArray, taps: Sequence[Tap]) -> Outcome:
    """Compare two arrays of [sample, tap]."""
    differs, first = got != expected, None
    for sample, column in np.argwhere(differs)[:1].tolist():
        values = int(expected[sample, column]), int(got[sample, column])
        first = Difference(sample, taps[column], *values)
    return Outcome(np.flatnonzero(differs.any(axis=1)), first)


def renumbered(outcome: Outcome, samples: NDArray[np.intp]) -> Outcome:
    """Renumber an outcome on a subset of `samples` with their indices in the whole stimulus."""
    wrong, first = outcome
    return Outcome(samples[wrong], first and first._replace(sample=int(samples[first.sample])))


def mismatch(
    difference: Difference,
    stimulus: Literal["test", "corner", "random", "layer"],
    sample: int,
    inputs: Sequence[int],
) -> Mismatch:
    return Mismatch(
        stimulus=stimulus,
        sample=sample,
        layer=difference.tap.layer,
        signal=difference.tap.name,
        expected=difference.expected,
        got=difference.got,
        inputs=tuple(inputs),
    )


def check_ports(ports: PortMap | Wrapper, loaded: Loader) -> None:
    wanted = {port.name: (port.direction, port.width) for port in ports.ports}
    if loaded.ports != wanted:
        raise LutnetError(
            f"Module {ports.module} must have the ports {list_ports(wanted)}, "
            f"but has {list_ports(loaded.ports)}."
        )


def list_ports(shapes: Mapping[str, tuple[str, int]]) -> str:
    return ", ".join(f"{way} [{width - 1}:0] {name}" for name, (way, width) in shapes.items())
