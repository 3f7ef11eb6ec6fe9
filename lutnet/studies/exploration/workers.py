"""Where the trials of a search run: on this machine, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lutnet.data.samples import Samples
from lutnet.errors import LutnetError
from lutnet.flow.recipe import Recipe
from lutnet.studies.exploration.trial import TrialResult, run_trial

CONNECT_SECONDS = 10
WORKER_SECONDS = 120


class Workers(NamedTuple):
    start: Callable[[Samples, Recipe, Path], Future[TrialResult]]
    """Start a trial, given its samples, its recipe and a local folder for checkpoints."""
    slots: Callable[[], int]
    """How many trials can run at once just now."""


def open_workers(scheduler: str | None, count: int | None) -> AbstractContextManager[Workers]:
    return _cluster(scheduler, count) if scheduler else _local(count)


@contextmanager
def _local(count: int | None) -> Iterator[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    slots = count or cores or 1
    stop = threading.Event()
    trial = partial(run_trial, stop=stop)
    with ThreadPoolExecutor(slots) as threads:
        try:
            yield Workers(lambda *task: threads.submit(trial, *task), lambda: slots)
        finally:
            stop.set()


@contextmanager
def _cluster(address: str, count: int | None) -> Iterator[Workers]:
    import dask
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LutnetError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    # The samples are sent with each trial, so no shared files are needed and losing a worker loses
    # no data. Dask would warn of their size.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise LutnetError(f"The Dask scheduler at {address} has no workers.") from None
        executor = client.get_executor(pure=False)

        def slots() -> int:
            try:
                return count or sum(client.nthreads().values()) or 1
            except OSError:
                raise LutnetError(f"Lost the scheduler at {address}. Rerun to resume.") from None

        yield Workers(lambda samples, recipe, _: executor.submit(run_trial, samples, recipe), slots)
