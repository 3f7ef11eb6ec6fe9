import json
from importlib import import_module

import pytest

import lutnet
from lutnet.board.files import BUILT_IN, budget, built_in_names, open_board
from lutnet.cli.main import main
from lutnet.errors import LutnetError
from lutnet.flow.resolve import resolve

PLATFORMS = {
    "arty-a7": "arty_a7.ArtyA7_35Platform",
    "de10-nano": "de10_nano.DE10NanoPlatform",
    "icebreaker": "icebreaker.ICEBreakerPlatform",
    "icebreaker-microphone": None,  # It has a test of its own.
    "tang-nano-20k": None,  # amaranth-boards lacks it.
    "tang-nano-9k": "tang_nano_9k.TangNano9kPlatform",
    "ulx3s": "ulx3s.ULX3S_85F_Platform",
    "ulx3s-12f": "ulx3s.ULX3S_12F_Platform",
    "ulx3s-45f": "ulx3s.ULX3S_45F_Platform",
}
ICEBREAKER = (BUILT_IN / "icebreaker.yaml").read_text()


@pytest.mark.parametrize("name", [name for name in built_in_names() if PLATFORMS[name]])
def test_a_board_agrees_with_amaranth_boards(name):
    module, kind = PLATFORMS[name].split(".")
    platform, board = getattr(import_module(f"amaranth_boards.{module}"), kind)(), open_board(name)
    clock = platform.lookup(platform.default_clk)
    uart = {each.name: each.ios[0].names[0] for each in platform.lookup("uart").ios}
    pins = {"clk": clock.ios[0].names[0], "rx": uart["rx"], "tx": uart["tx"]}
    if module == "ulx3s":
        # It has v3.0's names. From v3.1.6, GPIO0 is where `en` was.
        esp32 = {each.name: each.ios[0].names[0] for each in platform.lookup("esp32").ios}
        pins |= {"high_0": esp32["gpio0"], "high_1": esp32["en"]}
        assert pins["high_1"] == "F1"
    assert board.pins == pins
    assert board.clock.mhz * 1e6 == clock.clock.frequency
    assert board.device.startswith(getattr(platform, "device", None) or platform.part)


def test_the_command_lists_the_boards_or_checks_a_file(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text(ICEBREAKER)
    for arguments, names in ([], list(PLATFORMS)), ([str(tmp_path / "mine.yaml")], ["mine"]):
        with pytest.raises(SystemExit):
            main(["boards", *arguments])
        assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == names
        with pytest.raises(SystemExit):
            main(["boards", "--json", *arguments])
        assert [each["name"] for each in json.loads(capsys.readouterr().out)["boards"]] == names


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("luts:", "lutz:", "Unknown key 'lutz'. Did you mean 'luts'?"),
        ("luts: 5280", "luts: 5280\nluts: 1", "line 6: the key 'luts' is given twice"),
        ("package: sg48\n", "", "'package' is missing"),
        ("package: sg48", "package: sg48\nspeed: 6", "'speed' has no meaning"),
        ("iCE40UP5K", "LFE5U-25F", "no ice40 device, such as iCE40UP5K"),
        ("family: ice40", "family: generic", "family cannot be 'generic'"),
        ("mhz: 12", "mhz: 12000000", "clock.mhz cannot be"),
        ("ft2232h", "ft2323", "Choose one of ft230x"),
        ("pin: 35, mhz: 12", "pin: internal, mhz: 16", "one of 48, 24, 12, 6"),
        ("rx: 6", "rx: 9", "different pins"),
        ("loader:", "high: [35]\nloader:", "different pins"),
        ("rx: 6", 'rx: "6 [exec ls]"', "uart.rx cannot be"),
        ("rx: 6", 'rx: "6\\n"', "uart.rx cannot be"),
        ("ice40_generic", "--bulk-erase", "loader cannot be"),
        ("ice40_generic", "!!python/object/apply:os.getcwd []", "line 9"),
        (ICEBREAKER, "- 1", "should hold keys and values"),
    ],
)
def test_a_fault_in_a_file_is_named(tmp_path, old, new, message):
    (tmp_path / "mine.yaml").write_text(ICEBREAKER.replace(old, new))
    with pytest.raises(LutnetError, match=r"mine\.yaml") as error:
        lutnet.boards(tmp_path / "mine.yaml")
    assert message in str(error.value)


def test_an_unknown_board_gets_a_suggestion(tmp_path):
    with pytest.raises(LutnetError, match="Did you mean 'tang-nano-9k'"):
        open_board("tangnano9k")
    with pytest.raises(LutnetError, match=r"absent\.yaml"):
        open_board(tmp_path / "absent.yaml")


def test_a_wide_sample_leaves_room_for_the_bits_that_are_read():
    board = open_board("tang-nano-9k")
    narrow, wide, widest = (budget(board, features, None) for features in (16, 784, 30_000))
    assert narrow > wide > widest > board.luts // 5
    assert 3 * widest < board.luts


def test_a_run_takes_family_and_budget_from_the_board(fruit, tmp_path):
    recipe, _ = resolve("fruit.csv", {"board": "icebreaker"})
    assert recipe.target == "ice40" and recipe.luts == 1200
    assert resolve("fruit.csv", {"board": "tang-nano-9k"})[0].luts == 4000
    assert resolve("fruit.csv", {"board": "ulx3s", "luts": 50})[0].luts == 50

    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "small.yaml").write_text(ICEBREAKER.replace("5280", "1280"))
    (tmp_path / "job" / "recipe.yaml").write_text("data: ../fruit.csv\nboard: small.yaml")
    assert 300 < resolve("job/recipe.yaml", {})[0].luts < 640

    for options, message in ({"target": "ecp5"}, "family ice40"), ({"luts": 6000}, "5,280 LUTs"):
        with pytest.raises(LutnetError, match=message):
            resolve("fruit.csv", {"board": "icebreaker", **options})
