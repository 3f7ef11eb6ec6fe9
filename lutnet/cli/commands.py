"""What the command line adds to each public function: its arguments, and its summary."""

from typing import NamedTuple


class Command(NamedTuple):
    arguments: str
    """The function's first parameters, as a usage line. Its others are options."""
    summary: str
    """The function in `lutnet.cli.summaries` that gives the result as text."""


GROUPS = {
    "From data to Verilog": {
        "run": Command("[RECIPE|DATA]", "flow.report"),
        "train": Command("[RECIPE|DATA]", "flow.training"),
        "predict": Command("MODEL DATA", "flow.predictions"),
        "generate": Command("MODEL", "flow.ports"),
        "verify": Command("DIR", "flow.verification"),
        "synth": Command("DIR", "flow.synthesis"),
        "explore": Command("[RECIPE|DATA]", "flow.front"),
    },
    "Boards": {
        "boards": Command("[FILE]...", "flow.boards"),
        "build": Command("MODEL", "flow.report"),
        "program": Command("[DIR] [ARGUMENT]...", "flow.programmed"),
    },
    "Faults and robustness": {
        "faults": Command("MODEL [DATA]", "faults.faults"),
        "upsets": Command("DIR [DATA]", "faults.upsets"),
        "harden": Command("MODEL", "faults.hardening"),
        "robustness": Command("MODEL DATA", "robustness.robustness"),
    },
    "Precision": {
        "precision sweep": Command("DATA|MODEL", "precision.sweep"),
        "precision bound": Command("MODEL", "precision.bound"),
        "precision fix": Command("MODEL", "precision.fix"),
        "activation": Command("NAME", "precision.activation"),
    },
    "Boolean functions": {
        "table": Command("TABLE", "logic.table"),
        "complete": Command("TABLE|MODEL...", "logic.completeness"),
        "bnn": Command("TABLE|FILE.v...", "logic.compiled"),
        "lipschitz": Command("MODEL|FILE.v...", "logic.lipschitz"),
        "cells": Command("", "logic.cells"),
    },
}

# What --help calls an option's value, where N, X or NAME would say too little.
PLACEHOLDERS = {
    "COL": ("label", "categories", "ignore", "keep", "group", "weight"),
    "DATA": ("data", "test"),
    "DIR": ("out",),
    "FILE": ("error_map", "voltage", "teacher"),
    "MODEL": ("start",),
    "BITS": ("ram", "bus_width", "word", "exponent"),
    "FACTOR": ("effort", "area", "scale"),
    "SECONDS": ("timeout",),
    "MHZ": ("clock",),
    "LOW:HIGH": ("box",),
    "FORMAT": ("format", "score_format"),
    "A,B...": ("classes",),
    "HIGH,LOW": ("join",),
    "N": ("luts",),
    "P": ("false_positive_rate",),
}
