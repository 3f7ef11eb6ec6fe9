"""Finding a source of data, and the reader that suits it."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from lutnet.data import arrays, named, recordings
from lutnet.data.arrays import Part
from lutnet.data.cells import frame_grid, read_grid, read_parquet, read_workbook
from lutnet.data.formats import OTHER_SUFFIXES, read_text
from lutnet.data.images import SUFFIXES, files_in, read_images
from lutnet.data.libsvm import is_libsvm, read_libsvm
from lutnet.data.sources import (
    RawSamples,
    Request,
    listed,
    plain_name,
)
from lutnet.data.tables import read_table
from lutnet.errors import LutnetError

if TYPE_CHECKING:
    from lutnet.data.load import Data

FILE_WORDS = {"train": {"train", "training"}, "test": {"test", "testing", "t10k"}}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
MEDIA = SUFFIXES | recordings.SUFFIXES


@runtime_checkable
class Frame(Protocol):
    """A pandas DataFrame, recognised without the time that importing pandas takes."""

    columns: Any

    def assign(self, **columns: Any) -> Any: ...
    def __getitem__(self, column: str) -> Any: ...
    def __len__(self) -> int: ...


def locate(data: Data) -> Data:
    """A Path for whatever is on disk, after a download if need be; anything else as it is."""
    if isinstance(data, tuple) and len(data) != 2:
        raise LutnetError(f"Arrays are given as the pair (x, y), not as a tuple of {len(data)}.")
    if not isinstance(data, str | os.PathLike):
        return data
    path = Path(os.path.expanduser(data))
    # A folder named like a public set may be a copy of it, or just where the results go.
    if isinstance(data, str) and data in named.NAMES and not _holds_data(path):
        return named.fetch(data) if data in named.DOWNLOADS else data
    if not path.exists():
        close = get_close_matches(str(data).lower(), named.NAMES, n=1)
        hint = f" Did you mean the data set {close[0]!r}?" if close else ""
        raise LutnetError(f"There is no file or folder {path}.{hint}")
    if not (path.is_file() or path.is_dir()):
        # The readers look at the start of a file first, and a pipe would not give it again.
        raise LutnetError(f"{path} is a pipe or a device. Save the data to a file, and name that.")
    return path


def _holds_data(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and bool(_cifar(path) or _file_of_part(path, "train")))


def read_part(source: Data, part: Part, request: Request) -> RawSamples | None:
    """One part of a source that is divided into training and test samples; else None."""
    if not isinstance(source, Path):
        return None
    if source.suffix.lower() in (".npz", *arrays.HDF5):
        return _not_a_table(arrays.read_arrays(source, part, request), request)
    if cifar := _cifar(source):
        return _not_a_table(arrays.read_cifar(cifar, part, request), request)
    file = _file_of_part(source, part) if source.is_dir() else None
    return None if file is None else read_whole(file, request)


def _cifar(path: Path) -> Path | None:
    for place in (path, path / arrays.CIFAR_FOLDER, path / arrays.CIFAR_ARCHIVE):
        is_archive = place.name == arrays.CIFAR_ARCHIVE and place.is_file()
        if is_archive or (place / arrays.CIFAR_BATCHES["test"][0]).exists():
            return place
    return None


def _file_of_part(folder: Path, part: Part) -> Path | None:
    # A file may lie there both packed and unpacked.
    files = {
        plain_name(path): path
        for path in sorted(folder.iterdir(), reverse=True)
        if path.is_file() and not path.name.startswith(".")
        if FILE_WORDS[part] & set(re.split(r"[^a-z0-9]", plain_name(path)))
        if not plain_name(path).endswith((*OTHER_SUFFIXES, *MEDIA))
    }
    if not files:
        return _media_of_part(folder, part)
    found = [name for name in files if arrays.IDX_IMAGES.search(name)]
    # A workbook or an HDF5 file often lies beside the table that was exported from it.
    found = found or [name for name in files if not name.endswith((*WORKBOOKS, *arrays.HDF5))]
    found = found or list(files)
    if len(found) > 1:
        raise LutnetError(
            f"{folder} has several files that could be the {part} part: {listed(sorted(found))}. "
            "Name the files themselves."
        )
    return files[found[0]]


def _media_of_part(folder: Path, part: Part) -> Path | None:
    for path in folder.iterdir():
        if path.name.lower() in FILE_WORDS[part] and path.is_dir():
            files = files_in(path, MEDIA)
            # A folder named "train" may be a class. It is a part only if it has class subfolders.
            has_classes = any(file.parent != path for file in files)
            if has_classes or (part == "test" and files and _file_of_part(folder, "train")):
                return path
    return None


def read_whole(source: Data, request: Request) -> RawSamples:
    """All the rows of a source that has no parts."""
    if isinstance(source, tuple) and isinstance(source[0], Frame):
        source, request = _with_labels(source[0], source[1], request)
    if isinstance(source, Frame):
        return read_table(frame_grid(source), request)
    if isinstance(source, Path) and source.suffix.lower() in arrays.HDF5:
        frame = arrays.read_hdf5_table(source, request)
        if frame is not None:
            return read_table(frame_grid(frame, str(source)), request)
    if rows := _not_a_table(_read_unnamed(source, request), request):
        return rows
    assert isinstance(source, Path)
    if source.suffix.lower() in PARQUET:
        return read_table(read_parquet(source), request)
    if source.suffix.lower() in WORKBOOKS:
        return read_table(read_workbook(source), request)
    text = read_text(source)
    if not plain_name(source).endswith(".tsv") and is_libsvm(text):
        _refuse_table_options(request)
        return read_libsvm(source, text, request)
    return read_table(read_grid(source, text), request)


def _with_labels(frame: Frame, y: Any, request: Request) -> tuple[Frame, Request]:
    """One table of `frame` and `y`. If the frame has that column too, it is not a feature."""
    columns = arrays.label_columns("The DataFrame", y, len(frame))
    own = [str(name) for name in y.columns] if isinstance(y, Frame) else [getattr(y, "name", None)]
    names: list[Any] = [request.label, *request.other_labels] if request.label else own
    if len(names) != len(columns) or not isinstance(names[0], str):
        names = list(columns)
    for name, labels in zip(names, columns.values(), strict=True):
        if name in frame.columns and frame[name].tolist() != labels.tolist():
            raise LutnetError(
                f"The DataFrame has a column {name!r} that differs from y. Rename it."
            )
        frame = frame.assign(**{name: labels})
    return frame, replace(request, label=names[0], other_labels=tuple(names[1:]))


def _read_unnamed(source: Any, request: Request) -> RawSamples | None:
    """Read any source that is not a table or other text."""
    if isinstance(source, str):
        return named.read_digits(request) if source == "digits" else named.read_jets(request)
    if not isinstance(source, Path):
        x, y = source if isinstance(source, tuple) else (source, None)
        return arrays.from_arrays("The array", x, y, request)
    sounds = files_in(source, recordings.SUFFIXES)
    images = [] if request.signal else files_in(source, SUFFIXES)
    if len(sounds) > len(images):
        return recordings.read_recordings(source, request)
    if images:
        return read_images(source, images, request)
    if source.is_dir():
        part = "train" if request.names is None else "test"
        raise LutnetError(
            f"{source} holds no {part} part: it needs a file with {part!r} in its name, "
            "a subfolder of images or WAV files for each class, MNIST's idx files or CIFAR-10's "
            "binary batches."
        )
    name = plain_name(source)
    if name.endswith((".npz", ".npy", *arrays.HDF5)):
        return arrays.read_arrays(source, None, request)
    if arrays.IDX_IMAGES.search(name):
        return arrays.read_idx(source, request)
    return None


def _not_a_table(rows: RawSamples | None, request: Request) -> RawSamples | None:
    """Pass on `rows`, unless the request has options that only a table can honour."""
    if rows is not None:
        _refuse_table_options(request)
    return rows


def _refuse_table_options(request: Request) -> None:
    # Arrays have no column names, so a label name that only comes from the model is allowed.
    label = request.label and not (request.model and request.model.label == request.label)
    if request.names is None and (label or request.categories or request.ignore or request.keep):
        raise LutnetError(
            "--label, --categories, --ignore and --keep apply only to tables such as CSV."
        )
    if request.categories:
        raise LutnetError(f"The categories in {listed(request.categories)} need a CSV file.")
