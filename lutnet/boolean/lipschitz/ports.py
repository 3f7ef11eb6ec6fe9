"""From a circuit's ports and the user's choices to words, each with its coding and metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from lutnet.boolean.circuit import Nets
from lutnet.boolean.lipschitz.coding import CODINGS, Coding
from lutnet.boolean.lipschitz.metric import METRICS, Metric, Space, Word
from lutnet.errors import LutnetError
from lutnet.options import check_choice

INPUT, OUTPUT = "input", "output"
"""Keys that stand for all the ports of one side. Verilog has no port of either name."""
_NAMES_SHOWN = 12

T = TypeVar("T")
Ports = Mapping[str, Nets]


@dataclass(frozen=True)
class Reading:
    """How ports are read. A choice for a port overrides one for its side."""

    coding: Mapping[str, str | Coding] = field(default_factory=dict)
    metric: Mapping[str, Metric] = field(default_factory=dict)
    word: Mapping[str, int] = field(default_factory=dict)
    """The bits of each word, for a port that holds several."""
    join: Sequence[Sequence[str]] = ()
    """Ports that hold one number, most significant first. It is named by them, with commas."""

    def __post_init__(self) -> None:
        for coding in self.coding.values():
            if not isinstance(coding, Coding):
                check_choice("coding", coding, CODINGS)
        for metric in self.metric.values():
            if not callable(metric):
                check_choice("metric", metric, METRICS)
        for bits in self.word.values():
            if not isinstance(bits, int) or bits < 1:
                raise LutnetError(f"A word has a whole number of bits from 1 up, not {bits!r}.")

    def spaces(self, inputs: Ports, outputs: Ports) -> tuple[Space, Space]:
        sides = {INPUT: dict(inputs), OUTPUT: dict(outputs)}
        for names in self.join:
            ports = next((side for side in sides.values() if side.keys() >= set(names)), None)
            if ports is None or len(set(names)) < max(2, len(names)):
                raise LutnetError(
                    f"Cannot join {','.join(names)}: that takes two or more different inputs, or "
                    f"outputs, of {_listed([*sides[INPUT], *sides[OUTPUT]])}."
                )
            ports[",".join(names)] = tuple(n for name in reversed(names) for n in ports.pop(name))
        known = [*sides[INPUT], *sides[OUTPUT]]
        for name in (*self.coding, *self.metric, *self.word):
            if name not in known and name not in sides:
                raise LutnetError(f"There is no port {name!r}: the ports are {_listed(known)}.")
        first, second = (
            Space(word for name, nets in ports.items() for word in self._words(side, name, nets))
            for side, ports in sides.items()
        )
        return first, second

    def _words(self, side: str, name: str, nets: Nets) -> list[Word]:
        def chosen(choices: Mapping[str, T], default: T) -> T:
            return choices.get(name, choices.get(side, default))

        coding = chosen(self.coding, Coding.name)
        if isinstance(coding, str):
            # A width for a whole side leaves its narrower ports as they are.
            width = self.word.get(name, min(len(nets), self.word.get(side, len(nets))))
            coding = CODINGS[coding](width)
        if len(nets) % coding.width:
            raise LutnetError(
                f"Port {name} has {len(nets)} bits, which is not a whole number of words of "
                f"{coding.width}."
            )
        parts = [nets[first : first + coding.width] for first in range(0, len(nets), coding.width)]
        return [
            Word(f"{name}[{i}]" if parts[1:] else name, part, coding, chosen(self.metric, "l1"))
            for i, part in enumerate(parts)
        ]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if names[_NAMES_SHOWN:] else "")
