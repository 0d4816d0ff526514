"""Optional dependencies."""

from importlib.util import find_spec

from cervikit.core.errors import CervikitError

# The modules by which each of pyproject.toml's extras is known.
_MODULES = {
    "train": ("torch", "monai", "einops", "onnx", "onnxscript", "pycocotools", "transformers"),
    "cluster": ("distributed",),
    "serve": ("fastapi", "uvicorn"),
}


def require(extra: str) -> None:
    """Raise CervikitError, with the command that installs it, unless the extra is installed. Nothing is imported."""
    missing = [module for module in _MODULES[extra] if not find_spec(module)]
    if missing:
        raise CervikitError(
            f"this needs the `{extra}` extra ({missing[0]} is not installed). "
            f'In cervikit\'s source folder, run: pip install ".[{extra}]"'
        )
