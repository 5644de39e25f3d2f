"""Points in metres, with what else about them helps to tell what they are."""

from dataclasses import dataclass

import numpy as np

from ou3d.files.clouds import Cloud
from ou3d.files.clouds.unusable import FARTHEST


@dataclass(frozen=True)
class Points:
    xyz: np.ndarray  # float64 [N, 3], metres, Z up
    usable: np.ndarray  # bool [N]
    rgb: np.ndarray | None = None  # uint8 [N, 3]
    intensity: np.ndarray | None = None  # [N]
    echo: np.ndarray | None = None  # bool [N]: the pulse came back again from further on
    colourless: np.ndarray | None = None  # bool [N], if only some have a colour

    @property
    def used(self) -> np.ndarray | slice:
        """Picks out the usable points, with no copy if that is all of them."""
        return slice(None) if self.usable.all() else self.usable

    @classmethod
    def of(cls, cloud: Cloud, metres: np.ndarray) -> Points:
        """Only these fields are ever looked at; in particular, not the classes that a cloud came with."""
        echo = None
        if cloud.return_number is not None and cloud.number_of_returns is not None:
            echo = (cloud.return_number > 0) & (cloud.return_number < cloud.number_of_returns)
        x, y, z = np.abs(metres.T) < FARTHEST  # a projection can fail on a stray point
        usable = cloud.usable & x & y & z
        return cls(metres, usable, cloud.rgb, cloud.intensity, echo if echo is not None and echo.any() else None)
