"""Label 3D point clouds from words, with no annotations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ou3d.pipeline.model import Model, segment

__all__ = ["Model", "segment"]


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that `import ou3d` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'ou3d' has no attribute {name!r}")
    return getattr(import_module("ou3d.pipeline.model"), name)
