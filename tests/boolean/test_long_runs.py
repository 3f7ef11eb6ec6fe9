import numpy as np
import pytest

from lutnet.boolean.circuit import CircuitBuilder, Write
from lutnet.boolean.long_runs import long_run_machine
from lutnet.boolean.simulate import BY_WORD, PARITY, Simulator
from lutnet.boolean.vectors import WORDS
from tests.networks import random_table

PARITY_OF_SIX = 0x6996966996696996


def random_logic(builder, nets, rng):
    """Add gates, registers and a memory that read `nets`, and give all the nets."""

    def some(count):
        return rng.choice(nets, count).tolist()

    registers = [builder.register(initial=int(rng.integers(2))) for _ in range(30)]
    nets = [*nets, *registers]
    word = builder.memory(some(2), 3, rng.integers(8, size=4).tolist())
    nets += word
    for size in rng.integers(1, 7, 150).tolist():
        parity = (PARITY_OF_SIX >> (1 << size) * int(rng.integers(2))) % (1 << (1 << size))
        table = parity if rng.random() < 0.3 else random_table(rng, size)
        nets.append(builder.gate(some(size), table))
    for register in registers:
        builder.connect(register, *some(1))
    builder.connect_write(word, Write(*(tuple(some(count)) for count in (2, 3, 3))))
    return nets


@pytest.mark.parametrize("seed", range(10))
def test_a_machine_for_long_runs_gives_what_the_plain_one_does(seed):
    rng, builder = np.random.default_rng(seed), CircuitBuilder()
    control, data = builder.input("control", 3), builder.input("data", 4)
    nets = random_logic(builder, [*random_logic(builder, control, rng)[::4], *data], rng)
    circuit = builder.finish({"y": rng.choice(nets, 20).tolist()})
    inputs = rng.integers(1 << 64, size=(40, 7, WORDS), dtype=np.uint64)
    inputs[:, :3] = (inputs[:, :3] & 1) * ~np.uint64(0)
    plain, quick = Simulator(circuit), Simulator(circuit)
    quick.machine = long_run_machine(circuit, data)
    assert {PARITY, BY_WORD} <= set(quick.machine.gates[:, 1])
    assert len(quick.machine.registers) < len(circuit.registers)
    assert (quick.run(inputs) == plain.run(inputs)).all()
