"""The types that describe an FPGA family, and the parts that several families share."""
