"""Loading a data set from a file, a folder, a name or arrays."""

import logging
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutnet.data import arrays, named
from lutnet.data.arrays import Part
from lutnet.data.cells import frame_grid, read_grid, read_parquet, read_workbook
from lutnet.data.declared import declare_inputs, declare_target, parse_formats, parse_word
from lutnet.data.formats import OTHER_SUFFIXES, read_text
from lutnet.data.images import SUFFIXES, image_files, read_images
from lutnet.data.labels import Task, choose_target, code_labels, listed_classes
from lutnet.data.layout import Layout
from lutnet.data.libsvm import is_libsvm, read_libsvm
from lutnet.data.quantisers import Categories, Quantiser
from lutnet.data.samples import Dataset, Samples
from lutnet.data.saturation import warn_of_saturation
from lutnet.data.sources import ModelColumns, RawSamples, Request, listed, plain_name, plain_text
from lutnet.data.split import split
from lutnet.data.tables import UNNAMED_LABEL, read_table
from lutnet.data.targets import Classes, Target, Value
from lutnet.errors import LutnetError
from lutnet.progress import progress

log = logging.getLogger(__name__)


@runtime_checkable
class Frame(Protocol):
    """A pandas DataFrame, recognised without the time that importing pandas takes."""

    columns: Any

    def assign(self, **columns: Any) -> Any: ...
    def __getitem__(self, column: str) -> Any: ...
    def __len__(self) -> int: ...


Data = str | os.PathLike[str] | Frame | tuple[ArrayLike, ArrayLike] | NDArray[Any]
"""A path, the name of a public set, a DataFrame, arrays (x, y), or for a prediction x alone."""

TEST_SHARE = 0.2
# Not the training seed: runs on one file must share one test part, or they cannot be compared.
TEST_SEED = 0
FILE_WORDS = {"train": {"train", "training"}, "test": {"test", "testing", "t10k"}}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")


