"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from prinax.errors import MissingExtraError


def import_extra(module: str, extra: str) -> Any:
    """Import a module, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. In the prinax folder, run: "
            f'pip install ".[{extra}]"'
        ) from error
