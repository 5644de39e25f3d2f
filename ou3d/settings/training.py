"""Settings of the 3D networks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ou3d.settings import setting


@dataclass(frozen=True)
class Blending:
    network: Path | None = setting(None, "A student from `ou3d distill`, whose 3D features join the 2D ones.")
    alpha: float = setting(0.1, "Share of the 3D features (eq. 17).", min=0, max=1)
    rule: Literal["fusion", "ensemble"] = setting("fusion", "Blend the features, or take the more confident.")