@progress("Reading")
def load(
    data: Data,
    *,
    test: Data | None = None,
    label: str | None = None,
    task: Task | None = None,
    categories: Sequence[str] | Mapping[str, Sequence[str] | None] = (),
    classes: Sequence[str] = (),
    format: Sequence[str] = (),
    score_format: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | None = None,
    images: bool = False,
    convolutions: bool = False,
    model: ModelColumns | None = None,
    soft: NDArray[Any] | None = None,
) -> Dataset:
    """Read the training and the test samples.

    The test samples are `test`, or else the test part of `data`, or else a fixed fifth of `data`.
    `label` names a table's column to predict, by default its last. `categories` names columns to
    read as categories although they hold numbers, `ignore` those to leave out, and `keep` those
    to learn from although they look like identifiers or times. Rows with the same value in the
    column `group` stay on one side of every split.

    The ports can be declared. `categories` may list each column's categories in the order of their
    codes, as `classes` lists the labels. `format` holds texts such as `s12` or `COLUMN=u8`.

    `images` declares that an array holds pictures. `convolutions` says that the model slides
    windows over the samples, which are then ordered as pictures are, whatever they show.

    With `model`, the columns that it reads are the features, and there need be no labels. `soft`
    has an answer for each training row, which stays with that row.
    """
    words = parse_formats(format)
    score_word = parse_word(score_format) if score_format else None
    given = categories if isinstance(categories, Mapping) else {}
    lists = {column: texts for column, texts in given.items() if texts}
    source = _locate(data)
    request = Request(
        label=label,
        categories=tuple(categories),
        ignore=tuple(ignore),
        keep=tuple(keep),
        declared=tuple(words),
        group=group,
        model=model,
    )
    rows = _read_part(source, "train", request) or _read_whole(source, request)
    if soft is not None and len(soft) != len(rows.values):
        raise LutnetError(f"There are {len(soft):,} soft labels for {len(rows.values):,} samples.")
    if group and rows.groups is None:
        raise LutnetError(f"--group needs a column, or an array in an npz or HDF5 file, {group!r}.")
    if images and len(rows.shape) == 1:
        raise LutnetError(
            "--images needs an array such as [sample, height, width], and these samples are flat "
            "rows. To read a table's columns as a picture, give `inputs.shape` in a recipe."
        )
    is_image = images or rows.is_image
    layout = Layout.of_images(rows.shape) if is_image or convolutions else Layout(shape=rows.shape)
    if len(rows.shape) > 1 and not rows.is_image:
        _say_how_it_was_read(layout, is_image=is_image, convolutions=convolutions)
    if rows.labels is None:
        target: Target = Value(name=rows.label_name)
    elif classes:
        target = listed_classes(rows.label_name, rows.labels, classes, task)
    else:
        target = choose_target(rows.label_name, rows.labels, task, rows.values)
    label_word = words.pop(rows.label_name, None)
    if rows.labels is not None:
        target = declare_target(target, label_word, score_word)

    def arranged(part: RawSamples) -> Samples:
        samples = _samples(part, target, layout)
        if samples.values.dtype == np.uint8 and not (is_image or convolutions):
            samples = replace(samples, values=samples.values.astype(np.float32))
        return replace(samples, image_shape=layout.feature_map if is_image else None)

    train = declare_inputs(replace(arranged(rows), soft=soft), words, lists)
    warn_of_saturation(train.words.values(), train)
    if label_word and isinstance(target, Value) and train.targets is not None:
        labels = Samples(names=(label_word.name,), values=train.targets[:, None])
        warn_of_saturation([label_word], labels)
    texts = tuple(rows.names[column] for column in rows.categories)
    request = Request(label=rows.label_name, names=rows.names, categories=texts, group=group)
    request = replace(request, model=model)
    if test is not None:
        held: RawSamples | None = _read_test(_locate(test), request)
    else:
        held = _read_part(source, "test", request)
    if held is None:
        return Dataset(*split(train, TEST_SHARE, TEST_SEED))
    if np.array_equal(held.values, rows.values, equal_nan=True):
        log.warning("The test samples are the training samples, so their measures will flatter.")
    if rows.groups is not None and held.groups is not None:
        shared = listed(np.intersect1d(rows.groups, held.groups).tolist(), 3)
        if shared:
            log.warning("Test and training share the groups %s, so measures will flatter.", shared)
    if rows.labels is None and held.labels is not None:
        target = choose_target(held.label_name, held.labels, task, held.values)
    return Dataset(train, arranged(held))


def _say_how_it_was_read(layout: Layout, *, is_image: bool, convolutions: bool) -> None:
    if is_image or convolutions:
        assert layout.feature_map is not None
        kind = "a picture" if is_image else "a feature map"
        reading = "{} of {} channel(s), {} high and {} wide.".format(kind, *layout.feature_map)
    else:
        reading = f"{math.prod(layout.shape)} separate features. If it is a picture, give --images."
    log.info("Each sample, of shape %s, is read as %s", layout.shape, reading)


@progress("Reading")
def load_inputs(
    data: Data,
    inputs: Sequence[Quantiser],
    target: Target,
    *,
    labelled: bool = False,
    part: Part = "test",
    layout: Layout | None = None,
) -> Samples:
    """Read a model's features, and labels if asked. A set that is divided gives that `part`.

    `layout` is the model's. Without one, every array is ordered as a picture would be.
    """
    request = Request(
        label=plain_text(target.name),
        labelled=labelled,
        names=tuple(plain_text(word.name) for word in inputs),
        categories=tuple(plain_text(word.name) for word in inputs if isinstance(word, Categories)),
    )
    rows = _read_test(_locate(data), request, part)
    # The reader gives one spelling of texts that look alike, and the model may hold another.
    categories = {}
    for column, word in enumerate(inputs):
        if isinstance(word, Categories):
            spelt = {plain_text(text): text for text in sorted(word.codes, reverse=True)}
            texts = rows.categories[column]
            categories[column] = tuple(spelt.get(text, text) for text in texts)
            if new := listed([text for text in texts if text not in spelt], 3):
                log.warning("Column %r: %s unseen in training, so missing.", word.name, new)
    names = tuple(word.name for word in inputs)
    layout = layout or Layout.of_images(rows.shape)
    return _samples(replace(rows, names=names, categories=categories), target, layout)


