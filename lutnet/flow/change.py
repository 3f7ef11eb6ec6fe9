"""Changing several files of a folder, so that the change happens whole or not at all.

The new files are written to a staging folder, followed by a list of the moves to make. Until that
list exists, nothing has changed. After that only renames remain, and if they are interrupted, the
next command finishes them. No move ever overwrites a file, except for the ledger's.
"""

import errno
import shutil
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationError

from lutnet.errors import LutnetError
from lutnet.files import write_atomically
from lutnet.record import Record

LEDGER = ".lutnet/ledger.json"
_STAGING = ".lutnet/change"
_MOVES, _NEW, _OLD = (f"{_STAGING}/{name}" for name in ("moves.json", "new", "old"))


def is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _inside(name: str) -> str:
    if not is_inside(name):
        raise ValueError("it leads out of the folder")
    return name


_Name = Annotated[str, AfterValidator(_inside)]


class _Moves(Record):
    moves: tuple[tuple[_Name, _Name], ...]


def change(
    folder: Path,
    backed_up: Sequence[str],
    removed: Sequence[str],
    new: Mapping[str, bytes],
    ledger: str,
) -> Path:
    """Back up, remove and add files, `new` in its order. Gives the folder of the backup."""
    backup = _free_backup(folder) if backed_up else ""
    moves = [(name, f"{backup}/{name}") for name in backed_up]
    moves += [(name, f"{_OLD}/{name}") for name in removed]
    moves += [(f"{_NEW}/{name}", name) for name in new]
    try:
        for name, content in {**new, LEDGER: ledger.encode()}.items():
            write_atomically(folder / _NEW / name, content)
        # Creating a folder can fail on a full disk, so do it before anything has changed.
        for _, target in moves:
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _MOVES, _Moves(moves=tuple(moves)).model_dump_json())
        _move_all(folder)
    except BaseException:
        recover(folder)
        raise
    shutil.rmtree(folder / _STAGING, ignore_errors=True)
    return folder / backup


def needs_recovery(folder: Path) -> bool:
    return (folder / _MOVES).exists()


def recover(folder: Path) -> None:
    """Finish a change that was interrupted, or forget one that had not begun."""
    if needs_recovery(folder):
        _move_all(folder)
    if removed := _files(folder / _OLD):
        # Back these up instead of deleting them: they may have been edited since the interruption.
        backup = folder / _free_backup(folder)
        for path in removed:
            _move(path, backup / path.relative_to(folder / _OLD))
    shutil.rmtree(folder / _STAGING, ignore_errors=True)


def _files(place: Path) -> list[Path]:
    return [path for path in (place, *place.rglob("*")) if path.is_file()]


def _free_backup(folder: Path) -> str:
    backups = (f"previous/{number}" for number in count(1))
    return next(backup for backup in backups if not _files(folder / backup))


def _move_all(folder: Path) -> None:
    try:
        moves = _Moves.model_validate_json((folder / _MOVES).read_bytes()).moves
    except ValidationError:
        raise LutnetError(f"{folder / _MOVES} is damaged. Use another folder.") from None
    for source, target in moves:
        if (folder / source).exists() and not (folder / target).exists():
            _move(folder / source, folder / target)
    if (folder / _NEW / LEDGER).exists():
        (folder / _NEW / LEDGER).replace(folder / LEDGER)
    (folder / _MOVES).unlink()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.rename(target)
    except OSError as error:
        # A subfolder may be a link to another disk.
        if error.errno != errno.EXDEV:
            raise
        write_atomically(target, source.read_bytes())
        source.unlink()
