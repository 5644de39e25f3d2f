"""A generated town, for trying ou3d and for its tests. It is no evidence of accuracy."""

import numpy as np
from scipy import ndimage

CAR, GROUND, TREE, HOUSE, WATER, ROAD = 1, 2, 5, 6, 9, 11  # ASPRS codes
CELL = 0.3  # metres between points
BLOCK, ROAD_WIDTH = 60.0, 8.0
ROOFS = ((165, 88, 66), (105, 102, 104), (140, 96, 78))
PAINTS = ((200, 35, 35), (235, 235, 238), (35, 70, 165), (175, 180, 188))


def generate_town(size: float = 120, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coordinates in metres, 8-bit colours and class codes, as an aerial survey would see them."""
    town = _Town(size, np.random.default_rng(seed))
    for number, (i, j) in enumerate(np.ndindex(*[int(np.ceil(size / BLOCK))] * 2)):
        town.block(i * BLOCK, j * BLOCK, with_pond=number % 4 == 0)
    return town.points()


class _Town:
    """Rasters of height above ground, colour and class, which things are stamped on."""

    def __init__(self, size: float, random: np.random.Generator) -> None:
        self.random, count = random, round(size / CELL)
        self.x, self.y = (np.indices((count, count)) + random.uniform(0.2, 0.8, (2, count, count))) * CELL
        self.height, self.code = np.zeros((count, count)), np.full((count, count), GROUND, np.uint8)
        patchiness = ndimage.gaussian_filter(random.normal(size=(count, count)), 6)
        self.rgb = np.array([98, 128, 66]) + 150 * patchiness[..., None]
        across, along = self.x % BLOCK, self.y % BLOCK
        road = (across < ROAD_WIDTH) | (along < ROAD_WIDTH)
        self.rgb[road], self.code[road] = (92, 92, 96), ROAD
        for a, b in ((across, along), (along, across)):
            self.rgb[(np.abs(a - ROAD_WIDTH / 2) < 0.17) & (b % 5 < 2.5) & (b > ROAD_WIDTH)] = 225

    def block(self, x: float, y: float, with_pond: bool) -> None:
        for i, j in np.ndindex(2, 2):
            u, v = np.array([x + 21 + 26 * i, y + 21 + 26 * j]) + self.random.uniform(-1.5, 1.5, 2)
            (self.pond if with_pond and i == j == 1 else self.house)(u, v)
        for u, v in ((34, 14), (34, 27), (13, 34), (25, 34), (52, 34), (34, 55)):
            self.tree(x + u + self.random.uniform(-1, 1), y + v + self.random.uniform(-1, 1))
        for along in (15, 27, 45):
            self.car(x + along + self.random.uniform(-3, 3), y + self.random.choice([1.7, 6.3]))

    def around(self, x: float, y: float) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The cells within 12 m of a place, and their offsets from it."""
        rows, columns = (slice(max(int((at - 12) / CELL), 0), int((at + 12) / CELL)) for at in (x, y))
        return (rows, columns), self.x[rows, columns] - x, self.y[rows, columns] - y

    def stamp(self, cells: tuple, inside: np.ndarray, code: int, height: np.ndarray, rgb: np.ndarray) -> None:
        self.code[cells][inside], self.height[cells][inside], self.rgb[cells][inside] = (
            code,
            height[inside],
            rgb[inside],
        )

    def house(self, x: float, y: float) -> None:
        cells, u, v = self.around(x, y)
        if self.random.random() < 0.5:
            u, v = v, u
        length, width = self.random.uniform((5.5, 4), (7.5, 5))
        light = np.where(v < 0, 1.12, 0.8) * (1 + 0.05 * np.sin(8 * v))
        inside = (np.abs(u) < length) & (np.abs(v) < width)
        self.stamp(cells, inside, HOUSE, 7.5 - 0.6 * np.abs(v), light[..., None] * self.random.choice(ROOFS))

    def pond(self, x: float, y: float) -> None:
        cells, u, v = self.around(x, y)
        reach = np.hypot(u, v) / (9 + 1.2 * np.sin(3 * np.arctan2(v, u)))
        self.stamp(cells, reach < 1, WATER, 0 * u, (0.85 + 0.25 * reach)[..., None] * (52, 96, 126))

    def tree(self, x: float, y: float) -> None:
        cells, u, v = self.around(x, y)
        radius, depth = self.random.uniform(2.8, 4), self.random.exponential(0.7, u.shape).clip(max=3)
        dome = np.sqrt(np.maximum(radius**2 - u**2 - v**2, 0))
        light = 1 - 0.22 * depth + 0.06 * (v - u)
        self.stamp(cells, dome > 0, TREE, 5 + dome - depth, light[..., None] * (62, 108, 46))

    def car(self, x: float, y: float) -> None:
        cells, u, v = self.around(x, y)
        cabin = np.abs(u + 0.3)
        rgb = np.where(((cabin > 0.75) & (cabin < 1.3))[..., None], 35, self.random.choice(PAINTS))
        self.stamp(cells, (np.abs(u) < 2.2) & (np.abs(v) < 0.92), CAR, np.clip(2.2 - cabin, 0.9, 1.45), rgb)

    def points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sunward = ndimage.shift(self.height, (4, -4), order=0)
        rgb = self.rgb * np.where((sunward > self.height + 2.5) & (self.height == 0), 0.55, 1)[..., None]
        rgb = (rgb + self.random.normal(0, 4, (*self.x.shape, 1))).clip(0, 255).astype(np.uint8)
        z = 0.01 * self.x + 0.4 * np.sin(self.y / 30) + self.height + self.random.normal(0, 0.01, self.x.shape)
        return np.stack([self.x, self.y, z], -1).reshape(-1, 3), rgb.reshape(-1, 3), self.code.ravel()
