"""Public data sets that are known by name, and the cache that they are downloaded to."""

import os
from dataclasses import replace
from http.client import HTTPException
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from lutnet.data.arrays import CIFAR_ARCHIVE, from_arrays
from lutnet.data.sources import RawSamples, Request
from lutnet.errors import LutnetError
from lutnet.progress import progress


class Download(NamedTuple):
    address: str
    md5: dict[str, str]
    """The checksum that the publisher gives for each file."""


DOWNLOADS = {
    "mnist": Download(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        {
            "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
            "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
            "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
        },
    ),
    "fashion-mnist": Download(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        {
            "train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
            "t10k-images-idx3-ubyte.gz": "bef4ecab320f06d8554ea6380940ec79",
            "t10k-labels-idx1-ubyte.gz": "bb300cfdad3c16e7a12a480ee83cd310",
        },
    ),
    "cifar10": Download(
        "https://www.cs.toronto.edu/~kriz/", {CIFAR_ARCHIVE: "c32a1d4ab5d03f1284b67883e8d87530"}
    ),
}
RETRIES = 3
JETS_OPENML_ID = 42468
NAMES = ("digits", *DOWNLOADS, "jets")
_DIGITS = "sklearn/datasets/data/digits.csv.gz"


def cache_folder() -> Path:
    return Path(os.environ.get("LUTNET_CACHE") or user_cache_path("lutnet"))


def fetch(name: str) -> Path:
    """The folder that holds the set's files. Only a file with the right checksum gets there."""
    import pooch

    folder, download = cache_folder() / name, DOWNLOADS[name]
    registry = {file: f"md5:{md5}" for file, md5 in download.md5.items()}
    store = pooch.create(folder, download.address, registry=registry, retry_if_failed=RETRIES)
    for file in registry:
        address = download.address + file
        try:
            with progress(f"Fetching {file}"):
                store.fetch(file)
        except OSError as error:
            raise _unreachable(address, error) from None
        except ValueError:
            raise LutnetError(
                f"{address} arrived with the wrong checksum, and was not kept."
            ) from None
    return folder


def read_digits(request: Request) -> RawSamples:
    """Read scikit-learn's digits file directly. Importing it would take 100 times as long."""
    try:
        rows = np.loadtxt(str(distribution("scikit-learn").locate_file(_DIGITS)), delimiter=",")
    except (OSError, PackageNotFoundError):
        from sklearn.datasets import load_digits

        rows = np.column_stack(load_digits(return_X_y=True))
    images, labels = rows[:, :-1].astype(np.uint8).reshape(-1, 8, 8), rows[:, -1].astype(np.int64)
    return from_arrays("digits", images, labels, request, is_image=True)


def read_jets(request: Request) -> RawSamples:
    """Fetch the jets data set. scikit-learn caches it, and checks OpenML's checksum."""
    from sklearn.datasets import fetch_openml

    try:
        with progress("Fetching jets from OpenML"):
            jets = fetch_openml(data_id=JETS_OPENML_ID, data_home=cache_folder(), as_frame=True)
    except (OSError, HTTPException, ValueError) as error:
        raise _unreachable(f"OpenML's data set {JETS_OPENML_ID}", error) from None
    rows = from_arrays("jets", jets.data.to_numpy(float), jets.target.to_numpy(str), request)
    return replace(rows, names=request.names or tuple(jets.data.columns))


def _unreachable(what: str, error: Exception) -> LutnetError:
    return LutnetError(f"Cannot download {what}: {error}. Give a local copy with --data.")
