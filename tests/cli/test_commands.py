import inspect
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from typer.main import get_command

import lutnet
from lutnet.cli.main import app, main
from lutnet.targets.families import FamilyName
from lutnet.verification.result import SimulatorName


@pytest.fixture
def command(capsys):
    def command(line):
        """Gives the exit status or message, and what was printed."""
        with pytest.raises(SystemExit) as end:
            main(line.split())
        return end.value.code, capsys.readouterr()

    return command


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_every_step_as_text_and_as_json(trainer, fruit, command):
    def both(line, phrase):
        status, printed = command(line)
        assert status == 0
        assert phrase in printed.out
        return json.loads(command(f"{line} --json")[1].out)

    assert both("train fruit.csv --target ice40 -o job", "100.00%")["accuracy"] == 1
    assert both("predict job/model.json fruit.csv", "\n".join(fruit)) == {"predictions": fruit}
    assert both("generate job/model.json --pipeline 1 -o job", "latency 1")["latency"] == 1
    assert both("verify job", "no mismatch")["test_samples"] == 80
    synthesis = both("synth job", "on ice40")
    report = both("run fruit.csv --target ice40 --pipeline 1 --luts 9 -o job", " of 9 on ice40")
    assert (report["luts"], report["ffs"]) == (synthesis["luts"], synthesis["ffs"])

    command("train fruit.csv --target ice40 --seed 1 -o other")
    command("generate other --pipeline 1 -o other")
    Path("other/rtl/lutnet.v").replace("job/rtl/lutnet.v")
    status, printed = command("verify job --json")
    assert "mismatch" in status
    assert json.loads(printed.out)["mismatches"] > 0
    assert "report.json is out of date" in printed.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.csv", "no file or folder absent.csv"),
        ("run fruit.csv --label stat", "Did you mean 'state'"),
        ("run fruit.csv --ignore size --ignore colour", "no feature columns"),
        ("run fruit.csv --luts -5", "luts cannot be -5"),
        ("run fruit.csv --target zynq", "'ice40', 'intel' or 'xilinx'"),
        ("run fruit.csv --name 4lut-net", "cannot name the Verilog module"),
        ("run fruit.csv --simulator modelsim", "'icarus'"),
        ("train fruit.csv --set training.step=5", "Did you mean 'training.steps'"),
        ("train fruit.csv --set luts", "KEY=VALUE"),
        ("train fruit.csv --set luts=5 --set luts=6", "luts twice"),
        ("train fruit.csv --set luts=5 --luts 5", "luts is given twice"),
        ("predict fruit.csv fruit.csv", "Not a model file"),
        ("generate absent.json", "Cannot read the model absent.json"),
        ("verify .", "holds no design"),
        ("verify fruit.csv", "is a file, so holds no design. Give the folder"),
        ("synth absent", "holds no design"),
        ("explore fruit.csv --luts few", "--luts takes budgets"),
        ("explore fruit.csv --trials 0", "--trials must be at least 1"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(fruit, command, line, message):
    status, printed = command(line)
    assert status.startswith("Error: ")
    assert message in status
    assert (printed.out, Path("out").exists()) == ("", False)


def test_a_missing_simulator_is_reported_before_training(trainer, command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "iverilog" in command("run fruit.csv --simulator icarus")[0]
    assert trainer.calls == 0


def test_a_mistake_ends_the_process_without_a_traceback(tmp_path):
    line = [sys.executable, "-m", "lutnet", "synth", tmp_path]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_help_names_every_choice(command):
    shown = command("run --help")[1].out
    assert all(name in shown for name in (*get_args(FamilyName), *get_args(SimulatorName)))
    # These two values are also the names of options.
    assert "`scores`," in shown and "`depth`," in shown


def commands():
    """Each command with its line, such as `precision sweep`."""
    found = dict(get_command(app).commands)
    found |= {f"precision {name}": each for name, each in found.pop("precision").commands.items()}
    return found


def test_each_command_is_a_function():
    names = {line.replace(" ", "_") for line in commands()}
    assert names == {name for name in lutnet.__all__ if name.islower()}
    assert all(callable(getattr(lutnet, name)) for name in names)


@pytest.mark.parametrize("line", commands())
def test_an_option_is_the_keyword_of_the_same_name(line):
    keywords = inspect.signature(getattr(lutnet, line.replace(" ", "_"))).parameters
    names = {each.opts[0]: each.name for each in commands()[line].params if each.opts[0][0] == "-"}
    assert names.pop("--json") == "as_json"
    for flag in names.keys() - {"--set", "--show"}:
        assert flag == "--" + names[flag].replace("_", "-")
        assert names[flag] in keywords


@pytest.mark.parametrize("line", ["--help", "precision --help"])
def test_help_cuts_no_summary_short(command, line):
    listed = command(line)[1].out.partition("and exit.")[2]
    assert listed and not re.search(r"(?m)\.\.\.$", listed)


def test_help_starts_with_the_main_job(command):
    listed = command("--help")[1].out.partition("and exit.")[2]
    assert listed.split()[:5] == ["From", "data", "to", "Verilog:", "run"]
    assert all(f"  {line}  " in listed for line in commands())


@pytest.mark.parametrize("line", commands())
def test_no_single_option_can_be_repeated(command, line):
    for option in commands()[line].params:
        if option.opts[0].startswith("-") and not option.multiple:
            once = option.opts[0] + " 1" * (not option.is_flag)
            status, printed = command(f"{line} {once} {once}")
            assert status == 2 and f"{option.opts[0]} is given 2 times" in printed.err


@pytest.mark.parametrize("folder", ["", "job"])
def test_program_passes_on_what_follows_two_dashes(command, monkeypatch, folder):
    def program(**options):
        raise lutnet.LutnetError(json.dumps(options))

    monkeypatch.setattr(lutnet, "program", program, raising=False)
    passed = json.loads(command(f"program {folder} -- --fpga-part x")[0].removeprefix("Error: "))
    assert (passed.get("folder", ""), passed["arguments"]) == (folder, ["--fpga-part", "x"])


def loaded_by(*lines):
    script = f"""
import sys
from lutnet.cli.main import main
for line in {lines}:
    try:
        main(line.split())
    except SystemExit as end:
        assert not end.code, end.code
print(*sys.modules, file=sys.stderr)
"""
    return set(python(script).stderr.split())


def test_help_loads_nothing_slow():
    assert not loaded_by("--help", "run --help") & {"numpy", "rich", "lutnet.flow"}


def test_no_function_loads_torch_by_being_imported():
    script = "import sys; from lutnet import *; train.__wrapped__; print(*sys.modules)"
    assert "torch" not in python(script).stdout.split()


def test_only_training_loads_torch(trainer):
    lutnet.train("fruit.csv")
    assert not loaded_by("predict out fruit.csv", "generate out") & {"torch", "pandas", "sklearn"}


@pytest.mark.parametrize("order", [1, -1])
def test_train_is_a_function_and_a_package_in_either_order(order):
    imports = ["from lutnet import train", "import lutnet.train.settings as settings"][::order]
    check = """
import inspect, lutnet
assert lutnet.train.settings is settings
assert "source" in inspect.signature(train).parameters
for function in train, lutnet.train:
    try:
        function("absent.csv")
    except lutnet.LutnetError as error:
        print(error)
"""
    assert python("\n".join([*imports, check])).stdout.count("no file or folder") == 2
