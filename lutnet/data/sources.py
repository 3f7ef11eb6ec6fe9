"""What every reader shares: opening a file, what it is asked for, and what it gives back."""

import bz2
import gzip
import lzma
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from lutnet.errors import LutnetError

DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
MOST_VALUES = 1 << 28
"""The limit on samples times features: 2 GB as float64. For 8-bit data it is eight times this."""
MOST_FEATURES = 1 << 18


@dataclass(frozen=True, kw_only=True)
class ModelColumns:
    """What is known of the columns that a teacher, or a model to start from, reads."""

    names: tuple[str, ...] | None = None
    count: int | None = None
    categories: tuple[str, ...] = ()
    label: str | None = None
    keeps_order: bool = False
    """Whether the features are to have the order of `names`, and not the table's."""
    is_reading: bool = True
    """False if there is no such model, and it is only the labels that may be absent."""


@dataclass(frozen=True, kw_only=True)
class SignalOptions:
    """How to cut a signal into windows. What is None follows from the data."""

    window: int | None = None
    hop: int | None = None
    rate: float | None = None


@dataclass(frozen=True, kw_only=True)
class Request:
    """Which columns to read. `names` is None in training, and the model's features afterwards."""

    label: str | None = None
    other_labels: tuple[str, ...] = ()
    """The columns of the outputs after the first."""
    weight: str | None = None
    labelled: bool = True
    """False for a prediction, which does not read labels."""
    names: tuple[str, ...] | None = None
    categories: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    """The columns with a format of their own, which are kept too. The label may be among them."""
    group: str | None = None
    signal: SignalOptions | None = None
    """How to cut the data if it is a signal. `names` are then those of the channels."""
    model: ModelColumns | None = None
    """If there is a model, its columns are the features, and the labels may be absent."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RawSamples:
    """The fields of Samples, but with the labels and the order of the axes as in the source."""

    names: tuple[str, ...]
    values: NDArray[Any]
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    shape: tuple[int, ...]
    """The shape of one sample in its source. A row of `values` is that sample, flattened."""
    is_image: bool = False
    """Whether the source is known to hold pictures."""
    signal: SignalOptions | None = None
    """How the reader cut sound files into windows."""
    groups: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None
    label_name: str = "label"
    other_labels: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The labels of each output after the first, by its name."""
    weights: NDArray[Any] | None = None


def check_size(origin: object, samples: int, features: int, *, as_bytes: bool = False) -> None:
    if features > MOST_FEATURES:
        raise LutnetError(
            f"{origin} has {features:,} features, too many: the most is {MOST_FEATURES:,}."
        )
    if samples * features > (most := MOST_VALUES * (8 if as_bytes else 1)):
        raise LutnetError(
            f"{origin}: {samples:,} samples of {features:,} features are too many. "
            f"The most is {most:,} values."
        )


def plain_text(text: str) -> str:
    """Normalise the decomposed accents of macOS and the non-breaking spaces of web pages."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))


def listed(names: Sequence[str], most: int = 8) -> str:
    """A few of `names`, for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise LutnetError(f"{path} holds {len(names)} files. Unpack it and name one of them.")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def plain_name(path: Path) -> str:
    """The file's name in lower case, without the suffix of its compression."""
    return (path.stem if path.suffix.lower() in _OPENERS else path.name).lower()


@contextmanager
def reading(path: Path, save_as: str = "UTF-8") -> Iterator[None]:
    """Turn a failure to read `path` into a message."""
    try:
        yield
    except UnicodeDecodeError:
        raise LutnetError(f"{path} is not UTF-8 text. Save it as {save_as!r}.") from None
    except DAMAGED as error:
        reason = getattr(error, "strerror", None) or error
        raise LutnetError(f"Cannot read {path}: {reason}.") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    opener = _OPENERS.get(path.suffix.lower())
    with reading(path), opener(path) if opener else path.open("rb") as file:
        yield file
