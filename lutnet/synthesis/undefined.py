"""Making the x of Verilog's rules explicit where Yosys would pick a value for it."""

from collections.abc import Sequence
from itertools import count

from lutnet.synthesis.flatten import Bit
from lutnet.synthesis.memories import MEMORY
from lutnet.synthesis.yosys import Module


def mark_undefined(module: Module) -> None:
    """Give x for a division by zero, and for a read outside a vector or memory, by adding cells."""
    cells = module["cells"]
    groups = [net["bits"] for net in module["netnames"].values()]
    fresh = count(1 + max((b for bits in groups for b in bits if isinstance(b, int)), default=1))

    def undefined_if(result: list[Bit], left: Sequence[Bit], right: Sequence[Bit]) -> list[Bit]:
        """Make `result` x if `left < right`. Returns the wires that it copies otherwise."""
        flag, inner = next(fresh), list[Bit](next(fresh) for _ in result)
        widths = {"A_WIDTH": len(left), "B_WIDTH": len(right), "Y_WIDTH": 1}
        cells[f"$outside${flag}"] = {
            "type": "$lt",
            "parameters": {"A_SIGNED": 0, "B_SIGNED": 0, **widths},
            "connections": {"A": left, "B": right, "Y": [flag]},
        }
        # If the comparison can never be true, as for a ROM that fills its address space, use a
        # constant. Yosys's comparator would hide that.
        least = sum(1 << place for place, bit in enumerate(left) if bit == "1")
        most = sum(1 << place for place, bit in enumerate(right) if bit != "0")
        select = [flag if least < most else "0"]
        cells[f"$undefined${flag}"] = {
            "type": "$mux",
            "parameters": {"WIDTH": len(result)},
            "connections": {"A": inner, "B": ["x"] * len(result), "S": select, "Y": result},
        }
        return inner

    for cell in list(cells.values()):
        pins = cell["connections"]
        if cell["type"] in ("$div", "$mod"):
            pins["Y"] = inner = undefined_if(pins["Y"], pins["B"], _bits(1))
            if not int(cell["parameters"]["A_SIGNED"], 2):
                # Yosys would take seconds to build `a / 3` as a divider of 32 bits.
                width = 1 + max(i * (b != "0") for pin in "AB" for i, b in enumerate(pins[pin]))
                inner[width:] = ["0"] * len(inner[width:])
                for pin in "ABY":
                    pins[pin] = pins[pin][:width]
                    cell["parameters"][f"{pin}_WIDTH"] = len(pins[pin])
        elif cell["type"] == "$shiftx":
            inside = [next(fresh) for _ in pins["Y"]]
            cells[f"$inside${inside[0]}"] = {
                "type": "$shift",
                "parameters": cell["parameters"],
                "connections": {"A": ["1"] * len(pins["A"]), "B": pins["B"], "Y": inside},
            }
            pairs = zip(pins["Y"], inside, strict=True)
            pins["Y"] = [undefined_if([bit], [flag], _bits(1))[0] for bit, flag in pairs]
        elif cell["type"] == MEMORY:
            ports, width, address_bits, first, size = (
                int(cell["parameters"][name], 2)
                for name in ("RD_PORTS", "WIDTH", "ABITS", "OFFSET", "SIZE")
            )
            for port in range(ports):
                address = pins["RD_ADDR"][port * address_bits : (port + 1) * address_bits]
                place = slice(port * width, (port + 1) * width)
                word = undefined_if(pins["RD_DATA"][place], address, _bits(first))
                pins["RD_DATA"][place] = undefined_if(word, _bits(first + size - 1), address)


def _bits(number: int) -> list[str]:
    return list(f"{number:b}"[::-1])
