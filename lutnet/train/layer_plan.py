"""What a recipe may say about one binarised or LUTNet layer."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lutnet.record import Record

_LEAST_WIRES = 2
_TileCount = Annotated[int, Field(ge=1)]


class LayerPlan(Record):
    """How one layer of binary neurons is pruned, and whether its XNORs become tables.

    Args:
        kind: `bnn` ends with one-bit weights, and `lutnet` then puts a table in place of each.
        prune: The share of the weights to remove, by default 0. A budget may remove more.
        levels: The bits that each neuron gives, from 1 (the default) to 3. Each further bit is the
            sign of what the earlier ones left over, and needs its own tables in the next layer.
        wiring: `fixed` is as published: pruning is for good, and a table's extra inputs are random.
            With `learned`, the default, a pruned weight can come back, and each pin searches for
            its input.
        k: The inputs of each table, including the stored ones.
        shrink: The share of the tables' inputs to remove, starting with those that change their
            table's entries least. This method is called Logic Shrinkage.
        tiles: `[4, 2]` cuts the inputs in four and the neurons in two, and one set of tables serves
            the eight tiles in turn. A 3x3 convolution needs 9 tiles of inputs, or a multiple.
        stored: With `tiles`, how many inputs of each table are learned bits from RAM: 1 or 2.
    """

    kind: Literal["bnn", "lutnet"] = "lutnet"
    prune: float = Field(default=0.0, ge=0, lt=1)
    levels: int = Field(default=1, ge=1, le=3)
    wiring: Literal["fixed", "learned"] = "learned"
    k: int = Field(default=4, ge=2, le=6)
    shrink: float = Field(default=0.0, ge=0, lt=1)
    tiles: tuple[_TileCount, _TileCount] | None = None
    stored: int = Field(default=1, ge=1, le=2)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key in ("k", "shrink", "tiles", "stored"):
            if self.kind == "bnn" and getattr(self, key) != LayerPlan.model_fields[key].default:
                raise ValueError(f"`{key}` is for kind lutnet, and a bnn layer has no tables")
        if self.stored > 1 and not self.tiles:
            raise ValueError("`stored` needs `tiles`")
        if self.tiles and self.k - self.stored < _LEAST_WIRES:
            least = self.stored + _LEAST_WIRES
            raise ValueError(f"with {self.stored} stored, `k` is at least {least}, not {self.k}")
        return self


PLAIN_BNN = LayerPlan(kind="bnn", wiring="fixed")
