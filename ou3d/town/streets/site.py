"""Land fine enough to have kerbs. It would be a million triangles, so rays march over its raster instead."""

import numpy as np

from ou3d.core.jit import jit
from ou3d.town.rays import Tracer
from ou3d.town.world import Kind, Surface, World

SIZE, CELL = 100.0, 0.125  # metres
Parts = list[tuple[np.ndarray, Surface]]


class Site(World):
    """`edge` is a raster of the distance to the nearest carriageway, and negative within one."""

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(SIZE, CELL, random)
        self.edge = np.full(self.x.shape, SIZE, np.float32)
        self.velocities: dict[int, np.ndarray] = {}  # of the objects that move
        dark = self.between(0.14, 0.3)
        self.asphalt = Surface(Kind.ROAD, (85, 85, 90), dark, answer=self.between(0.85, 1.5))
        self.paving = Surface(Kind.PAVEMENT, (150, 146, 140), dark * self.between(0.95, 1.6), fuzz=0.004)
        self.grass = Surface(Kind.GROUND, (96, 128, 62), dark * self.between(1.1, 1.9), fuzz=self.spread(0.01, 0.08))
        self.number(self.grass)

    def painted(self, kind: Kind, darkest: float = 0.12, brightest: float = 0.6) -> Surface:
        return Surface(kind, self.between(70, 210) + self.random.uniform(-25, 25, 3), self.spread(darkest, brightest))

    def land(self) -> tuple[np.ndarray, np.ndarray]:
        """Out of sight, a level triangle stands in for each surface, under that surface's number."""
        count = len(self.surfaces)
        return np.repeat(np.eye(3)[None] * (1, 1, 0) - 10 * SIZE, count, 0), np.arange(count, dtype=np.int32)


class StreetTracer(Tracer):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.grazing = min(site.between(0.3, 1.3), 1)  # many scanners correct for the angle
        self.z = site.z.astype(np.float32)

    def strike(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        triangle, distance = self.cast(origins, directions)
        reach = _march(origins, directions, distance, self.z, self.z.max())
        landed = reach < distance
        x, y, _ = (origins[landed] + reach[landed, None] * directions[landed]).T
        triangle[landed] = self.world.look_up(self.world.cover, x, y)
        return triangle, np.minimum(reach, distance)


@jit
def _march(origins: np.ndarray, directions: np.ndarray, limits: np.ndarray, z: np.ndarray, top: float) -> np.ndarray:
    """How far each ray goes to the land; infinite if that is past its limit."""
    reach = np.full(len(origins), np.inf, np.float32)
    for ray in range(len(origins)):
        x, y, height = origins[ray, 0] / CELL, origins[ray, 1] / CELL, origins[ray, 2]
        east, north, up = directions[ray, 0] / CELL, directions[ray, 1] / CELL, directions[ray, 2]
        before, clearance, along = 0.0, 0.0, 0.0
        while before < limits[ray] and (up < 0 or height + up * before < top):
            u, v = x + east * along, y + north * along
            if not (0 <= u < len(z) - 1 and 0 <= v < len(z) - 1):
                break
            i, j = int(u), int(v)
            u, v = u - i, v - j
            land = (1 - u) * ((1 - v) * z[i, j] + v * z[i, j + 1]) + u * ((1 - v) * z[i + 1, j] + v * z[i + 1, j + 1])
            gap = height + up * along - land
            if gap >= 0:
                before, clearance = along, gap
                along += 0.06 + gap / (0.25 + abs(up))
            elif along - before > 0.1:
                along = (along + before) / 2
            else:
                reach[ray] = before + (along - before) * clearance / (clearance - gap)
                break
    return reach
