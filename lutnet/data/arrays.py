"""Data that is already arrays: NumPy and HDF5 files, idx files and CIFAR-10's binary batches."""

import math
import re
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutnet.data.signals import FULL_SCALE, as_signal
from lutnet.data.sources import (
    RawSamples,
    Request,
    check_size,
    default_names,
    listed,
    open_bytes,
    plain_name,
    reading,
)
from lutnet.errors import LutnetError

Part = Literal["train", "test"]

X_NAMES = ("x", "images", "features", "data", "inputs")
Y_NAMES = ("y", "labels", "label", "target", "targets")
MOST_OUTPUTS = 64
HDF5 = (".h5", ".hdf5", ".hdf")
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
IDX_IMAGES = re.compile(r"images[-.]idx\d-ubyte$")
CIFAR_ARCHIVE = "cifar-10-binary.tar.gz"
CIFAR_FOLDER = "cifar-10-batches-bin"
CIFAR_BATCHES = {
    "train": [f"data_batch_{number}.bin" for number in range(1, 6)],
    "test": ["test_batch.bin"],
}
CIFAR_LABELS = "airplane automobile bird cat deer dog frog horse ship truck"


def from_arrays(
    origin: object, x: ArrayLike, y: ArrayLike | None, request: Request, *, is_image: bool = False
) -> RawSamples:
    """Samples from `x` as [sample, ...]. Its features match a model's by position."""
    if isinstance(x, dict):
        raise LutnetError("Give named features as a DataFrame, such as pandas.DataFrame([row]).")
    try:
        values = np.asarray(x)
    except ValueError:
        raise LutnetError(
            f"{origin}: its rows differ in length. Features and labels are given as a tuple (x, y)."
        ) from None
    if signal := request.signal:
        values = as_signal(origin, values, signal.window, len(request.names or ()))
    if values.dtype.kind not in "buif" or not 2 <= values.ndim <= 4 or not values.size:
        raise LutnetError(
            f"{origin}: features must be numbers, as [sample, feature] or with up to 4 axes, "
            f"not {values.dtype} of shape {values.shape}."
        )
    shape = values.shape[1:]
    count = shape[0] if signal else math.prod(shape)
    check_size(origin, values.size // count, count, as_bytes=values.dtype == np.uint8)
    values = values.reshape(len(values), -1)
    if signal:
        # lutnet keeps audio on the scale of 16-bit integers, but libraries read it as -1 to 1.
        is_unit_sound = signal.rate and values.dtype.kind == "f" and np.abs(values).max() <= 1
        is_unit_sound = is_unit_sound and (values % 1).any()
        values = values.astype(np.result_type(values, np.float32), copy=False)
        values = values * FULL_SCALE if is_unit_sound else values
    elif len(shape) > 1 and values.dtype.kind != "f" and values.min() >= 0 and values.max() < 256:
        values = values.astype(np.uint8, copy=False)
    elif values.dtype != np.float32:
        values = values.astype(np.float64, copy=False)
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise LutnetError(f"{origin}: sample {np.isinf(values).any(1).argmax()} holds infinity.")

    names = request.names or default_names(count)
    if len(names) != count:
        what = "channels" if signal else "features"
        raise LutnetError(f"{origin} has {count} {what}, but {len(names)} are needed.")
    labelled = request.labelled and not (request.model and y is None)
    columns = label_columns(origin, y, len(values)) if labelled else {}
    return RawSamples(
        names=names,
        values=values,
        shape=shape,
        is_image=is_image and len(shape) > 1 and not signal,
        labels=columns.pop("label", None),
        other_labels=columns,
    )


def label_columns(origin: object, y: Any, count: int) -> dict[str, NDArray[Any]]:
    """The labels of each output, by the names `label`, `label_1` and so on."""
    table = np.asarray(y)
    if table.ndim != 2 or not 1 < table.shape[1] <= MOST_OUTPUTS:
        return {"label": checked_labels(origin, y, count)}
    if table.dtype.kind in "buif" and table.min() >= 0 and np.allclose(table.sum(axis=1), 1):
        raise LutnetError(
            f"{origin}: {count} samples need one label each, and each row of these sums to 1. "
            "For one-hot labels give their argmax, and give probabilities as the teacher."
        )
    # A DataFrame's columns each have a type of their own.
    columns = [column for _, column in y.items()] if hasattr(y, "items") else table.T
    return {
        f"label_{index}".removesuffix("_0"): checked_labels(origin, column, count)
        for index, column in enumerate(columns)
    }


def checked_labels(origin: object, y: ArrayLike | None, count: int) -> NDArray[Any]:
    if y is None:
        raise LutnetError(f"{origin} has no labels.")
    labels = np.asarray(y)
    if labels.shape not in ((count,), (count, 1)):
        raise LutnetError(
            f"{origin}: {count} samples need one label each, not labels of shape {labels.shape}."
        )
    if labels.dtype.kind == "O":
        import pandas as pd

        if (missing := pd.isna(labels)).any():
            raise LutnetError(f"{origin}: sample {missing.argmax()} has no label.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise LutnetError(f"{origin}: sample {np.isfinite(labels).argmin()} has no finite label.")
    return (labels.astype(str) if labels.dtype.kind == "S" else labels).reshape(count)


def read_arrays(path: Path, part: Part | None, request: Request) -> RawSamples | None:
    """Read the arrays of `part` from a NumPy or HDF5 file; with None, the plain x and y.

    Returns None if the file has no such part.
    """
    opener = _open_hdf5 if path.suffix.lower() in HDF5 else _open_numpy
    try:
        with reading(path), opener(path) as arrays:
            keys = {key.lower().replace("/", "_"): key for key in arrays}
            if len(keys) == 1 and part is None and (request.model or not request.labelled):
                keys = {"x": next(iter(arrays))}
            for pattern in (f"{{}}_{part}", f"{part}_{{}}") if part else ("{}",):
                x, y = (_first_key(keys, pattern, names) for names in (X_NAMES, Y_NAMES))
                if x:
                    labels, is_image = arrays[y][()] if y else None, "images" in x.lower()
                    rows = from_arrays(path, arrays[x], labels, request, is_image=is_image)
                    group = request.group and keys.get(pattern.format(request.group.lower()))
                    if group:
                        place, count = f"{path}, {group}", len(rows.values)
                        groups = checked_labels(place, arrays[group][()], count)
                        rows = replace(rows, groups=groups.astype(str))
                    weight = request.weight and keys.get(pattern.format(request.weight.lower()))
                    return replace(rows, weights=arrays[weight][()]) if weight else rows
    except ValueError:
        raise LutnetError(f"{path} is damaged, or holds pickled objects, not arrays.") from None
    if part is None:
        raise LutnetError(
            f"{path} holds {listed(list(keys.values()))}. "
            "It needs arrays x and y, or x_train, y_train, x_test and y_test."
        )
    return None


def read_hdf5_table(path: Path, request: Request) -> Any:
    """A DataFrame, if the file holds one array of records or only columns; else None."""
    import pandas as pd

    with reading(path), _open_hdf5(path) as arrays:
        lengths = {len(array) if array.ndim == 1 else 0 for array in arrays.values()}
        if len(lengths) != 1 or 0 in lengths:
            return None
        check_size(path, max(lengths), len(arrays) - 1)
        columns = {name.rpartition("/")[2]: array[()] for name, array in arrays.items()}
        if len(columns) < len(arrays):
            return None
    first, *others = columns.values()
    if first.dtype.names and not others:
        columns = {name: first[name] for name in first.dtype.names}
    elif request.labelled and not (request.label or request.model):
        raise LutnetError(f"{path} has no last column, since HDF5 keeps no order. Give --label.")
    for name, column in columns.items():
        if column.ndim > 1 or column.dtype.names:
            raise LutnetError(f"{path}: {name!r} holds several values for each row.")
        if isinstance(column[0], bytes):
            columns[name] = np.strings.decode(column.astype(bytes), errors="replace")
    return pd.DataFrame(columns)


def _first_key(keys: dict[str, str], pattern: str, names: tuple[str, ...]) -> str | None:
    return next(filter(None, (keys.get(pattern.format(name)) for name in names)), None)


@contextmanager
def _open_numpy(path: Path) -> Iterator[Mapping[str, Any]]:
    with path.open("rb") as file:
        stored = np.load(file, allow_pickle=False)
        yield {"x": stored} if isinstance(stored, np.ndarray) else stored


@contextmanager
def _open_hdf5(path: Path) -> Iterator[Mapping[str, Any]]:
    """Each dataset by its path. It is read from the disk only when it is used."""
    import h5py

    datasets = {}

    def note(name: str, item: Any) -> None:
        if "pandas_type" in item.attrs:
            raise LutnetError(f"{path} is in pandas' own HDF5 layout. Save it with to_parquet.")
        if isinstance(item, h5py.Dataset):
            datasets[name] = item.asstr("utf-8") if h5py.check_string_dtype(item.dtype) else item

    with h5py.File(path) as file:
        file.visititems(note)
        yield datasets


def read_idx(images: Path, request: Request) -> RawSamples:
    """An idx file of images, with the labels from the file beside it."""
    labels = None
    if request.labelled:
        name = re.sub(r"images([-.])idx\d", r"labels\1idx1", plain_name(images))
        found = [path for path in sorted(images.parent.iterdir()) if plain_name(path) == name]
        if not found:
            raise LutnetError(f"{images} needs its labels beside it, in {name}.")
        labels = _idx_array(found[0])
    return from_arrays(images, _idx_array(images), labels, request, is_image=True)


def _idx_array(path: Path) -> NDArray[Any]:
    with open_bytes(path) as file:
        content = file.read()
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in IDX_TYPES:
        raise LutnetError(f"{path} is not an idx file.")
    dtype, start = np.dtype(IDX_TYPES[content[2]]), 4 + 4 * content[3]
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    size = start + math.prod(shape) * dtype.itemsize
    if len(content) != size:
        raise LutnetError(
            f"{path} is damaged: it has {len(content)} bytes, and should have {size}."
        )
    return np.frombuffer(content, dtype, offset=start).reshape(shape).copy()


def read_cifar(path: Path, part: Part, request: Request) -> RawSamples:
    """CIFAR-10's binary version, from its archive or from the folder that it unpacks to."""
    names = CIFAR_BATCHES[part]
    with reading(path):
        if path.is_dir():
            batches = {name: (path / name).read_bytes() for name in names if (path / name).exists()}
        else:
            with tarfile.open(path) as archive:
                batches = {
                    name: file.read()
                    for member in archive
                    if (name := Path(member.name).name) in names
                    and (file := archive.extractfile(member))
                }
    record = 1 + 3 * 32 * 32
    for name in names:
        if name not in batches or len(batches[name]) % record or max(batches[name][::record]) > 9:
            raise LutnetError(f"{path}: {name} is missing or damaged.")
    records = np.frombuffer(b"".join(map(batches.__getitem__, names)), np.uint8).reshape(-1, record)
    labels = np.array(CIFAR_LABELS.split())[records[:, 0]]
    images = records[:, 1:].copy().reshape(-1, 3, 32, 32)
    return from_arrays(path, images, labels, request, is_image=True)