@progress("Reading")
def load_test(
    data: Data,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    target: Target | None = None,
    labelled: bool = True,
    part: Part = "test",
) -> Samples:
    """That `part` of `data`, or all of it if it has none, for a model without named inputs.

    An array keeps the order of its axes.
    """
    request = Request(label=label, labelled=labelled, ignore=tuple(ignore), keep=tuple(keep))
    rows = _read_test(_locate(data), request, part)
    if rows.labels is None:
        target = Value(name=rows.label_name)
    elif target is None:
        target = choose_target(rows.label_name, rows.labels, None)
    return _samples(rows, target, Layout(shape=rows.shape))


def _samples(rows: RawSamples, target: Target, layout: Layout) -> Samples:
    return Samples(
        names=rows.names,
        values=layout.arrange(rows.values, rows.shape),
        categories=rows.categories,
        layout=layout,
        groups=rows.groups,
        targets=None if rows.labels is None else code_labels(rows.labels, target),
        target=target,
    )


def _locate(data: Data) -> Data:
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


def _read_test(source: Data, request: Request, part: Part = "test") -> RawSamples:
    if isinstance(source, str):
        test = getattr(load(source), part)
        assert test.layout and test.targets is not None and isinstance(test.target, Classes)
        images = test.values.reshape(len(test), *test.layout.shape)
        source = images, np.array(test.target.labels)[test.targets]
    return _read_part(source, part, request) or _read_whole(source, request)


def _read_part(source: Data, part: Part, request: Request) -> RawSamples | None:
    """One part of a source that is divided into training and test samples; else None."""
    if not isinstance(source, Path):
        return None
    if source.suffix.lower() in (".npz", *arrays.HDF5):
        return _not_a_table(arrays.read_arrays(source, part, request), request)
    if cifar := _cifar(source):
        return _not_a_table(arrays.read_cifar(cifar, part, request), request)
    file = _file_of_part(source, part) if source.is_dir() else None
    return None if file is None else _read_whole(file, request)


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
        if not plain_name(path).endswith((*OTHER_SUFFIXES, *SUFFIXES))
    }
    if not files:
        return _images_of_part(folder, part)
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


def _images_of_part(folder: Path, part: Part) -> Path | None:
    for path in folder.iterdir():
        if path.name.lower() in FILE_WORDS[part] and path.is_dir():
            images = image_files(path)
            # A class of images may well be named "train", but then it has no subfolders of classes.
            has_classes = any(image.parent != path for image in images)
            if has_classes or (part == "test" and images and _file_of_part(folder, "train")):
                return path
    return None


def _read_whole(source: Data, request: Request) -> RawSamples:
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
    own_name = getattr(y, "name", None)
    name = request.label or (own_name if isinstance(own_name, str) else UNNAMED_LABEL)
    labels = arrays.checked_labels("The DataFrame", y, len(frame))
    if name in frame.columns and frame[name].tolist() != labels.tolist():
        raise LutnetError(f"The DataFrame has a column {name!r} that differs from y. Rename it.")
    return frame.assign(**{name: labels}), replace(request, label=name)


def _read_unnamed(source: Any, request: Request) -> RawSamples | None:
    """Any source but a table or other text."""
    if isinstance(source, str):
        return named.read_digits(request) if source == "digits" else named.read_jets(request)
    if not isinstance(source, Path):
        x, y = source if isinstance(source, tuple) else (source, None)
        return arrays.from_arrays("The array", x, y, request)
    if images := image_files(source):
        return read_images(source, images, request)
    if source.is_dir():
        part = "train" if request.names is None else "test"
        raise LutnetError(
            f"{source} holds no {part} part: it needs a file with {part!r} in its name, "
            "a subfolder of images for each class, MNIST's idx files or CIFAR-10's binary batches."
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
    if request.names is None and (
        request.label or request.categories or request.ignore or request.keep
    ):
        raise LutnetError(
            "--label, --categories, --ignore and --keep apply only to tables such as CSV."
        )
    if request.categories:
        raise LutnetError(f"The categories in {listed(request.categories)} need a CSV file.")
