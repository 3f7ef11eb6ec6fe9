"""One trial of a search, in a process of its own, so that no crash can reach another.

That holds on a Dask worker too, whose threads would otherwise share torch's global state.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock

from lutnet.data.samples import Samples
from lutnet.errors import LutnetError
from lutnet.flow.fit import fit, learn
from lutnet.flow.recipe import Recipe

_LOCK = "lock"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class TrialResult(NamedTuple):
    model: str
    """The text of the model file."""
    validation: float
    luts: int
    levels: int
    footprint: int
    depth: int


def run_trial(
    samples: Samples,
    recipe: Recipe,
    checkpoints: Path | None = None,
    stop: threading.Event | None = None,
) -> TrialResult:
    """Train and synthesise, or raise a LutnetError that says why not."""
    with TemporaryDirectory(prefix="lutnet-") as scratch:
        folder = Path(scratch)
        (folder / "task").write_bytes(pickle.dumps((samples, recipe, checkpoints or folder)))
        with (
            (folder / "log").open("wb") as log,
            FileLock(folder / _LOCK),
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, scratch],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            ) as process,
        ):
            try:
                while process.returncode is None:
                    if stop and stop.is_set():
                        raise LutnetError("The trial was stopped.")
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.2)
            finally:
                process.kill()
        if process.returncode == 0:
            return TrialResult(*pickle.loads((folder / "outcome").read_bytes()))
        if process.returncode < 0:
            raise LutnetError(f"The trial was killed by signal {-process.returncode}.")
        lines = (folder / "log").read_text(errors="replace").strip().splitlines()
        raise LutnetError(lines[-1] if lines else "The trial was stopped.")


def _leave_with_the_parent(folder: Path) -> None:
    """Exit when the parent dies. Its lock is released then, even after SIGKILL.

    To wait on standard input instead would deadlock the import of SciPy on Windows
    (https://github.com/numpy/numpy/issues/24290).
    """
    FileLock(folder / _LOCK).acquire(poll_interval=0.2)
    os._exit(1)


def _main(folder: Path) -> None:
    threading.Thread(target=_leave_with_the_parent, args=[folder], daemon=True).start()
    samples, recipe, checkpoints = pickle.loads((folder / "task").read_bytes())
    try:
        first = learn(samples, recipe.settings, checkpoints)
        trained, design = fit(first, samples, recipe, checkpoints)
        counted = design.synthesis
    except LutnetError as error:
        sys.exit(str(error).replace("\n", " "))
    counts = counted.luts, counted.levels, design.area, counted.depth
    outcome = design.model_file.decode(), trained.validation, *counts
    (folder / "outcome").write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
