import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.designs import write_design
from tests.networks import random_network, random_words

NETWORK = random_network(1)


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_bytes_depend_on_neither_the_process_nor_the_place(tmp_path):
    script = (
        "import sys; from tests.networks import *;"
        "from tests.designs import write_design;"
        "n = random_network(1); write_design(n, sys.argv[1], pipeline=2, words=random_words(n, 9))"
    )
    root = Path(__file__).parents[2]
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed, "TZ": f"UTC+{seed}"}
        command = [sys.executable, "-c", script, tmp_path / seed]
        subprocess.run(command, check=True, cwd=root, env=environment)
    assert tree(tmp_path / "1") == tree(tmp_path / "2")
    everything = b"".join(tree(tmp_path / "1").values())
    assert all(str(path).encode() not in everything for path in (tmp_path, root, sys.prefix + "/"))


def test_the_port_map_explains_the_vectors(tmp_path):
    words = random_words(NETWORK, 20)
    write_design(NETWORK, tmp_path, scores=True, words=words)
    ports = json.loads((tmp_path / "sim/ports.json").read_text())
    widths = {port["name"]: port["width"] for port in ports["ports"]}
    starts = {"x": 0, "y": widths["x"], "score": widths["x"] + widths["y"]}
    lines = (tmp_path / "sim/vectors.hex").read_text().split()
    assert [field["name"] for field in ports["inputs"]] == [word.name for word in NETWORK.inputs]
    assert [field["value"] for field in ports["outputs"]] == [NETWORK.output, *NETWORK.scores]
    for line, values in zip(lines[:20], NETWORK.trace(words).T.tolist(), strict=True):
        for field in ports["inputs"] + ports["outputs"]:
            bits = int(line, 16) >> starts[field["port"]] + field["first"]
            assert (bits - values[field["value"]]) % (1 << field["width"]) == 0


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
def test_the_shipped_testbench_passes_and_can_fail(tmp_path, edit):
    def run():
        command = "iverilog -g2012 -o tb testbench.v ../rtl/*.v && vvp tb"
        done = subprocess.run(command, shell=True, cwd=tmp_path / "sim", capture_output=True)
        return done.returncode, done.stdout.decode()

    write_design(NETWORK, tmp_path, family="generic", pipeline=1)
    status, printed = run()
    assert status == 0 and "PASS" in printed
    edit(tmp_path, r"assign y = [^;]*;", "")
    status, printed = run()
    assert status != 0 and "MISMATCH sample 0: got zz" in printed
    (tmp_path / "sim/vectors.hex").unlink()
    status, printed = run()
    assert status != 0 and "vectors.hex is missing" in printed


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
def test_the_manual_runs_the_testbench_of_the_default_family(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/topics/verification.md").read_text()
    script = "\n".join(re.findall(r"(?m)^    ((?:models=|iverilog ).*)", manual))
    script = script.replace("python", shlex.quote(sys.executable))
    write_design(NETWORK, tmp_path)
    assert "LUT" in (tmp_path / "rtl/lutnet.v").read_text().partition("module ")[2]
    done = subprocess.run(script, shell=True, cwd=tmp_path / "sim", capture_output=True, text=True)
    assert done.returncode == 0 and "PASS" in done.stdout
