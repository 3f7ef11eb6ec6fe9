# amaranth: UnusedElaboratable=no
import pytest
from amaranth.sim import Simulator

from lutnet import LutnetError
from lutnet.hdl.activations import Activation

SHORTCUTS = [
    (name, f"posit({bits},0)", way)
    for name in ("sigmoid", "elu")
    for way in ("fast", "shift")
    for bits in (4, 5, 8, 12)
]
TABLES = [
    ("elu", "posit(8,0)", "table"),
    ("sigmoid", "ufixed(6,3)", "table"),
    ("tanh", "float(3,2)", "table"),
]


@pytest.mark.parametrize(("name", "text", "way"), SHORTCUTS + TABLES)
def test_every_code_gives_what_the_software_gives(name, text, way):
    part = Activation(name, text, way)
    codes, answers = part.number_format.codes(), []

    async def bench(context):
        for pattern in range(len(codes)):
            context.set(part.x, pattern)
            answers.append(context.get(part.y))

    simulator = Simulator(part)
    simulator.add_testbench(bench)
    simulator.run()
    assert answers == (part.model(codes) % len(codes)).tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("elu", "posit(8,1)", "fast"), "has no implementation 'fast': choose table"),
        (("elu", "float32", "table"), "at most 16 bits"),
        (("gelu", "posit(8,0)", "fast"), "Unknown activation"),
    ],
)
def test_what_cannot_be_built_is_refused(arguments, cause):
    with pytest.raises(LutnetError, match=cause):
        Activation(*arguments)
