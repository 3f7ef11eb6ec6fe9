"""report.json: what a run measured."""

from collections import Counter
from typing import Literal

from lutnet.board.implement import Build
from lutnet.data.layout import Framing
from lutnet.flow.recipe import Recipe
from lutnet.flow.result import ModelResult
from lutnet.hdl.ports import Stream, Wrapper
from lutnet.netlist.layers import Part
from lutnet.netlist.network import Network
from lutnet.record import Record
from lutnet.synthesis.area import Resources
from lutnet.targets.families import FamilyName
from lutnet.verification.result import Verification

_OFF_CHIP = {
    "range": "a subtraction, a multiplication and a clip",
    "quantiles": "a converter from value to rank",
}


class InputWords(Record):
    """The core's input words, and how the user's values become them."""

    coding: Literal["fixed", "range", "quantile"]
    """With fixed, no number needs scaling. With quantile, some number is coded by its rank."""
    words: int
    """The number of input words."""
    bits: int
    """Their total width."""
    note: str | None = None
    """What must be built off the chip, and so is not in the count."""

    @classmethod
    def of(cls, network: Network) -> "InputWords":
        kinds = Counter[str](word.kind for word in network.inputs)
        needs = [
            f"{need} for {kinds[kind]:,} of the features"
            for kind, need in _OFF_CHIP.items()
            if kinds[kind]
        ]
        note = "The core takes the words as they are."
        if needs:
            note = f"Not built or counted: {'; '.join(needs)}. sim/ports.json has the constants."
        return cls(
            coding="quantile" if kinds["quantiles"] else "range" if kinds["range"] else "fixed",
            words=len(network.inputs),
            bits=sum(word.bits for word in network.inputs),
            note=note,
        )


class Report(ModelResult):
    """The measures are the integer network's on the test samples; the counts are Yosys's.

    What only training knows is None in the report of a model that was built on its own.
    """

    luts: int
    """The LUTs of the whole core, as Yosys synthesises it for `target`."""
    footprint: int | None = None
    """The share of a device that the core takes, in LUTs. This is what `--luts` bounds."""
    sites: int | None = None
    """The places for a LUT that the core fills, with those that only end a carry chain."""
    ffs: int
    """The core's flip-flops."""
    carry: int
    """The core's carry cells."""
    levels: int
    """The most LUTs on a path between ports and registers."""
    depth: int | None = None
    """The logic levels that `--depth` limits: `levels`, and on Xilinx each block of 8 carries."""
    latency_cycles: int
    """The clocks from a sample to its result. For a streaming core, they run from the offer of a
    frame's first pixel to an idle core, with no stalls."""
    estimated_ns: float | None = None
    """The latency at the fastest clock, as the delay model estimates it."""
    delay_model: str | None = None
    """The device whose delays gave `estimated_ns`."""
    interval_cycles: int = 1
    """The initiation interval: the most clocks between the results of samples sent back to back."""
    ram_bits: int = 0
    """All the bits of the block RAMs in use. A block is 4 kbit on iCE40, 10 on Intel and 18
    elsewhere."""
    ram_blocks: int = 0
    """The block RAMs in use."""
    lut_ram: int = 0
    """The LUTs, of those counted, that are RAM or shift registers."""
    framing: Framing | None = None
    """For a signal, its window, hop and rate. The latency runs from a window's last sample."""
    stream: Stream | None = None
    """For a streaming core, its beats and the folding of each stage."""
    wrapper: Wrapper | None = None
    """The module with named ports, and the flip-flops and LUTs that it adds to these counts."""
    mismatches: int
    """The samples on which the Verilog and the model differ."""
    fmax_mhz: float | None = None
    """For a board, the fastest clock that the routed design meets."""
    target: FamilyName
    """The FPGA family."""
    budget: int | None
    """The limit that `--luts` set."""
    estimated_luts: int
    """The LUTs that lutnet expected before synthesis."""
    parts: dict[Part, Resources]
    """The LUTs, flip-flops and carry cells of the encoder, the layers and the head."""
    inputs: InputWords
    """The number of input words and bits, and any scaling that is left to be done off the chip."""
    validation: float | None = None
    """The score on the samples that training held out for validation."""
    train_samples: int | None = None
    """The number of training samples, with those for validation."""
    verification: Verification
    """Each check that was made. With `--formal`, its `proof` holds the verdict."""
    build: Build | None = None
    """For a board: its clock, the use of its device, each attempt at routing, and the bitstream."""
    seconds: dict[str, float]
    """The wall time of each step. Synthesis counts towards the first step that needs it."""
    model_sha256: str
    """The checksum of the model that this report describes."""
    rtl_sha256: str
    """The checksum of the Verilog that this report describes."""
    versions: dict[str, str]
    """The versions of lutnet and of the tools that it used."""
    recipe: Recipe
    """The whole recipe of the run."""
