import socket
import sys

import pytest

from lutnet.errors import LutnetError, ToolError
from lutnet.synthesis import tools
from lutnet.synthesis.yosys import lower_verilog


def test_a_result_that_yosys_did_not_write_is_an_error():
    with tools.job() as scratch, pytest.raises(LutnetError, match="Yosys failed"):
        scratch.yosys(["stat"], result="netlist.json")


@pytest.fixture
def new_tool(tmp_path, monkeypatch):
    """Makes a tool that has never been used, and whose first start runs some Python."""
    monkeypatch.setenv("YOWASP_CACHE_DIR", str(tmp_path / "cache"))

    def make(code):
        monkeypatch.setattr(tools.Wasm, "command", (sys.executable, "-c", code))
        return tools.YOSYS

    return make


def test_the_slow_first_start_happens_and_is_announced_once(new_tool, tmp_path, capsys):
    calls = tmp_path / "calls"
    tool = new_tool(f"import sys; print(sys.argv[1], file=open({str(calls)!r}, 'a'))")
    with tools.preparing(tool), tools.job() as scratch:
        scratch.wasm(tool, ["first"])
        scratch.wasm(tool, ["second"])
    assert calls.read_text().split() == ["--version", "first", "second"]
    assert capsys.readouterr().err.count("first use") == 1


def test_a_first_start_in_the_background_ends_with_the_work_beside_it(new_tool, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        tool = new_tool(f"import socket; socket.create_connection({server.getsockname()}).recv(1)")
        with tools.preparing(tool):
            connection, _ = server.accept()
        with connection:
            assert connection.recv(1) == b""
    assert not list(tmp_path.glob("cache/lutnet-ready*"))


def test_a_killed_tool_is_reported_as_that():
    suicide = [sys.executable, "-c", "import os; print('MISMATCH'); os.kill(os.getpid(), 9)"]
    with tools.job() as scratch, pytest.raises(ToolError, match="killed by signal 9"):
        scratch.run(suicide, check=False)


def test_a_program_that_was_killed_under_a_driver_is_reported_as_that():
    with tools.job() as scratch, pytest.raises(ToolError, match="killed by signal 9"):
        scratch.run(["sh", "-c", "sh -c 'kill -9 $$'; exit 1"])


def test_a_netlist_that_finds_no_room_is_reported_as_that():
    resource = pytest.importorskip("resource")
    source = b"module m(input [63:0] a, b, output [63:0] y); assign y = a + b; endmodule"
    # Yosys is compiled before the limit, on other text: the tests keep the result of each job.
    lower_verilog((("m.v", source.replace(b"63", b"1")),), "m", "generic")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        with pytest.raises(ToolError, match="temporary folder is full"):
            lower_verilog((("m.v", source),), "m", "generic")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
