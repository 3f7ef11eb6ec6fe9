from pathlib import Path

import pandas as pd
import pytest

from lutnet.errors import LutnetError
from lutnet.flow import recipe as recipes
from lutnet.flow.recipe import Recipe, parse_assignments, read
from lutnet.flow.resolve import resolve
from tests.flows import write_fruit


@pytest.fixture
def parsed(tmp_path):
    def parsed(text):
        (tmp_path / "mine.yaml").write_text(text)
        return read(tmp_path / "mine.yaml")

    return parsed


def test_values_mean_what_they_say(parsed):
    recipe = parsed("training: {rate: 1e-3, steps: 2e4}\nlabel: no\nignore: [7, 2024-01-01, 010]")
    assert (recipe.training.rate, recipe.training.steps) == (0.001, 20000)
    assert (recipe.label, recipe.ignore) == ("no", ("7", "2024-01-01", "010"))
    assert parsed("balance: yes\naugment: false").settings.balance is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lutz: 5", "Unknown key 'lutz'. Did you mean 'luts'"),
        ("trainig: {steps: 5}", "Did you mean 'training'"),
        ("training: {stepz: 5}", "Unknown key 'training.stepz'. Did you mean 'training.steps'"),
        ("augment: {rotat: 5}", r"Unknown key 'augment.rotat'. Did you mean 'augment.rotate'\?$"),
        ("steps: 5", "Did you mean 'training.steps'"),
        ("model: {luts: 5}", "Did you mean 'luts'"),
        ("training: {banana: 5}", "The keys here are steps, "),
        ("luts: many", "luts cannot be 'many'"),
        ("model: {k: 9}", "model.k cannot be 9. .* 6"),
        ("target: zynq", "target cannot be 'zynq'. .*'ice40'.*'xilinx'"),
        ("training: 5", "training cannot be 5. .*section"),
        ("name: module", "Verilog keyword"),
        ("name: my net", "cannot name the Verilog module"),
        ("luts: 5\nseed: 1\nluts: 6", "line 3: the key 'luts' is given twice"),
        ("luts: 5\n  seed: 1", "line 2"),
        ("- luts", "should hold keys and values"),
        ("luts: !!python/object/apply:os.getpid []", "tag .* is not read"),
    ],
)
def test_a_mistake_is_named(parsed, text, message):
    with pytest.raises(LutnetError, match=message):
        parsed(text)


@pytest.mark.parametrize("name", recipes.built_in_names())
def test_built_in_recipes_are_valid_and_name_their_data(name):
    assert read(recipes.BUILT_IN / f"{name}.yaml").data in recipes.named.NAMES


def test_paths_start_at_the_recipe_and_options_override_it(fruit):
    Path("job").mkdir()
    write_fruit(Path("job/train.csv"), 30)
    write_fruit(Path("job/test.csv"), 20)
    text = "data: train.csv\ntest: test.csv\nluts: 50\ntraining: {steps: 7, rate: 0.1}"
    Path("job/mine.yml").write_text(text)
    options = {"luts": None, "seed": 3, **parse_assignments(["training.rate=2e-2"])}
    recipe, data = resolve("job/mine.yml", options)
    assert (len(data.train), len(data.test), recipe.luts, recipe.seed) == (30, 20, 50, 3)
    assert (recipe.training.steps, recipe.training.rate) == (7, 0.02)
    recipe, data = resolve("job/mine.yml", {"data": Path("fruit.csv")})
    assert (len(data.train), len(data.test), recipe.test) == (320, 80, None)


def test_the_source_may_be_data_or_absent(fruit):
    assert resolve("fruit.csv", {})[0] == resolve(None, {"data": "fruit.csv"})[0]
    assert resolve(None, {})[1].train.image_shape == (1, 8, 8)
    recipe, data = resolve(([[0], [1], [2], [3]], [0, 0, 1, 1]), {})
    assert (recipe.data, len(data.test)) == (None, 1)


def test_the_test_part_does_not_depend_on_the_seed(fruit):
    first, second = (resolve("fruit.csv", {"seed": seed})[1].test for seed in (0, 1))
    assert first.values.tolist() == second.values.tolist()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("mnsit", {"data": "fruit.csv"}, "not a recipe.*Did you mean the recipe 'mnist'"),
        ("digts", {}, "Did you mean the recipe 'digits'"),
        ("absent.yaml", {}, "Cannot read absent.yaml"),
        (Recipe(), {}, "names no data"),
        ("fruit.csv", {"lut": 5}, "Did you mean 'luts'"),
        ("fruit.csv", {"label": "size", "task": "regression", "scores": True}, "for classes"),
    ],
)
def test_arguments_that_make_no_run(fruit, source, options, message):
    with pytest.raises(LutnetError, match=message):
        resolve(source, options)


@pytest.mark.parametrize("name", ["fashion-mnist", "cifar10", "jets"])
def test_data_gives_a_local_copy_of_any_public_set(fruit, name):
    assert resolve(name, {"data": "fruit.csv"})[0].data == "fruit.csv"


def test_one_column_needs_no_list():
    recipe = Recipe().changed(parse_assignments(["ignore=id", "categories=7"]))
    assert (recipe.ignore, recipe.categories) == (("id",), ("7",))


@pytest.mark.parametrize("assignment", ["out=folder", "source=x", "luts=!!float many"])
def test_an_assignment_that_cannot_be_made(assignment):
    with pytest.raises(LutnetError, match="--set"):
        parse_assignments([assignment])


@pytest.mark.parametrize(
    "options",
    [
        {"categories": "co.lour=red,green", "format": "si.ze=fixed(8,2)", "classes": "b,a"},
        {
            "categories": {"co.lour": ["red", "green"]},
            "format": {"si.ze": "fixed(8,2)"},
            "classes": ["b", "a"],
        },
    ],
)
def test_words_and_codes_are_declared_as_text_or_by_column(options):
    frame = pd.DataFrame({"si.ze": [3, 1, 2, 1] * 5, "co.lour": ["green", "red"] * 10})
    recipe, data = resolve((frame, list("aabb") * 5), options)
    assert Recipe.model_validate_json(recipe.model_dump_json()) == recipe
    size, colour = data.train.words[0], data.train.words[1]
    assert (size.bits, size.fraction, colour.codes) == (8, 2, {"red": 0, "green": 1})
    assert data.train.target.labels == ("b", "a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "int8"}, "not the format of a word"),
        ({"score_format": "u8"}, "--score-format would have no effect"),
        ({"categories": ["a=1,2", "a=2,1"]}, "'a' is given twice"),
    ],
)
def test_a_bad_declaration_is_refused_before_the_data_is_read(options, message):
    with pytest.raises(LutnetError, match=message):
        resolve("absent.csv", options)
