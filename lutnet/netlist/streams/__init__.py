"""The plan of a streaming core: the single description that cost, timing and HDL all read."""
