"""Folders of image files, with one subfolder for each class."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.arrays import from_arrays
from lutnet.data.sources import RawSamples, Request, check_size, plain_text
from lutnet.errors import LutnetError
from lutnet.progress import progress

SUFFIXES = frozenset(
    {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)


def files_in(path: Path, suffixes: frozenset[str], *, is_deep: bool = False) -> list[Path]:
    """The files with these suffixes: `path` itself, or those in it and its subfolders.

    They are in natural order, so `2.png` comes before `10.png`.
    """
    inner = "*/**/*" if is_deep else "*/*"
    found = [path] if path.is_file() else [*path.glob("*"), *path.glob(inner)]
    # Skip hidden files, such as the `._name` that macOS writes beside each file.
    shown = (
        file
        for file in found
        if file.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    return sorted(shown, key=lambda file: [_counting_order(part) for part in file.parts])


def folder_labels(path: Path, files: list[Path]) -> list[str]:
    """The class of each file: the name of its subfolder of `path`."""
    if loose := [file for file in files if path in (file, file.parent)]:
        raise LutnetError(f"{loose[0]} has no label. Put it in a subfolder named for its class.")
    return [plain_text(file.relative_to(path).parts[0]) for file in files]


def read_images(path: Path, files: list[Path], request: Request) -> RawSamples:
    labels = folder_labels(path, files) if request.labelled else None
    first = _pixels(files[0])
    check_size(path, len(files), first.size, as_bytes=first.dtype == np.uint8)
    images = []
    with progress("Reading", len(files)) as update:
        for file in files:
            images.append(pixels := _pixels(file))
            if (pixels.shape[1:], pixels.dtype) != (first.shape[1:], first.dtype):
                raise LutnetError(
                    f"{file} is {_size(pixels)}, and {files[0]} is {_size(first)}. "
                    "Save all the images alike."
                )
            update(len(images))
    channels = max(map(len, images))
    if request.names is not None:
        channels, rest = divmod(len(request.names), first[0].size)
        if rest or channels not in (1, 3):
            raise LutnetError(
                f"{files[0]} is {_size(first)}, which does not give the "
                f"{len(request.names)} features that are needed."
            )
    stack = np.stack([_with_channels(pixels, channels) for pixels in images])
    return from_arrays(path, stack, labels, request, is_image=True)


def _pixels(file: Path) -> NDArray[Any]:
    """[channel, row, column] as a viewer shows it: upright and on white. Grey has one channel."""
    from PIL import Image, ImageOps

    try:
        with Image.open(file) as stored:
            image = ImageOps.exif_transpose(stored)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise LutnetError(f"Cannot read the image {file}: {error}.") from None
    if image.mode.startswith(("I", "F")):
        return np.asarray(image, np.float32)[None]
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    pixels = np.asarray(image.convert("RGB")).transpose(2, 0, 1)
    return pixels[:1].copy() if (pixels == pixels[0]).all() else pixels


def _with_channels(pixels: NDArray[Any], channels: int) -> NDArray[Any]:
    if len(pixels) <= channels:
        return np.broadcast_to(pixels, (channels, *pixels.shape[1:]))
    # The luma of ITU-R 601, as image editors make grey.
    return np.tensordot((0.299, 0.587, 0.114), pixels, 1).round().astype(pixels.dtype)[None]


def _size(pixels: NDArray[Any]) -> str:
    depth = "" if pixels.dtype == np.uint8 else " of more than 8 bits"
    return f"{pixels.shape[2]} by {pixels.shape[1]} pixels{depth}"


def _counting_order(name: str) -> list[str | int]:
    return [int(run) if odd % 2 else run for odd, run in enumerate(re.split(r"([0-9]+)", name))]
