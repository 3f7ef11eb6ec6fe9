"""Small random networks with sliding layers, one for each thing that streams have to get right."""

import numpy as np

from lutnet.data.quantisers import FixedWord, Range
from lutnet.data.targets import Classes
from lutnet.netlist.hex_bits import to_hex
from lutnet.netlist.layers import Convolution, Layer, LayerBuilder, Pool, Tiled, TiledNeuron, Unit
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Argmax, BitSlice, Lut, Sum, Threshold
from lutnet.netlist.window import Window


class Stack:
    """Adds random layers one after another, with biases that keep their outputs busy."""

    def __init__(self, shape, bits=1, seed=0, signed=()):
        """`signed` lists the channels whose words are signed."""
        self.rng = np.random.default_rng(seed)
        self.shape, self.bits = shape, bits
        self.signed = signed
        words = [
            FixedWord(name=f"p{index}", bits=bits, signed=True)
            if index // (shape[1] * shape[2]) in signed
            else Range(name=f"p{index}", bits=bits, low=0, step=1)
            for index in range(np.prod(shape))
        ]
        self.builder = NetworkBuilder(words)
        self.values = range(self.builder.size)

    def window(self, kernel=None, stride=1, padding=0):
        if kernel is None:
            return Window.whole(self.shape)
        pairs = (v if isinstance(v, tuple) else (v, v) for v in (kernel, stride, padding))
        return Window(
            shape=self.shape, **dict(zip(("kernel", "stride", "padding"), pairs, strict=True))
        )

    def add(self, make, **fields):
        layer = make(name=f"l{len(self.builder.layers)}", **fields)
        self.values, self.shape, self.bits = self.builder.add(layer), layer.shape, 1
        return self

    def conv(self, filters, *geometry, fill=0, pruned=0.0, sign=True, lean=0.0):
        """`lean` makes ones rarer, for a pool that follows."""
        window = self.window(*geometry)
        weights = self.rng.choice([-1, 1], (filters, window.size))
        weights *= self.rng.random(weights.shape) >= pruned
        most = (1 << self.bits) - 1
        bias = self.rng.integers(-1, 2, filters) - int(lean * most * window.size**0.5)
        if self.bits > 1 and not self.signed:
            bias -= weights.sum(axis=1) * most // 2
        fields = {"window": window, "bipolar": self.bits == 1, "fill": fill, "sign": sign}
        return self.add(Convolution.of, weights=weights, bias=bias, **fields)

    def pool(self, kernel=2, stride=None, padding=0, least=()):
        return self.add(Pool, window=self.window(kernel, stride or kernel, padding), least=least)

    def table(self, sources):
        entries = self.rng.permutation(1 << len(sources)) % 2
        return Lut(sources=tuple(map(int, sources)), table=int(to_hex(entries), 16))

    def lutnet(self, channels, *geometry, fill=0, each=5):
        window = self.window(*geometry)
        first = window.size
        tables = [self.table(self.rng.choice(first, 3, False)) for _ in range(channels * each)]
        groups = np.arange(first, first + len(tables)).reshape(channels, each).tolist()
        sums = [Sum(sources=group, weights=(1,) * each) for group in groups]
        first += len(tables)
        signs = [Threshold(sources=(first + c,), at_least=each // 2 + 1) for c in range(channels)]
        rows = (
            Layer(name="tables", part="layers", nodes=tables),
            Layer(name="sums", part="layers", nodes=sums),
            Layer(name="signs", part="layers", nodes=signs),
        )
        outputs = range(first + channels, first + 2 * channels)
        return self.add(Layer.sliding, window=window, fill=fill, layers=rows, outputs=outputs)

    def thermometer(self, *levels):
        channels = self.shape[0]
        nodes = [Threshold(sources=(c,), at_least=v) for c in range(channels) for v in levels]
        rows = (Layer(name="levels", part="encoder", nodes=nodes),)
        outputs = range(channels, channels + len(nodes))
        return self.add(
            Layer.sliding, part="encoder", window=self.window(1), layers=rows, outputs=outputs
        )

    def halves(self):
        """Half the difference of each pixel's first two channels, and the second as it is."""
        steps = LayerBuilder(self.shape[0])
        [gap] = steps.add_nodes("gap", [Sum(sources=(0, 1), weights=(1, -1))])
        [half] = steps.add_nodes(
            "half", [BitSlice(sources=(gap,), position=1, width=4, signed=True)]
        )
        return self.add(
            Layer.sliding, window=self.window(1), layers=steps.layers, outputs=(half, 1)
        )

    def words(self):
        self.bits = 4
        return self

    def tiled(self, neurons, units, lanes, *geometry, fill=0, sign=True, each=3):
        window = self.window(*geometry)
        tiles, weights = window.size // lanes, (1, -2, 1, 1, 1)[:each]
        made = [
            Unit(
                weights=weights,
                nodes=[
                    self.table([*self.rng.choice(lanes, 2, False), lanes + n]) for n in range(each)
                ],
            )
            for _ in range(units)
        ]
        stored = [
            TiledNeuron(
                bits=to_hex(self.rng.integers(2, size=tiles * each)),
                bias=-sum(weights) * tiles // 2 + n % 2,
            )
            for n in range(neurons)
        ]
        fields = {"lanes": lanes, "stored": each, "fill": fill, "sign": sign}
        return self.add(Tiled, window=window, units=made, neurons=stored, **fields)

    def finish(self):
        nodes = (Argmax(sources=tuple(self.values)),)
        (output,) = self.builder.add(Layer(name="argmax", part="head", nodes=nodes))
        target = Classes(name="class", labels=tuple(map(str, range(len(self.values)))))
        return self.builder.finish(output=output, target=target, scores=self.values)

    def classes(self, count=3):
        return self.conv(count, sign=False).finish()


STACKS = {
    "valid": lambda: Stack((1, 7, 8)).conv(4, 3).conv(6, 2, lean=0.7).pool(least=(1,)).classes(),
    "colour": lambda: Stack((3, 5, 6), 3).conv(4, 3, 1, 1, fill=2).conv(5, 3, 2, 1).classes(),
    "padded": lambda: (
        Stack((2, 4, 4))
        .conv(4, 3, 1, 1, fill=1)
        .conv(3, 3, 1, 1, fill=-1, lean=1)
        .pool(3, 2, 1, (0,))
        .classes()
    ),
    "pruned": lambda: (
        Stack((3, 5, 4))
        .conv(5, 3, 1, 1, pruned=0.4, lean=0.6)
        .pool()
        .conv(6, pruned=0.5)
        .classes(4)
    ),
    "signal": lambda: (
        Stack((2, 1, 23), 8)
        .conv(4, (1, 5), (1, 2), (0, 2), pruned=0.2)
        .pool((1, 2))
        .conv(4, (1, 2), (1, 3))
        .classes()
    ),
    "lutnet": lambda: (
        Stack((1, 6, 5), 2).thermometer(1, 2).lutnet(4, 3, 1, 1, fill=1).lutnet(3, 2, 2).classes()
    ),
    "tiled": lambda: (
        Stack((4, 4, 5))
        .tiled(6, 4, 2, 3, 1, 1, fill=1)
        .pool(least=(0, 3))
        .tiled(3, 2, 12, sign=False)
        .finish()
    ),
    "signed": lambda: (
        Stack((3, 1, 9), 4, signed=(0, 2)).conv(6, (1, 3), 1, (0, 1), fill=1).classes()
    ),
    "halves": lambda: Stack((2, 3, 3), 3, signed=(1,)).halves().words().conv(4, 2).classes(),
    "dense": lambda: Stack((1, 1, 30)).conv(11).conv(7).classes(4),
    "tiny": lambda: Stack((2, 2, 2)).conv(3, 3, 1, 1, sign=False).thermometer(-1, 2).classes(),
}


def random_stack(seed):
    """Two or three layers of any kind and geometry."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 4), rng.choice([1, 3, 5, 6]), rng.integers(2, 9)
    stack = Stack(tuple(map(int, shape)), int(rng.choice([1, 1, 2, 4])), seed)

    def geometry():
        axes = []
        for size in stack.shape[1:]:
            kernel = int(rng.integers(1, 5))
            padding = int(rng.integers(0, (kernel + 1) // 2))
            fits = kernel <= size + 2 * padding
            axes.append((kernel, int(rng.choice([1, 1, 2, 3])), padding) if fits else (1, 1, 0))
        return tuple(zip(*axes, strict=True))

    for _ in range(rng.integers(1, 3)):
        channels = int(rng.integers(1, 7))
        if stack.bits == 1 and stack.shape[0] % 2 == 0 and rng.random() < 0.4:
            stack.tiled(channels, 2, 2, *geometry(), fill=int(rng.integers(2)))
        else:
            fill = int(rng.integers(3)) - (stack.bits == 1)
            stack.conv(channels, *geometry(), fill=fill, pruned=rng.choice([0, 0.4]), lean=0.3)
        if rng.random() < 0.5:
            sides = tuple(min(size, int(rng.integers(1, 4))) for size in stack.shape[1:])
            stack.pool(*(geometry() if rng.random() < 0.3 else [sides]), least=(0,) * (seed % 2))
    return stack.classes()


def dense_bnn(*widths, bits=1, seed=0):
    """As training exports one: rows of counts and thresholds, and scores with weights of 2."""
    rng = np.random.default_rng(seed)
    stack = Stack((widths[0], 1, 1), bits)
    builder, values = stack.builder, stack.values
    if bits > 1:
        nodes = [Threshold(sources=(each,), at_least=1 + each % 3) for each in values]
        values = builder.add(Layer(name="levels", part="encoder", nodes=nodes))
    for index, width in enumerate(widths[1:], 2):
        scale = 2 if index == len(widths) else 1
        rows = scale * rng.choice([-1, 1], (width, len(values)))
        sums = [Sum(sources=values, weights=r.tolist(), bias=-int(r.sum()) // 2) for r in rows]
        values = builder.add(Layer(name=f"counts{index}", part="layers", nodes=sums))
        if index < len(widths):
            nodes = [Threshold(sources=(each,), at_least=each % 2) for each in values]
            values = builder.add(Layer(name=f"signs{index}", part="layers", nodes=nodes))
    stack.values = values
    return stack.finish()
