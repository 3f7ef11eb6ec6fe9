"""From a Network to the tables, carry chains and registers of one FPGA family.

Constants, buffers, and duplicate or dead nodes are removed first. Then each node is built:
comparators in `compare`, sums from the counters of `plan`, and the argmax in `argmax`. `merge`
moves tables into their readers, `pairing` puts two tables in one LUT, and `pipeline` adds the
registers.

A Xilinx device has one carry block for every eight LUTs, and a design may use more than that share.
It is then mapped again with a limit on blocks, and the remaining counters are built from tables. A
few tries find the limit at which blocks and LUTs are in proportion.
"""
