"""What a recipe may say about training. A setting left out is chosen from the data and budget."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lutnet.budget import MAX_LUTS
from lutnet.errors import LutnetError
from lutnet.hardware import HardwareOptions
from lutnet.record import Record
from lutnet.train.inputs import Inputs
from lutnet.train.layer_plan import LayerPlan

MAX_VOTES = 30_000
LEARNING_RATE = 0.02
ALARM_RATE = 0.01
"""The false-positive rate of an anomaly detector that is given none."""
Width = Annotated[int, Field(ge=1, le=MAX_LUTS)]
_Side = Annotated[int, Field(ge=1, le=1024)]
_Margin = Annotated[int, Field(ge=0, le=512)]
Sides = int | tuple[int, int]
"""Rows and columns. One number stands for both, or on a signal, for its length alone."""
_Counts = tuple[tuple[int, int], ...]
_VoteWeights = Annotated[
    tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(min_length=1, max_length=64)
]


class ListedLayer(LayerPlan):
    """One entry of `model.layers`."""

    kind: Literal["bnn", "lutnet", "lut"] = "bnn"  # type: ignore[assignment]
    """`bnn` has one-bit weights, `lutnet` puts tables in their place, and `lut` is only tables."""
    k: int | None = Field(default=None, ge=2, le=6)  # type: ignore[assignment]
    """Inputs of each table. By default 4, or for kind lut, those of the family's LUT."""
    nodes: Width | None = None
    """Neurons, tables or output channels. A last layer without them gives the class scores."""
    kernel: _Side | tuple[_Side, _Side] | None = None
    """The window of a convolution. A layer without one reads the whole feature map."""
    stride: _Side | tuple[_Side, _Side] = 1
    """The step between window positions."""
    padding: _Margin | tuple[_Margin, _Margin] = 0
    """The rows and columns that are added at each edge, fewer than half the kernel."""
    fill: Literal[-1, 0, 1] = -1
    """What padded bits count as. Words are padded with 0."""
    pool: _Side | tuple[_Side, _Side] | None = None
    """The side, and the stride, of a max pooling after the convolution."""
    bits: int = Field(default=1, ge=1, le=4)
    """In a convolutional network, the width of the words that a bnn layer gives. Two bits learn
    much better than a sign, and double the arithmetic of the next layer."""
    counts: _Counts | None = None
    """For the last layer of a LUT network: as `model.counts`."""
    vote_weights: _VoteWeights | None = None
    """For the last layer of a LUT network: as `model.vote_weights`."""

    @property
    def plan(self) -> LayerPlan:
        """The keys that a layer of binary neurons follows."""
        return LayerPlan(**self.model_dump(include=set(LayerPlan.model_fields), exclude_none=True))

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        changed = set(self.model_dump(exclude_defaults=True))
        if not self.kernel and (stray := changed & {"stride", "padding", "fill", "pool"}):
            raise ValueError(f"`{min(stray)}` needs `kernel`")
        if not self.nodes and (self.kernel or self.kind == "lut"):
            raise ValueError("a convolution, or a layer of kind lut, needs `nodes`")
        if self.kind != "lut":
            _ = self.plan
        elif stray := changed & set(LayerPlan.model_fields) - {"kind", "k"}:
            raise ValueError(f"`{min(stray)}` is not for kind lut")
        return self


Layers = tuple[ListedLayer, ...]


