"""The front end of a stored model of a signal, kept as it is while the network behind it trains."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lutnet.data.quantisers import FixedWord, Quantiser
from lutnet.data.words import features_of
from lutnet.hardware import HardwareOptions
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.extract import ancestors, copy_nodes
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import BIT, Delay, MovingSum, Sum
from lutnet.netlist.passes import simplify
from lutnet.train.signals.front_end import Front
from lutnet.train.signals.windows import Windows


class KeptFrontEnd(Front):
    """Cuts `model` in two. Its front end is all that has a memory, and the encoder's words.

    The values that cross the cut are the columns of the table. Those in `constants` are left out,
    and the network behind reads these numbers in their place.
    """

    def __init__(self, model: Network, constants: Mapping[int, int] | None = None) -> None:
        self.model, self.constants = model, constants or {}
        self.inputs = tuple(features_of(model.inputs))
        ends = [
            number
            for number, layer, node in model.numbered()
            if isinstance(node, Delay | MovingSum)
            or (layer.part == "encoder" and number in model.summed and model.ranges[number] != BIT)
        ]
        front = ancestors(model, ends)
        self.later = {number: node for number, _, node in model.numbered() if number not in front}
        read = {source for node in self.later.values() for source in node.sources}
        crossing = sorted(front.intersection([*read, *model.results]))
        # The word on a threshold's port only passes a register, which `before` adds again.
        self.held = [n for n in crossing if max(self._inputs_of(n), default=0) >= len(self.inputs)]
        self.columns = [n for n in crossing if n not in (*self.held, *self.constants)]

    def table(self, windows: Windows) -> NDArray[np.float64]:
        idle = (0, 0), (0, len(self.model.inputs) - len(self.inputs)), (0, 0)
        words = np.pad(windows.words, idle)
        return evaluate_values(self.model, words, self.columns).astype(np.float64)

    @property
    def words(self) -> dict[int, Quantiser]:
        ranges = (self.model.ranges[value] for value in self.columns)
        return {
            column: FixedWord(name=f"sum{column}", bits=word.width, signed=word.signed)
            for column, word in enumerate(ranges)
        }

    def behind(self) -> Network:
        """The rest of the model, as a Network on the table."""
        model = self.model
        builder = NetworkBuilder([*self.words.values(), *model.inputs[len(self.inputs) :]])
        places = {value: place for place, value in enumerate(self.columns)}
        places |= dict.fromkeys(self.held, len(self.columns))
        fixed = (Sum(sources=(), weights=(), bias=each) for each in self.constants.values())
        places |= zip(self.constants, builder.add_nodes("constants", fixed), strict=True)
        places = copy_nodes(model, self.later, builder, places)
        rest = model.rewired(builder.layers, places.__getitem__)
        return simplify(rest.replace(inputs=builder.inputs, framing=None, layout=None))

    def luts(self, options: HardwareOptions) -> int:
        """What it adds to the footprint of the network behind it."""
        assert self.model.framing
        options, behind = options.model_copy(update={"luts": None}), self.behind()
        whole = self.before(behind, self.model.framing)
        return MappedDesign(whole, options).footprint - MappedDesign(behind, options).footprint

    def within(self, luts: float, windows: Windows, options: HardwareOptions) -> "KeptFrontEnd":
        """With as many counters as fit in `luts`: those that move the answers on `windows` most."""
        table = self.table(windows).astype(np.int64)
        usual = np.median(table, axis=0).astype(np.int64)
        counters = [self._counters_of(value) for value in self.columns]
        behind = self.behind()
        words = np.pad(table, ((0, 0), (0, len(behind.inputs) - table.shape[1])))
        numbers = [each for output in behind.outputs for each in output.scores or [output.value]]
        answers = evaluate_values(behind, words, numbers)

        def change_without(counter: int) -> float:
            columns, fixed = np.flatnonzero([counter in own for own in counters]), words.copy()
            fixed[:, columns] = usual[columns]
            return float(np.square(evaluate_values(behind, fixed, numbers) - answers).mean())

        def without(dropped: Sequence[int]) -> KeptFrontEnd:
            rows = zip(self.columns, usual.tolist(), counters, strict=True)
            return KeptFrontEnd(self.model, {v: c for v, c, own in rows if own & set(dropped)})

        order = sorted(set().union(*counters), key=change_without)
        fronts = [without(order[:count]) for count in range(len(order))]
        fronts = [front for front in fronts if front.columns]
        first = bisect_left(fronts[:-1], True, key=lambda front: front.luts(options) <= luts)
        return fronts[first]

    def _add_columns(self, builder: NetworkBuilder) -> list[int]:
        places = {number: number for number in range(len(self.inputs))}
        places = copy_nodes(self.model, ancestors(self.model, self.columns), builder, places)
        return [places[value] for value in self.columns]

    def _inputs_of(self, value: int) -> set[int]:
        return ancestors(self.model, [value]) & set(range(len(self.model.inputs)))

    def _counters_of(self, value: int) -> set[int]:
        own = ancestors(self.model, [value])
        return {
            n for n, _, node in self.model.numbered() if n in own and isinstance(node, MovingSum)
        }
