"""What the results of `train`, `run` and `build` share: each can stand for its model."""

from pathlib import Path
from typing import Self

from lutnet.data.metrics import Assessment
from lutnet.errors import LutnetError
from lutnet.flow.folder import MODEL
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


class ModelResult(Assessment):
    """Any function takes this in place of a model, or of the folder that the model is in."""

    teacher: TeacherScore | None = None
    """The teacher's score and the agreement with it, if the model was trained with `teacher`."""

    def standing_for(self, network: Network, folder: Path) -> Self:
        """This result, tied to its model and folder. They are no fields, so files omit them."""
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
