"""Optional dependencies."""

from importlib.util import find_spec

from cervikit.core.errors import CervikitError

_MODULES = {
    "train": ("torch", "monai", "onnx", "onnxscript", "pycocotools", "transformers"),
    "cluster": ("distributed",),
    "serve": ("fastapi", "uvicorn"),
}


def require(extra: str) -> None:
    if missing := [module for module in _MODULES[extra] if not find_spec(module)]:
        raise CervikitError(
            f"this needs the `{extra}` extra ({missing[0]} is not installed). "
            f'In cervikit\'s source folder, run: pip install ".[{extra}]"'
        )
