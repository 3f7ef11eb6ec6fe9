"""An output folder, written so that nothing in it is ever lost or left stale.

A ledger lists the files that lutnet wrote there, with their checksums. A file that is not listed is
the user's, and is never touched. A listed file that the user has edited moves to `previous/N/`
before it is replaced. When a model or a design is about to change, the results that describe it
move there too, together with it.
"""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from filelock import FileLock, Timeout

from lutnet.errors import LutnetError
from lutnet.flow.change import LEDGER, change, is_inside, needs_recovery, recover
from lutnet.record import Record

log = logging.getLogger(__name__)

Place = str | PathLike[str]

OUT = "out"
MODEL = "model.json"
TRAINING = "training.json"
TEST_WORDS = "words.npz"
ROWS = "rows.npz"
REPORT = "report.json"
PAGE = "report.html"
BOARD = "board/"
FUSESOC = "fusesoc.core"
GENERATED = ("rtl/", "sim/", "c/", "vhdl/", "vivado/", FUSESOC)
DESIGN = (*GENERATED, BOARD)
DESIGN_MODEL = "sim/model.json"

# Name prefixes of the files that are derived from the design, and from the model.
_OF_THE_DESIGN = (REPORT, PAGE, BOARD, "hardening.", "upsets.")
_OF_THE_MODEL = (*_OF_THE_DESIGN, *DESIGN, TRAINING, TEST_WORDS, ROWS, "faults.", "precision.json")
_LOG = f"{BOARD}nextpnr.log"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def as_json(record: Record) -> bytes:
    return record.model_dump_json(indent=1).encode() + b"\n"


class Folder:
    """Files are named by their relative path with forward slashes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._ledger: dict[str, str] = dict(json.loads((path / LEDGER).read_bytes()).items())
        except FileNotFoundError:
            self._ledger = {}
        except (ValueError, AttributeError, RecursionError):
            raise LutnetError(f"{path / LEDGER} is damaged. Use another folder.") from None

    def read(self, name: str) -> bytes | None:
        path = self.path / name
        return path.read_bytes() if path.exists() else None

    def own(self, *prefixes: str) -> list[str]:
        """The files that lutnet wrote and whose names start with one of `prefixes`."""
        inside = filter(is_inside, self._ledger)
        return [
            name for name in inside if name.startswith(prefixes) and (self.path / name).exists()
        ]

    def claim(self, names: Iterable[str]) -> None:
        """Refuse now, before any long work, if a user's file has one of these names."""
        for name in names:
            if name not in self._ledger and (self.path / name).exists():
                raise LutnetError(
                    f"{self.path / name} is in the way, and lutnet did not write it. "
                    "Move it, or choose another output folder."
                )

    def checksum_of(self, name: str) -> str | None:
        """The checksum of the file as lutnet wrote it."""
        return self._ledger.get(name)

    def is_intact(self, name: str) -> bool:
        """Whether the file is there, just as lutnet wrote it."""
        content = self.read(name)
        return content is not None and checksum(content) == self._ledger.get(name)

    def changed(self, files: Mapping[str, bytes]) -> list[str]:
        return [name for name, content in files.items() if self.read(name) != content]

    def write(
        self,
        files: Mapping[str, bytes],
        *,
        outdated: Iterable[str] = (),
        back_up: Iterable[str] = (),
    ) -> None:
        """In one step, remove the `outdated` files, back up those in `back_up`, and write `files`.

        Results that this makes stale are backed up too.
        """
        changed = self.changed(files)
        self.claim(changed)
        leaving = [name for name in outdated if name not in files]
        replaced = [name for name in (*leaving, *changed) if (self.path / name).exists()]
        backed_up = {*back_up, *(name for name in replaced if not self.is_intact(name))}
        backed_up |= set(self._stale({*back_up, *leaving, *changed}, files))
        new = {name: files[name] for name in files if name in changed or name in backed_up}
        ledger = {name: self._ledger[name] for name in self._ledger.keys() - {*backed_up, *leaving}}
        ledger |= {name: checksum(content) for name, content in files.items()}
        if not new and ledger == self._ledger:
            return
        # Remove the report first and write it last, so that it never exists without its design.
        backup = change(
            self.path,
            sorted(backed_up, key=lambda name: (name not in (REPORT, PAGE), name)),
            sorted(set(replaced) - backed_up, key=lambda name: (name not in (REPORT, PAGE), name)),
            dict(sorted(new.items(), key=lambda item: item[0] in (REPORT, PAGE))),
            json.dumps(ledger, indent=1, sort_keys=True),
        )
        self._ledger = ledger
        if FUSESOC in backed_up:
            # FuseSoC searches every folder, and could take the earlier core for this one.
            (backup / "FUSESOC_IGNORE").touch()
        if backed_up:
            names = sorted({name.partition("/")[0] for name in backed_up})
            log.warning("Moved the earlier %s to %s.", ", ".join(names), backup)

    def back_up(self, names: Iterable[str]) -> None:
        self.write({}, back_up=list(names))

    def _stale(self, touched: set[str], files: Mapping[str, bytes]) -> list[str]:
        """The files to back up together as stale, if the `touched` files change."""
        if MODEL in touched:
            earlier = self.checksum_of(MODEL) if self.own(MODEL) else self.checksum_of(DESIGN_MODEL)
            if MODEL not in files or earlier not in (None, checksum(files[MODEL])):
                return self.own(MODEL, *_OF_THE_MODEL)
        if DESIGN_MODEL in touched:
            # Back up the design, since sim/model.json may be the last copy of the earlier model.
            return self.own(*_OF_THE_DESIGN, *DESIGN)
        if any(name.startswith(("rtl/", "sim/", TRAINING, TEST_WORDS)) for name in touched):
            return self.own(*_OF_THE_DESIGN, *DESIGN) if self.own(*_OF_THE_DESIGN) else []
        if self.own(BOARD) and any(name.startswith(BOARD) and name != _LOG for name in touched):
            return self.own(REPORT, PAGE, BOARD)
        return self.own(PAGE) if REPORT in touched and PAGE not in files else []


@contextmanager
def output_folder(place: Place) -> Iterator[Folder]:
    """Make the folder, and keep other lutnet commands from writing to it meanwhile."""
    path = Path(place).expanduser()
    try:
        (path / ".lutnet").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LutnetError(f"Cannot use {path} as the output folder: {error.strerror}.") from None
    lock = FileLock(path / ".lutnet" / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise LutnetError(f"Another lutnet command is writing to {path}.") from None
    try:
        recover(path)
        yield Folder(path)
    finally:
        lock.release()


def claim_in(place: Place | None, *names: str) -> None:
    """Refuse before any long work, if there is an output folder that could not take these files."""
    if place is not None:
        with output_folder(place) as folder:
            folder.claim(names)


def input_folder(place: Place) -> Path:
    """The path of a folder that is to be read, once no change to it is left half made."""
    path = Path(place).expanduser()
    if needs_recovery(path):
        with output_folder(path):
            pass
    return path
