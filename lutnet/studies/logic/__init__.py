"""Truth tables, completeness and Lipschitz constants of models and of Verilog.

The theory is from G. A. Constantinides, "Rethinking Deep Learning: Architectures and Algorithms".
"""
