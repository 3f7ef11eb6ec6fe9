"""What `verify` reports."""

from typing import Literal

from lutnet.record import Record
from lutnet.verification.formal.proof import Proof, list_modules

SimulatorName = Literal["yosys", "icarus", "verilator", "amaranth"]


class Mismatch(Record):
    """The first wrong value that a check met."""

    stimulus: Literal["test", "corner", "random", "layer"]
    """The kind of input: test, corner, random, or layer for one that was forced on a layer."""
    sample: int
    """Counted from 0 within that stimulus: for `test`, the row of the test set."""
    layer: str | None
    """The layer that went wrong. It is None if the check sees only the ports."""
    signal: str
    """The node or port that went wrong."""
    expected: int
    """The model's value."""
    got: int | None
    """The hardware's value, or None if a bit was x or z."""
    inputs: tuple[int, ...]
    """The sample's input words; none for a layer on its own, whose sources were forced."""

    def __str__(self) -> str:
        where = f"{'forced' if self.stimulus == 'layer' else self.stimulus} sample {self.sample}"
        signal = f"{self.signal} of layer {self.layer!r}" if self.layer else self.signal
        got = "undefined" if self.got is None else self.got
        return f"on {where}, {signal} is {got} where the model has {self.expected}"


class Check(Record):
    subject: str
    """What was simulated."""
    samples: int
    """The number of samples that it was given."""
    mismatches: int
    """The number of those on which it was wrong."""
    first: Mismatch | None
    """The first wrong value."""
    fault: str | None = None
    """A rule of handshakes or of timing that a streaming core broke."""


class Verification(Record):
    simulator: SimulatorName
    """The simulator that was asked for."""
    samples: int
    """Test, corner and random samples through the whole design."""
    test_samples: int
    """How many of those came from the data."""
    mismatches: int
    """Samples, of the whole design or of a layer on its own, on which anything was wrong."""
    checks: tuple[Check, ...]
    """The result of each check."""
    unseen_layers: tuple[str, ...]
    """Layers with wires that have been edited away, and so were checked only by their effect."""
    not_covered: tuple[str, ...] = ()
    """The modules in `rtl/` that are no part of the core, such as a shell, and were not checked."""
    before_ram_mapping: bool = False
    """Whether the synthesised netlist went unchecked, as Yosys has no model of its RAM."""
    proof: Proof | None = None
    """The result of `--formal`."""

    def with_proof(self, proof: Proof | None) -> "Verification":
        """A counterexample counts as one more mismatch."""
        found = bool(proof and proof.counterexample)
        return self.model_copy(update={"proof": proof, "mismatches": self.mismatches + found})

    @property
    def message(self) -> str:
        lines = [
            f"{check.subject}: {check.mismatches:,} of {check.samples:,} samples mismatch; "
            f"{check.fault or check.first}"
            for check in self.checks
            if check.mismatches
        ] or [f"no mismatch in {self.samples:,} samples, {self.test_samples:,} from the data"]
        if self.before_ram_mapping:
            lines.append("checked before RAM mapping: Yosys has no model of this family's RAM")
        if self.unseen_layers:
            lines.append(
                f"layers with wires missing from the Verilog: {', '.join(self.unseen_layers)}"
            )
        if self.proof:
            lines.append(self.proof.message)
        elif self.not_covered:
            lines.append(f"not checked: {list_modules(self.not_covered)}")
        return "\n".join(lines)