class Model(Record):
    """The network. `kind`, `hidden`, `votes`, `k` and `prune` are short for a list of `layers`."""

    kind: Literal["lut", "bnn"] = "lut"
    """The kind of every layer: `lut` for look-up tables, or `bnn` for one-bit weights."""
    hidden: tuple[Width, ...] | None = Field(default=None, max_length=16)
    """Nodes in each layer before the voting one, before pruning. By default the budget decides."""
    votes: int | None = Field(default=None, ge=1, le=MAX_VOTES)
    """Voting nodes for each class, or in all for two classes or a value. The budget decides if
    there is no number, or if so many do not fit."""
    counts: _Counts | None = None
    """Stages of saturating counts of the votes, each as [words added, bits given]; `[]` counts
    them exactly. By default the limit on depth and the format of the scores decide."""
    vote_weights: _VoteWeights | None = None
    """What a vote counts for, in each of so many equal shares of the votes, such as [1, 2, 4, 8].
    By default, a value gets the weights that its resolution needs, and classes get [1]."""
    vote_share: float = Field(default=1.0, ge=0.1, le=2)
    """A factor on the share of the budget that goes to voting nodes and the head."""
    k: int | None = Field(default=None, ge=2, le=6)
    """The inputs of each table. By default they are those of the family's LUT."""
    prune: float | None = Field(default=None, ge=0, lt=1)
    """The least share of a BNN's weights to remove. By default the budget decides, or with no
    budget, it is 0.9."""
    layers: Layers | None = Field(default=None, min_length=1, max_length=32)
    """The layers one by one, in place of every other key here."""

    @property
    def has_windows(self) -> bool:
        """Whether some layer is a convolution."""
        return any(layer.kernel for layer in self.layers or ())

    @property
    def is_lut_network(self) -> bool:
        """Whether every layer is a dense one of kind lut, and all have the same `k`."""
        if not self.layers:
            return self.kind == "lut"
        forms = {(layer.kind, layer.kernel, layer.k) for layer in self.layers}
        return (
            forms == {("lut", None, self.layers[0].k)} and (self.layers[-1].nodes or 0) <= MAX_VOTES
        )

    @model_validator(mode="after")
    def _layers_stand_alone(self) -> Self:
        if self.layers and (stray := set(self.model_dump(exclude_defaults=True)) - {"layers"}):
            raise ValueError(f"`layers` fixes the network, so `{min(stray)}` cannot go with it")
        if not all(layer.nodes for layer in (self.layers or ())[:-1]):
            raise ValueError("every layer but the last needs `nodes`")
        return self


class TrainingOptions(Record):
    """How the optimiser runs."""

    steps: int | None = Field(default=None, ge=1)
    """Optimiser steps of one network. By default they follow from the effort."""
    batch: int = Field(default=256, ge=128, le=8192, multiple_of=128)
    """The samples in a step, a multiple of 128."""
    rate: float | None = Field(default=None, gt=0, le=1)
    """The learning rate. By default it is 0.05 for a new LUT network, and otherwise 0.02."""
    focus: bool | None = None
    """Draw hard rows more often. It pays where the network gets nearly all rows right, and by
    default a LUT network on pictures does so from that point on."""
    bit_errors: float = Field(default=0, ge=0, lt=0.5)
    """Train for a chip on which this share of the table bits and one-bit weights is flipped."""
    validation: float = Field(default=0.1, gt=0, le=0.5)
    """The share of the training samples that is held out to judge the model."""
    threads: int | None = Field(default=None, ge=1)
    """The CPU threads to train on. By default it is all of them."""
    device: str = "cpu"
    """The torch device to train on, such as `cuda`."""
    bfloat16: bool = False
    """For binary neurons: multiply in bfloat16, which is faster only where hardware has it."""


class Augment(Record):
    """How the copies that training sees differ from the samples.

    On a signal, a change that is left at its default is dropped if it harms the validation score.
    """

    shift: float = Field(default=0.04, ge=0, le=0.5)
    """Images and signals: the greatest shift, as a share of the side or the window."""
    rotate: float = Field(default=6, ge=0, le=180)
    """Images: the greatest rotation, in degrees."""
    stretch: float = Field(default=0.06, ge=0, le=0.5)
    """Images: the greatest scaling and shear. Signals: the greatest change of speed."""
    elastic: float = Field(default=0.015, ge=0, le=0.2)
    """Images: the deviation of a smooth displacement, as a share of the side."""
    flip: bool = False
    """Images: mirror left and right at random."""
    noise: float | None = Field(default=None, ge=0, le=1)
    """Tables: the deviation of the noise on each feature's rank, which runs from 0 to 1. By
    default it follows from the size of the table. Signals: the greatest deviation of the noise, as
    a share of the window's own. By default it is 0.1."""
    gain: float | None = Field(default=None, ge=0, le=100)
    """Images and signals: each is multiplied or divided by up to 1 plus this. By default it is 0.25
    for signals, 1.5 for WAV files, 0.7 for a LUT network on bright strokes on a black ground, and 0
    for other images."""


