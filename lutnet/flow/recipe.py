"""Recipes: everything that decides a run, from a YAML file, a built-in name and options."""

from collections.abc import Mapping
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from lutnet import yaml_files as yaml
from lutnet.board import files as board_files
from lutnet.board.clocking import clocking
from lutnet.data import named
from lutnet.data.declared import parse_formats, parse_word
from lutnet.data.labels import Task
from lutnet.data.layout import MAX_WINDOW
from lutnet.data.load import Data
from lutnet.data.samples import Dataset
from lutnet.data.sources import SignalOptions
from lutnet.errors import LutnetError
from lutnet.flow.columns import Categories, ColumnOptions, Formats, Labels, OneOrMore, Text
from lutnet.flow.guided import load_guided
from lutnet.hardware import MAX_PIPELINE
from lutnet.hdl.names import check_name
from lutnet.hdl.shells import protocol
from lutnet.hdl.shells.axis import BUS_WIDTH, check_bus_width
from lutnet.options import refuse
from lutnet.train.settings import Settings
from lutnet.validation import validate
from lutnet.verification.result import SimulatorName

BUILT_IN = Path(__file__).parent.parent / "recipes"
# Their mappings are values and not sections, since a column's name may hold a dot.
BY_COLUMN = ("categories", "format")


class Recipe(ColumnOptions, Settings):
    """Everything that decides a run. Each key is also an option of `run`, and a key in YAML."""

    keyword_types: ClassVar = {
        "data": "Data",
        "test": "Data",
        "board": "Place",
        "teacher": "Any",
        "start": "Model",
        "augment": "Record | Mapping[str, Any] | Callable[..., Any] | Literal[False]",
        "loss": "Callable[..., Any]",
        "label": "Sequence[str] | str",
        "task": "Sequence[str] | str",
        "weight": "str | ArrayLike",
        "categories": "Sequence[str] | Mapping[str, Sequence[Any] | None]",
        "classes": "Sequence[Any]",
        "format": "Sequence[str] | Mapping[str, str]",
    }
    """What a function takes for a key, where that is more than a recipe holds."""

    data: Text | None = None
    """The samples: a file, a folder or a public set's name."""
    test: Text | None = None
    """The test samples. By default, the data's test part, or else a fifth that is held out."""
    label: Annotated[Text | tuple[Text, ...] | None, OneOrMore] = None  # type: ignore[assignment]
    """The column to predict. By default, the last. Several are outputs of one shared network, on
    the ports y, y_1, y_2 and so on."""
    task: Annotated[Task | Literal["anomaly"] | tuple[Task, ...] | None, OneOrMore] = None  # type: ignore[assignment]
    """What to predict, if the labels leave that unclear: classification or regression, for all
    labels or for each in turn. With anomaly, a score and an alarm are learned from normal rows
    alone, and labels serve only to test them."""
    weight: Text | None = None
    """The column that says how much each row counts, in training and in the measures. In Python
    it may be an array."""
    teacher: Text | None = None
    """A model to imitate: an ONNX, QONNX or XGBoost file, a lutnet model, or a .npy file of soft
    labels, one row for each sample. In Python it may also be a scikit-learn or XGBoost estimator, a
    torch module, a function or an array. It gets the features as they are in the data, and gives
    probabilities, logits, labels or numbers. The data then needs no labels. Any that it has
    measure the teacher and the design."""
    start: Text | None = None
    """A model to go on from: to new data, or to another budget. Its ports stay as they are, and
    its run's budget and hardware options are the defaults. While the budget is about the same and
    the data is much like the old, training takes a tenth of the effort. On data without labels,
    the model is also the teacher."""
    loss: None = Field(default=None, exclude=True)
    """In Python only: a torch function `loss(outputs, targets)` to minimise. For classes it gets
    logits and probabilities, both [sample, class]. For a number, both are [sample], in the
    label's units."""
    categories: Categories = ()
    """Columns to read as categories, although they hold numbers. COL=a,b,c also fixes their codes,
    in that order."""
    classes: Labels = ()
    """The labels in the order of their codes, such as low,medium,high."""
    format: Formats = ()
    """The words on the ports, such as u8, s12, fixed(12,8) or ap_fixed<12,4>: FORMAT for all
    numbers, or COL=FORMAT for one feature or the label. By default, chosen from the data."""
    score_format: str | None = None
    """The word of each class score on its port, such as u8."""
    group: Text | None = None
    """Rows with the same value in this column stay on one side of every split. For WAV files it is
    a regular expression, such as `_(.+)_`, that picks the group from each file's name."""
    images: bool = False
    """The array holds pictures, which share one scale and may be warped in training."""
    signal: bool = False
    """The data is a raw signal, and the design learns to filter and summarise it. It is an array of
    [sample, channel, time], a table with a row for each time step, or a folder of WAV files with a
    subfolder for each class. The core takes one sample of every channel at a time."""
    window: int | None = Field(default=None, ge=1, le=MAX_WINDOW)
    """The samples of a signal that each result is made from. A table needs it. By default it is an
    array's whole length, or for WAV files, the length of nine sounds in ten, up to a second."""
    hop: int | None = Field(default=None, ge=1, le=MAX_WINDOW)
    """The samples from one result to the next. By default it is the window, or for WAV files, an
    eighth of that. A hop that is a half, a quarter or an eighth of the window costs the least."""
    sample_rate: int | None = Field(default=None, ge=1, le=1_000_000)
    """The rate in Hz that WAV files are resampled to. By default it is the lowest among them, and
    at most 16,000 unless some sounds lie above 8 kHz."""

    simulator: SimulatorName = "yosys"
    """What simulates the Verilog."""
    formal: bool = False
    """Also prove the Verilog right for all inputs."""

    shell: Literal["bare", "axis", "uart"] = "bare"
    """The interface round the core: bare for none, axis for AXI4-Stream, or uart."""
    bus_width: int = BUS_WIDTH
    """The bits of the AXI4-Stream shell's data."""
    board: Text | None = None
    """The board to build for: a name from `lutnet boards`, or a YAML file."""
    baud: int = Field(default=protocol.BAUD, ge=300, le=100_000_000)
    """The UART's rate."""

    @property
    def settings(self) -> Settings:
        """What training takes. On a board, a latency leaves it so many stages at that clock."""
        fields = {key: getattr(self, key) for key in Settings.model_fields}
        if self.board and (self.latency or self.pipeline or self.family.has_logic_cells):
            mhz = clocking(board_files.open_board(self.board), self.clock).mhz
            stages = self.pipeline or min(MAX_PIPELINE, int((self.latency or 0) * mhz / 1000))
            fields |= {"clock": mhz, "pipeline": stages}
        elif self.period is None:
            fields |= {"clock": None, "device": None}
        return Settings(**fields)

    @field_validator("name")
    @classmethod
    def _names_a_module(cls, name: str) -> str:
        check_name(name)
        return name

    @field_validator("board", mode="before")
    @classmethod
    def _a_path_is_text(cls, board: object) -> object:
        return path_text(board) or board

    @model_validator(mode="after")
    def _formats_are_known(self) -> Self:
        parse_formats(self.format)
        if self.score_format:
            parse_word(self.score_format)
        return self

    @model_validator(mode="after")
    def _shell_can_be_made(self) -> Self:
        check_bus_width(self.bus_width)
        if self.output == "scores" and (self.shell != "bare" or self.board):
            raise ValueError("A shell or a board sends the class, and --output scores builds none")
        if self.shell == "uart" and self.clock:
            protocol.divisor(self.clock, self.baud)
        elif self.shell == "uart" and not self.board:
            raise ValueError("The UART shell needs --clock, in MHz, to time its bits")
        return self

    def refuse_unused(self, asked: Mapping[str, Any]) -> None:
        """Refuse those of the options `asked` that nothing in this recipe's design would use."""
        if self.shell != "uart" and not self.board:
            refuse(asked, ["baud"], "is for a board or a UART (--board, --shell uart)")
            if not self.pipeline:
                refuse(asked, ["clock"], "is for a board or a UART, or for --pipeline")
        if self.signal:
            keys = ["images", "categories", "cycles", "folds"]
            keys += [key for key in asked if key.startswith("inputs.")]
            refuse(asked, keys, "is not for a signal (--signal)")
        else:
            refuse(asked, ["window", "hop", "sample_rate"], "is for a signal (--signal)")
        if not self.score_ports:
            refuse(asked, ["score_format"], "is for the port of the scores (--scores)")
        if self.shell != "axis":
            refuse(asked, ["bus_width"], "is for the AXI4-Stream shell (--shell axis)")

    def load(self, data: Data, test: Data | None, **more: Any) -> Dataset:
        """Read the samples as this recipe says."""
        keys = {"label", "task", "ignore", "keep", "group", "images", "weight"}
        options = self.model_dump(include=keys | {"classes", "format", "score_format"})
        options |= {"teacher": self.teacher, "start": self.start}
        options["has_alarm"] = bool(self.false_positive_rate or self.threshold_port)
        columns = [(each, None) if isinstance(each, str) else each for each in self.categories]
        options["categories"] = dict(columns)
        if self.signal:
            options["signal"] = SignalOptions(
                window=self.window, hop=self.hop, rate=self.sample_rate
            )
        return load_guided(data, test=test, convolutions=self.model.has_windows, **options | more)

    @property
    def may_fold(self) -> bool:
        """Whether `luts` may be met by folding, and not only by the shape that training chose."""
        return bool(self.model.layers) or (self.ram, self.cycles, self.folds) != (None, None, None)

    def for_trained_model(self, options: Mapping[str, Any]) -> "Recipe":
        """This recipe of a training run, with `options` for building its model in another way.

        A limit that training met by shaping the network holds only for the same kind of mapping.
        """
        mapping = ("target", "device", "goal", "scores", "output", "pipeline", "depth", "latency")
        lapsed = []
        if any(options[key] != getattr(self, key) for key in options.keys() & mapping):
            lapsed += ["depth", "latency"] if self.may_fold else ["depth", "latency", "luts"]
            lapsed += ["clock"] * (self.shell != "uart" and not self.board)
        if "folds" in options:
            lapsed += ["luts", "cycles"]  # By these, the run's own folds were chosen.
        # The run's board and shell send the class.
        bare = {"board": None, "shell": "bare"} if options.get("output") == "scores" else {}
        return self.changed(dict.fromkeys(lapsed) | bare | dict(options))

    def changed(self, options: Mapping[str, Any]) -> "Recipe":
        """This recipe with `options` on top. Sections merge, and a key may be `section.key`."""
        return validate(Recipe, merged(self.model_dump(exclude_unset=True), options))


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def read(path: Path) -> Recipe:
    """A recipe file. Paths in it start from its own folder."""
    recipe = validate(Recipe, yaml.read(path, "data: train.csv"), f"{path}: ")
    paths = recipe.model_dump(include={"data", "test", "teacher", "start"})
    if recipe.board and board_files.is_file(recipe.board):
        paths["board"] = recipe.board
    return recipe.changed(
        {
            key: str(path.parent / expanduser(text))
            for key, text in paths.items()
            if text is not None and text not in named.NAMES
        }
    )


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Options from texts such as `training.steps=500`, whose values are YAML."""
    options = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        key = key.strip()
        if not equals:
            raise LutnetError(f"--set takes KEY=VALUE, not {assignment!r}.")
        if key in ("source", "out"):
            raise LutnetError(f"--set takes a key of a recipe, and {key!r} is not one.")
        if key in options:
            raise LutnetError(f"--set gives {key} twice.")
        options[key] = yaml.parse(value, f"--set {key}")
        if "." not in key and options[key] is None:
            raise LutnetError(f"--set cannot unset {key}: leave it out of the recipe instead.")
    return options


def path_text(data: object) -> str | None:
    """The path as text, or None for data in memory, which a recipe cannot name."""
    return str(data) if isinstance(data, str | Path) else None


def merged(base: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` on top of `base`. Sections merge, and a key may be `section.key`."""
    result = dict(base)
    for key, value in options.items():
        key, dot, rest = str(key).partition(".")
        if dot:
            value = {rest: value}
        if isinstance(value, BaseModel):
            value = value.model_dump(exclude_unset=True)
        if isinstance(value, Mapping) and key not in BY_COLUMN:
            section = result.get(key)
            value = merged(section if isinstance(section, Mapping) else {}, value)
        result[key] = value
    return result
