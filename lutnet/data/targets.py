"""What the output word means."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from lutnet.record import Record

Label = str | bool | int | float
_LABEL_TYPES: dict[Any, Any] = {
    "int": int,
    "float": float,
    "bool": lambda text: bool(["False", "True"].index(text)),
}


class Classes(Record):
    """The output is an index into `labels`."""

    kind: Literal["classes"] = "classes"
    name: str = "label"
    labels: tuple[str, ...] = Field(min_length=2)
    word: tuple[int, int] | None = None
    """The least and the greatest word that the port is made for; by default, the indices."""
    score_word: tuple[int, int] | None = None
    """The range of words that each score's port is made for. By default it is the scores' own."""
    label_type: Literal["int", "float", "bool"] | None = None
    """What the labels are in Python, if they are not texts."""
    false_positive_rate: float | None = Field(default=None, gt=0, lt=1)
    """The working point that the threshold between two classes was set for."""
    detects_anomalies: Literal[True] | None = None
    """Whether the model learned from normal samples alone, and its second class is the alarm."""

    @property
    def typed_labels(self) -> list[Label]:
        """The labels in the type that they had in training."""
        return list(map(_LABEL_TYPES.get(self.label_type, str), self.labels))

    @model_validator(mode="after")
    def _labels_have_their_type(self) -> Self:
        _ = self.typed_labels
        return self


class Value(Record):
    """The output stands for the number `offset + step * output`."""

    kind: Literal["value"] = "value"
    name: str = "target"
    offset: float = 0.0
    step: float = 1.0
    word: tuple[int, int] | None = None
    """The least and the greatest word that the port is made for; by default, what it can be."""


Target = Annotated[Classes | Value, Field(discriminator="kind")]
