"""From a Network to the tables, carry chains and registers of one FPGA family.

Constants, buffers, and duplicate or dead nodes go first. Then each node is built: comparators in
`compare`, sums from the counters of `plan`, and the argmax in `argmax`. `merge` moves tables into
their readers, `pairing` puts two tables in one LUT, and `pipeline` adds the registers.

On Xilinx, chains may take more than one carry block for eight LUTs. The design is then mapped again
with an allowance of blocks, and the counters beyond it are built from tables. A few tries find the
allowance at which the two balance.
"""
