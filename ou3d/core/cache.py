"""Where ou3d keeps what it can make again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "ou3d")
    return Path(os.environ.get("OU3D_CACHE") or usual).expanduser()
