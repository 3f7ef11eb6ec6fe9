import hashlib
import re
import zlib

import pytest
from hypothesis import settings

from lutnet.data import named
from lutnet.synthesis.tools import Job

settings.register_profile("lutnet", derandomize=True, database=None, deadline=None)
settings.load_profile("lutnet")


@pytest.fixture(autouse=True)
def _no_public_downloads(tmp_path_factory, monkeypatch):
    """No test may reach a public host, or read what the user has downloaded."""
    monkeypatch.setenv("LUTNET_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setattr(named, "DOWNLOADS", dict.fromkeys(named.DOWNLOADS))


@pytest.fixture(autouse=True, scope="session")
def _each_yosys_job_once():
    """Many tests give Yosys the same script and files, and it always writes the same for them."""
    run, written = Job.yosys, {}

    def files(job):
        paths = (path for path in job.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(job.folder)): path.read_bytes() for path in paths}

    def yosys(job, script, *, result):
        given = files(job)
        digests = ((name, hashlib.sha256(text).digest()) for name, text in given.items())
        key = tuple(script), result, frozenset(digests)
        if key in written:
            for name, packed in written[key].items():
                (job.folder / name).write_bytes(zlib.decompress(packed))
            return (job.folder / result).read_bytes()
        netlist = run(job, script, result=result)
        new = files(job).items() - given.items()
        written[key] = {name: zlib.compress(text, 1) for name, text in new if name != "yosys.log"}
        return netlist

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Job, "yosys", yosys)
        yield


@pytest.fixture
def fruit(tmp_path, monkeypatch):
    """Work in a new folder that holds fruit.csv. Gives its labels."""
    from tests.flows import write_fruit

    monkeypatch.chdir(tmp_path)
    return write_fruit(tmp_path / "fruit.csv")


@pytest.fixture
def trainer(fruit, monkeypatch):
    from tests.flows import StandInTrainer

    return StandInTrainer(monkeypatch)


@pytest.fixture
def edit():
    """Replace the first match of a pattern in a design's Verilog, as a user would by hand."""

    def replace(folder, pattern, replacement):
        path = min((folder / "rtl").glob("*.v"))  # The core comes before its wrapper.
        before = path.read_text()
        after = re.sub(pattern, replacement, before, count=1)
        assert after != before
        path.write_text(after)

    return replace
