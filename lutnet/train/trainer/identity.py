"""The name of a training job, which its checkpoints and its result are kept under."""

import hashlib

from lutnet.data.samples import Samples
from lutnet.train.settings import Settings


def job_of(samples: Samples, settings: Settings) -> str:
    """A hash that identifies the samples and the settings."""
    # The name changes no logic, and registers matter only to a limit that they help or hinder.
    is_limited = settings.most_levels is not None or settings.model.layers
    unused = {"name"} if is_limited else {"name", "pipeline", "clock"}
    facts = samples.digest, settings.model_dump_json(exclude=unused)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
