"""The search for the Pareto front of accuracy against LUTs."""
