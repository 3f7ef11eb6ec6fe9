"""What the results of `train`, `run` and `build` share: each can stand for its model."""

from pathlib import Path
from typing import Self

from lutnet.data.metrics import Assessment, RocCurve
from lutnet.errors import LutnetError
from lutnet.flow.folder import MODEL
from lutnet.measures import measure_rows
from lutnet.netlist import file
from lutnet.netlist.network import Network
from lutnet.record import Record


class TeacherScore(Record):
    """How the user's teacher does, and how closely the design follows it."""

    score: float | None
    """The teacher's own score on the test samples, by `measure`. None without true labels."""
    agreement: float
    """The share of the test samples on which both give the same class. For a number, it is the R²
    against the teacher's values. Soft labels that do not cover the test samples are compared on
    the validation samples."""
    true_labels: bool
    """Whether the test samples have labels. If not, every measure is against the teacher."""


class LiveAccuracy(Record):
    """Measured on the test clips, joined in a random order over a faint hiss.

    Each gap lasts a window and up to a second more."""

    clips: int
    """The number of clips."""
    accuracy: float
    """The share of the clips whose class was the last that the pins showed before the next clip."""
    missed: int
    """The clips for which the pins showed nothing, although they have a class."""
    wrong: int
    """The clips for which the pins showed another class, even if only for a moment."""


class OutputResult(Assessment):
    """How one output does on the test samples."""

    name: str | None = None
    """The name of the output's label."""
    roc: tuple[RocCurve, ...] = ()
    """For classes: the ROC curve of class 1 of two, or else of up to ten classes."""


class ModelResult(OutputResult):
    """Any function takes this in place of a model, or of the folder that the model is in."""

    teacher: TeacherScore | None = None
    """The teacher's score and the agreement with it, if the model was trained with `teacher`."""

    threshold: int | None = None
    """With two classes, the least score that gives class 1. On a port, this is its default."""
    other_outputs: tuple[OutputResult, ...] = ()
    """The measures of each output after the first. Those of the first are this record's own."""
    importance: dict[str, float] | None = None
    """For each input that is read, how far the results move when it is shuffled among the test
    samples, as a share of how far they move when all inputs are. The greatest comes first."""
    live: LiveAccuracy | None = None
    """For a board with a microphone, what its pins show of clips that come at any moment."""

    def _repr_html_(self) -> str | None:
        """What a notebook shows: the measures, the inputs that matter, and the network."""
        if "_origin" not in vars(self):
            return None
        from lutnet.flow.learned import learned  # Jinja is slow to load, and `predict` needs none.

        return f"<div>{learned(self.network, self.importance, self._headline())}</div>"

    def __str__(self) -> str:
        """The measures and the footprint. `repr` gives every field."""
        return "\n".join(f"{name}: {text}" for name, text in self._headline())

    def _headline(self) -> list[tuple[str, str]]:
        luts = getattr(self, "footprint", None) or getattr(self, "estimated_footprint", None)
        warning = [("Warning", self.warning)] if self.warning else []
        return [*warning, *measure_rows(self), ("Footprint", f"{luts or 0:,} LUTs")]

    def standing_for(self, network: Network, folder: Path) -> Self:
        """Attach the model and its folder. They are not fields, so they are not saved to JSON."""
        vars(self)["_origin"] = network, folder.absolute()
        return self

    @property
    def network(self) -> Network:
        """The model, which stays the same whatever becomes of the folder."""
        return self._model_and_folder()[0]

    @property
    def folder(self) -> Path:
        """The output folder."""
        return self._model_and_folder()[1]

    def __fspath__(self) -> str:
        path = self.folder / MODEL
        if path.exists() and file.load(path) != self.network:
            raise LutnetError(f"{self.folder} now holds another model than this result's.")
        return str(self.folder)

    def _model_and_folder(self) -> tuple[Network, Path]:
        if "_origin" not in vars(self):
            raise LutnetError("This result was read from a file. Give its folder as the model.")
        return vars(self)["_origin"]  # type: ignore[no-any-return]