class Settings(HardwareOptions):
    """All that decides a trained Network, apart from the samples."""

    effort: float = Field(default=1.0, gt=0, le=1000)
    """A factor on the work of training. At 1 it takes about a minute of one core. If it is not
    given, a LUT network on 30,000 pictures or more gets up to 4."""
    seed: int = Field(default=0, ge=0, lt=1 << 32)
    """The seed of every random choice. The same seed gives the same model."""
    balance: bool | None = None
    """Weigh classes equally, whatever their numbers. By default, only if they are very uneven."""
    false_positive_rate: float | None = Field(default=None, gt=0, lt=1)
    """The working point of a design with two classes: the share of class 0 that may be taken for
    class 1. Training aims at it, and the threshold is set on validation rows. For anomalies it is
    0.01 by default."""
    threshold_port: bool = False
    """Make the threshold of a design with two classes an input, so that it changes with no
    rebuild. It is the last word of port `x`, and the port `threshold` of the wrapper."""
    inputs: Inputs = Inputs()
    """How features become input words."""
    model: Model = Model()
    """The layers of the network."""
    training: TrainingOptions = TrainingOptions()
    """How the optimiser runs."""
    augment: Augment | Literal[False] = Augment()
    """How the samples are varied; `false` trains on them as they are."""

    def check_training(self, classes: int) -> None:
        """Refuse the keys that would have no effect on a task of `classes` classes, 0 for a value.

        This is no validator, since a stored recipe that holds such a key must still open.
        """
        model, is_bnn = self.model, self.model.kind == "bnn"
        is_tables = all(layer.kind == "lut" for layer in model.layers or ()) and not is_bnn
        *body, last = model.layers or [ListedLayer()]
        unused = {
            "`balance` weighs classes, and this target is a value": self.balance and not classes,
            "`model.prune` is for kind bnn": model.prune is not None and not is_bnn,
            "`model.k` is for kind lut": model.k and is_bnn,
            "`model.votes` is for kind lut": model.votes and is_bnn,
            "`model.vote_share` is for kind lut, where `model.votes` is left open": (
                model.vote_share != 1 and (is_bnn or model.votes)
            ),
            "`counts` is for the last layer of a network of kind lut, with one `k`": (
                any(layer.counts for layer in body)
                or ((model.counts or last.counts) and not model.is_lut_network)
            ),
            "`vote_weights` is for the last layer of a network of kind lut, with one `k`": (
                any(layer.vote_weights for layer in body)
                or ((model.vote_weights or last.vote_weights) and not model.is_lut_network)
            ),
            "`training.bfloat16` is for binary neurons": self.training.bfloat16 and is_tables,
            "`folds` is for layers of one-bit weights": self.folds is not None and is_tables,
            "`inputs.range` is for equal steps, and quantile codes go by rank": (
                self.inputs.range and self.inputs.coding == "quantile"
            ),
        }
        for reason, applies in unused.items():
            if applies:
                raise LutnetError(f"{reason}.")
        if classes > 2 and last.kind == "lut" and not last.kernel and (last.nodes or 0) % classes:
            raise LutnetError(
                f"The last of `model.layers` votes for {classes} classes in equal shares, "
                f"so its `nodes` must be a multiple of {classes}, not {last.nodes}."
            )
