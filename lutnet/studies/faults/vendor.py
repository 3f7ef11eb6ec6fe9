"""The Fabric of a synthesised design, from the logic that its family gives each cell."""

from dataclasses import replace

from lutnet.boolean.circuit import ONE
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.studies.faults.fabric import Fabric, FabricBuilder, Site
from lutnet.targets.base.library import CellLogic, net_of


def synthesised_fabric(design: Design) -> Fabric:
    """The Fabric of `design`, with a Site for every LUT that `lutnet synth` counts."""
    name, layers, netlist = design.options.name, design.network.layers, design.cells
    module = netlist.module
    nets = [bit for net in module["netnames"].values() for bit in net["bits"]]
    builder = FabricBuilder(1 + max(map(net_of, [ONE, *nets])))
    for cell_name, rank in design.layer_of_cells().items():
        through = netlist.route_throughs.get(cell_name, ())
        cell = CellLogic(cell_name, netlist.cells[cell_name], through, builder.new_net)
        if (logic := netlist.costs[cell_name].logic) is None:
            raise cell.unsupported()
        logic(cell)
        for net, sources, table in cell.gates:
            builder.gate(table, *sources, net=net)
        for net, source in cell.registers.items():
            builder.register(source, net)
        for lut, size, table, outputs in cell.luts:
            layer = layers[rank].name if layers else ""
            builder.site(Site(lut, cell.kind, layer, size, table, tuple(outputs)))
    names = ["x", *design.network.ports()]
    for port in (port for port in names if port not in module["ports"]):
        raise LutnetError(f"Upsets are simulated between the ports, and {name} lacks {port}.")
    x, *results = ([*map(net_of, module["ports"][port]["bits"])] for port in names)
    latency = design.options.pipeline if design.network.history else None
    signed = design.network.ports()["y"].coding.signed
    return replace(builder.finish(x, *results, latency=latency), signed=signed)
