"""A design folder: the Verilog in `rtl/`, and in `sim/` all that is needed to check it."""

import io
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from zipfile import BadZipFile

import numpy as np
from pydantic import Field, ValidationError

from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.hardware import HardwareOptions
from lutnet.hdl.ports import PortMap
from lutnet.hdl.verilog import Emitted, Probe
from lutnet.netlist import file
from lutnet.netlist.evaluate import checked_words, windows_of
from lutnet.netlist.mapping.cells import Strategy
from lutnet.record import Record
from lutnet.synthesis.yosys import Sources
from lutnet.targets.families import FamilyName, Goal
from lutnet.verification.stimulus import corner_words, directed_words
from lutnet.verification.testbench import testbench_files

MANIFEST, PORTS, MODEL, WORDS = (
    "sim/design.json",
    "sim/ports.json",
    "sim/model.json",
    "sim/words.npz",
)

_TEST_VECTORS, _CORNER_VECTORS, _RANDOM_VECTORS = 1000, 128, 128
_MOST_CYCLES = 20_000
_AS_THEY_ARE = {"name", "goal", "pipeline", "scores", "output", "device"}

R = TypeVar("R", bound=Record)


class _StoredLimits(Record):
    luts: int | None = None
    depth: int | None = None
    latency: float | None = None
    ram: int | None = None
    cycles: int | None = None
    folds: int | dict[str, int | tuple[int, int]] | None = None


class _Manifest(Record):
    """sim/design.json: the options, and the fields of `Emitted` that the other files lack."""

    format: Literal["lutnet-design-1"] = "lutnet-design-1"
    name: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    family: FamilyName
    goal: Goal
    pipeline: int
    scores: bool
    output: Literal["class", "scores"] = "class"
    device: str | None = None
    strategy: Strategy | None = None
    """None in folders from release 0.2.0, where the goal fixed it and budgets counted only LUTs."""
    triplicated: tuple[int, ...] = ()
    files: tuple[Annotated[str, Field(pattern=r"^(rtl|sim)/\w+\.\w+$")], ...]
    """The files that `design_files` made."""
    instances: dict[str, str]
    probes: tuple[Probe, ...]
    limits: _StoredLimits = _StoredLimits()
    stages: tuple[tuple[str, str], ...] = ()


class StoredDesign(Design):
    """The Design in a folder. Its Verilog is what `rtl/` held when it was read, edits included."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = folder = Path(folder)
        if folder.is_file():
            raise LutnetError(
                f"{folder} is a file, so holds no design. Give the folder of rtl/ and sim/."
            )
        if not (folder / MANIFEST).is_file():
            raise LutnetError(
                f"{folder} holds no design (no {MANIFEST}): `lutnet generate` writes one."
            )
        self.sources = read_sources(folder)
        if not self.sources:
            raise LutnetError(f"{folder / 'rtl'} holds no Verilog (.v) file.")
        made = self._manifest = _read_record(_Manifest, folder / MANIFEST)
        ports = _read_record(PortMap, folder / PORTS)
        self.emitted = Emitted({}, ports, made.instances, made.probes, made.stages)
        options = made.model_dump(include=_AS_THEY_ARE)
        options |= {"target": made.family, **dict(made.limits)}
        network = file.load(folder / MODEL)
        hardware = HardwareOptions().model_copy(update=options)
        strategy = made.strategy or Strategy(made.goal, latches=True)
        super().__init__(network, hardware, made.triplicated, strategy=strategy)

    @property
    def area(self) -> int:
        return super().area if self._manifest.strategy else self.synthesis.luts

    @property
    def is_streamed(self) -> bool:
        return bool(self._manifest.stages)

    def test_words(self) -> Words | None:
        """The test set, if one was kept with the design."""
        network, path = self.network, self.folder / WORDS
        if WORDS not in self._manifest.files:
            return None
        try:
            with np.load(path) as archive:
                return checked_words(network, archive["words"])
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise LutnetError(f"Cannot read the test set in {path}: {error}") from None


def design_files(design: Design, words: Words | None = None) -> dict[str, bytes]:
    """Every file of the design, by relative path. `words` are the test set, kept for `verify`."""
    network, options, ports = design.network, design.options, design.ports
    contents = {MODEL: design.model_file, **dict(design.sources)}
    contents[f"rtl/{options.name}_wrapper.v"] = design.emitted.wrapper.encode()
    contents[PORTS] = f"{ports.model_dump_json(indent=1, exclude_none=True)}\n".encode()
    vectors = [
        corner_words(network)[:_CORNER_VECTORS],
        directed_words(network, _RANDOM_VECTORS, np.random.default_rng(0)),
    ]
    if words is not None:
        words = windows_of(network, checked_words(network, words))
        vectors.insert(0, words[:_TEST_VECTORS])
        np.savez_compressed(buffer := io.BytesIO(), words=np.ascontiguousarray(words))
        contents[WORDS] = buffer.getvalue()
    # Where a sample takes many clocks, there are fewer of each kind.
    vectors = [part[: max(2, _MOST_CYCLES // ports.interval)] for part in vectors]
    kit = testbench_files(network, ports, np.vstack(vectors))
    contents |= {f"sim/{path}": text.encode() for path, text in kit.items()}
    manifest = _Manifest(
        **options.model_dump(include=_AS_THEY_ARE),
        family=options.target,
        strategy=design.strategy,
        triplicated=design.triplicated,
        files=tuple(sorted(contents)),
        instances=design.emitted.instances,
        probes=design.emitted.probes,
        limits=_StoredLimits(**options.model_dump(include=set(_StoredLimits.model_fields))),
        stages=design.emitted.stages,
    )
    return {MANIFEST: f"{manifest.model_dump_json()}\n".encode(), **contents}


def read_sources(folder: Path) -> Sources:
    """The Verilog files that are in `folder/rtl` now."""
    paths = sorted(path for path in (folder / "rtl").glob("[!.]*.v") if path.is_file())
    return tuple((f"rtl/{path.name}", path.read_bytes()) for path in paths)


def _read_record(kind: type[R], path: Path) -> R:
    try:
        return kind.model_validate_json(path.read_bytes())
    except OSError as error:
        raise LutnetError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError:
        raise LutnetError(
            f"{path} is damaged, or was not written by this version of lutnet: "
            "generate the design again in a new folder."
        ) from None
