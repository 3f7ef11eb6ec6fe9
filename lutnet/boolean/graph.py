"""Gates over literals, in a normal form, so that equal gates on equal inputs are merged.

A literal is a signed variable number, as in DIMACS: `-literal` is its complement.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from lutnet.boolean.circuit import ONE, ZERO, Circuit, Gate
from lutnet.boolean.table import column, compose, support

TRUE, FALSE = 1, -1
"""The two constant literals."""

Literals = tuple[int, ...]


class GateGraph:
    """Holds any number of copies of circuits. A gate's variable is above those of its sources."""

    def __init__(self) -> None:
        self.definitions: dict[int, tuple[Literals, int]] = {}
        """The source variables and the table of each variable that is a gate."""
        self._size = 1
        self._gates: dict[tuple[Literals, int], int] = {}

    def variables(self, count: int) -> Literals:
        self._size += count
        return tuple(range(self._size - count + 1, self._size + 1))

    def gate(self, sources: Sequence[int], table: int) -> int:
        """A literal equal to bit `i` of `table`, where source 0 is bit 0 of `i`."""
        variables = tuple(sorted({abs(source) for source in sources} - {TRUE}))
        place = {variable: number for number, variable in enumerate((TRUE, *variables), 1)}
        pattern = tuple(place[s] if s > 0 else -place[-s] for s in sources)
        positions, table, sign = _normal_form(pattern, table)
        variables = tuple(variables[position] for position in positions)
        if len(variables) < 2:
            return sign * (variables[0] if variables else FALSE)
        if (variables, table) not in self._gates:
            (output,) = self.variables(1)
            self._gates[variables, table] = output
            self._define(output, variables, table)
        return sign * self._gates[variables, table]

    def gates(self, gates: Iterable[Gate], literals: dict[int, int]) -> None:
        """Add `gates`, and record their literals by net. Unknown sources get new variables."""
        literals |= {ZERO: FALSE, ONE: TRUE}
        for net, sources, table in gates:
            for source in sources:
                if source not in literals:
                    (literals[source],) = self.variables(1)
            literals[net] = self.gate([literals[source] for source in sources], table)

    def copy(
        self, circuit: Circuit, inputs: Mapping[str, Sequence[int]] | None = None
    ) -> dict[str, Literals]:
        """Add a combinational circuit, and give the literals of its input and output ports.

        An input port that is not in `inputs` gets new variables.
        """
        if circuit.registers or circuit.memories:
            raise ValueError("only a circuit of gates alone translates to one formula")
        literals: dict[int, int] = {}
        for name, nets in circuit.inputs.items():
            given = inputs[name] if inputs and name in inputs else self.variables(len(nets))
            literals.update(zip(nets, given, strict=True))
        self.gates(circuit.gates, literals)
        ports = {**circuit.inputs, **circuit.outputs}
        return {name: tuple(literals[net] for net in nets) for name, nets in ports.items()}

    def xor(self, left: int, right: int) -> int:
        return self.gate((left, right), 0b0110)

    def _define(self, output: int, variables: Literals, table: int) -> None:
        self.definitions[output] = variables, table


@lru_cache(1 << 16)
def _normal_form(pattern: Literals, table: int) -> tuple[tuple[int, ...], int, int]:
    """The variables that matter, a table over them that starts with 0, and the output's sign.

    In `pattern`, 1 is TRUE and variable `v` is `v + 2`.
    """

    def over(kept: Sequence[int]) -> int:
        ones = (1 << (1 << len(kept))) - 1
        columns = {TRUE: ones} | {v + 2: column(p, len(kept)) for p, v in enumerate(kept)}
        arguments = [columns.get(abs(s), 0) ^ (ones if s < 0 else 0) for s in pattern]
        return compose(table, arguments, ones)

    count = max(map(abs, pattern), default=TRUE) - 1
    positions = tuple(support(over(range(count)), count))
    result = over(positions)
    if result & 1:
        return positions, result ^ (1 << (1 << len(positions))) - 1, -1
    return positions, result, 1
