"""Single upsets in the LUTs of a synthesised design, and the ranking of those LUTs."""

from collections.abc import Sequence

import numpy as np

from lutnet.data.load import Data
from lutnet.data.words import Words, quantise
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.flow.folder import Place, as_json, claim_in, output_folder
from lutnet.flow.hardware import open_design
from lutnet.flow.held_out import held_out
from lutnet.flow.predict import read_samples
from lutnet.netlist.evaluate import evaluate
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.studies.faults.criticality import changed_predictions
from lutnet.studies.faults.fabric import Fabric, input_planes
from lutnet.studies.faults.vendor import synthesised_fabric
from lutnet.targets.families import FamilyName

UPSETS = "upsets.json"
NOT_MODELLED = "Routing upsets are not modelled, nor upsets of flip-flops."


class RankedLut(Record):
    name: str
    """The name of its cell in the synthesised netlist."""
    kind: str
    layer: str
    size: int
    changed: int
    """The predictions that change, summed over the upsets of its table's bits."""
    bits: dict[int, int]
    """The predictions that each bit changes, for those that change any."""


class Exposure(Record):
    luts: int
    bits: int
    """The number of table bits, and so of possible single upsets."""
    critical_bits: int
    """The table bits whose upset changes a prediction."""
    changed: int
    """The predictions that change, summed over all single upsets."""


class Upsets(Exposure):
    """upsets.json."""

    family: FamilyName
    samples: int
    test_rows_in_training: int | None = None
    """The samples that repeat a training row; None if that is not known."""
    note: str = NOT_MODELLED
    layers: dict[str, Exposure]
    ranking: list[RankedLut]
    """Every LUT, the most critical first."""


def upsets(folder: Place, data: Data | None = None, out: Place | None = None) -> Upsets:
    """Rank a design's LUTs by the predictions that upsets change.

    Each table bit of each synthesised LUT is flipped. Routing upsets are not modelled.

    The design must be fully parallel, and may be pipelined. Inverters and route-throughs count as
    tables of one input. LUTs that only placement adds are not counted.

    Args:
        data: The samples, less any that were trained on. By default, the design's test samples.
        out: A folder for upsets.json. By default, nothing is written.
    """
    design = open_design(folder)
    design.network.require_no_framing("The effect of upsets")
    path = design.folder
    if data is None:
        words, repeats = design.test_words(), None
    else:
        test = held_out(path, design.network, read_samples(design.network, data), data)
        words, repeats = quantise(design.network.inputs, test.samples), test.repeats
    if words is None or not len(words):
        raise LutnetError(f"The design in {path} has no test samples. Name the DATA to use.")
    claim_in(out, UPSETS)
    result = upsets_in(design, words).model_copy(update={"test_rows_in_training": repeats})
    if out is not None:
        with output_folder(out) as place:
            place.write({UPSETS: as_json(result)})
    return result


def upsets_in(design: Design, words: Words) -> Upsets:
    """Every single upset of `design`, on the samples `words`."""
    fabric = checked_fabric(design, words)
    counts = changed_predictions(fabric, input_planes(design.network, words), len(words))
    luts = [
        RankedLut(
            name=site.name,
            kind=site.kind,
            layer=site.layer,
            size=site.size,
            changed=sum(row),
            bits={bit: count for bit, count in enumerate(row) if count},
        )
        for site, row in zip(fabric.sites, counts.tolist(), strict=True)
    ]
    layers = {
        layer.name: exposure(own)
        for layer in design.network.layers
        if (own := [lut for lut in luts if lut.layer == layer.name])
    }
    return Upsets(
        **dict(exposure(luts)),
        family=design.options.target,
        samples=len(words),
        layers=layers,
        ranking=sorted(luts, key=lambda lut: (-lut.changed, lut.name)),
    )


def exposure(luts: Sequence[RankedLut]) -> Exposure:
    return Exposure(
        luts=len(luts),
        bits=sum(lut.size for lut in luts),
        critical_bits=sum(len(lut.bits) for lut in luts),
        changed=sum(lut.changed for lut in luts),
    )


def checked_fabric(design: Design, words: Words) -> Fabric:
    """The design's synthesised LUTs, once they are seen to answer as the model does."""
    if design.is_streamed:
        raise LutnetError(
            "This design is streamed, and upsets are simulated in fully parallel ones. "
            "`lutnet faults` without --netlist flips the stored bits of any model."
        )
    with progress("Synthesising"):
        fabric = synthesised_fabric(design)
    planes = input_planes(design.network, words)
    if planes.shape[1] != len(fabric.circuit.inputs["x"]) or not np.array_equal(
        fabric.outputs(planes)[: len(words)], evaluate(design.network, words)
    ):
        raise LutnetError("Even without an upset the design is wrong: `lutnet verify` shows where.")
    return fabric
