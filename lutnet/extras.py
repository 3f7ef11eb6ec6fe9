"""Optional dependencies."""

from importlib.util import find_spec

from lutnet.errors import LutnetError

# Extra -> (module, what pip installs). lutnet is not on PyPI, so `lutnet[extra]` would not do.
EXTRAS = {
    "explore": ("optuna", "optuna"),
    "dask": ("distributed", "dask[distributed]"),
    "onnx": ("onnx", "onnx"),
    "onnxruntime": ("onnxruntime", "onnxruntime"),
    "qonnx": ("qonnx", "qonnx"),
    "serial": ("serial", "pyserial"),
}


def require(extra: str, purpose: str) -> None:
    """Refuse `purpose` if the extra is not installed."""
    require_package(*EXTRAS[extra], purpose)


def require_package(module: str, package: str, purpose: str) -> None:
    """Refuse `purpose` if `module` is missing, and name the `package` that has it."""
    if find_spec(module) is None:
        raise LutnetError(f'{purpose} needs {module}: python -m pip install "{package}"')
