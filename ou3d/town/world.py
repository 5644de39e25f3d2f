"""A square of land, and the triangles that stand on it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ou3d.town.solids import sheet, turned

Kind = IntEnum(
    "Kind",
    "GROUND ROAD PAVEMENT WATER VEGETATION BUILDING BRIDGE VEHICLE FENCE POLE PYLON WIRE CLUTTER LOW_NOISE HIGH_NOISE "
    "TRUNK LORRY SIGN PERSON BICYCLE "
    "FLOOR CEILING WALL COLUMN BEAM DOOR WINDOW CURTAIN PICTURE CABINET SHELVES COUNTER TABLE CHAIR SOFA BED PILLOW "
    "SCREEN LAMP TOILET SINK BATHTUB APPLIANCE",
    start=0,
)


class Surface(NamedTuple):
    """What something is, and what it does to light."""

    kind: Kind
    rgb: ArrayLike
    reflectance: float  # to the laser
    cover: float = 1.0  # the chance that a pulse meets it, rather than a gap in it
    stop: float = 1.0  # the chance that a pulse that meets it goes no further
    answer: float = 1.0  # the chance that a pulse that meets it is heard back
    fuzz: float = 0.0  # metres by which returns stray from it


class Plot(NamedTuple):
    """A rectangle, by its middle. Its length lies along its heading."""

    x: float
    y: float
    length: float
    width: float
    heading: float = 0.0

    def at(self, along: Any, across: Any) -> tuple[Any, Any]:
        cos, sin = np.cos(self.heading), np.sin(self.heading)
        return self.x + along * cos - across * sin, self.y + along * sin + across * cos

    def part(self, along: float, across: float, length: float, width: float, turn: float = 0.0) -> Plot:
        return Plot(*self.at(along, across), length, width, self.heading + turn)

    def grown(self, margin: float) -> Plot:
        return self.part(0, 0, self.length + 2 * margin, self.width + 2 * margin)

    def divided(self, length: float, width: float) -> list[Plot]:
        """Into equal plots of about this size."""
        columns, rows = max(round(self.length / length), 1), max(round(self.width / width), 1)
        length, width = self.length / columns, self.width / rows
        return [
            self.part((i + 0.5 - columns / 2) * length, (j + 0.5 - rows / 2) * width, length, width)
            for i, j in np.ndindex(columns, rows)
        ]

    @property
    def sides(self) -> list[Plot]:
        """As plots of no width, each with the inside on its left."""
        half = (self.length / 2, self.width / 2)
        middles = ((0, -half[1]), (half[0], 0), (0, half[1]), (-half[0], 0))
        return [self.part(*middle, 2 * half[i % 2], 0, i * np.pi / 2) for i, middle in enumerate(middles)]


class World:
    """`z`, `cover` (a surface's number) and `taken` are rasters of the land, with corners `cell` metres apart."""

    def __init__(self, size: float, cell: float, random: np.random.Generator) -> None:
        self.size, self.cell, self.random = size, cell, random
        self.x, self.y = np.indices((int(np.ceil(size / cell)) + 1,) * 2) * cell
        self.z, self.cover = np.zeros(self.x.shape), np.zeros(self.x.shape, np.int32)
        self.taken, self.wet = np.zeros((2, *self.x.shape), bool)
        self.surfaces: list[Surface] = []
        self.streets: list[Plot] = []
        self.objects, self.unevenness = 0, self.spread(0.008, 0.06) * self.noise(self.spread(3, 15))
        self._parts: list[tuple[np.ndarray, int, int]] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def spread(self, low: float, high: float) -> float:
        """Evenly in the logarithm."""
        return low * (high / low) ** self.random.random()

    def one_of(self, choices: Sequence | np.ndarray) -> Any:
        return choices[int(self.random.random() * len(choices))]

    def noise(self, wavelength: float) -> np.ndarray:
        """A smooth raster with a spread of about 1."""
        knots = self.random.normal(size=(int(self.size / wavelength) + 5,) * 2)
        offsets = self.x[:, 0, None] / wavelength + 1 + self.random.random((2, 1, 1)) - np.arange(len(knots))
        across, down = np.exp(-1.5 * offsets**2)
        return across @ knots @ down.T

    def height(self, x: Any, y: Any) -> Any:
        cells = np.array([np.atleast_1d(x), np.atleast_1d(y)]) / self.cell
        return ndimage.map_coordinates(self.z, cells, order=1, mode="nearest").reshape(np.shape(x))

    def look_up(self, raster: np.ndarray, x: Any, y: Any) -> Any:
        i, j = np.rint(np.array([x, y]) / self.cell).astype(int)
        return raster.take(np.ravel_multi_index((i, j), raster.shape, "clip"))

    def is_free(self, plot: Plot) -> bool:
        along, across = np.array([[0, -1, -1, 1, 1, 0, 0], [0, -1, 1, -1, 1, -1, 1]]) * 0.45
        return not self.look_up(self.taken, *plot.at(along * plot.length, across * plot.width)).any()

    def around(self, plot: Plot, margin: float = 0.0) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The cells near a plot, how far along it each is, and how far outside it."""
        cos, sin = np.cos(plot.heading), np.sin(plot.heading)
        reach = np.abs([[cos, sin], [sin, cos]]) @ (plot.length / 2, plot.width / 2) + margin
        rows, columns = (
            slice(max(int((at - far) / self.cell), 0), max(int((at + far) / self.cell) + 2, 0))
            for at, far in zip(plot[:2], reach, strict=True)
        )
        x, y = self.x[rows, columns] - plot.x, self.y[rows, columns] - plot.y
        along = x * cos + y * sin
        outside = np.maximum(np.abs(along) - plot.length / 2, np.abs(y * cos - x * sin) - plot.width / 2)
        return (rows, columns), along, outside

    def pave(self, plot: Plot, surface: Surface, rise: float = 0.0) -> None:
        cells, _, outside = self.around(plot)
        inside = (outside <= 0) & ~self.wet[cells]
        self.cover[cells][inside] = self.number(surface)
        self.z[cells][inside] += rise

    def take(self, plot: Plot) -> None:
        cells, _, outside = self.around(plot)
        self.taken[cells] |= outside <= 0

    def level(self, plot: Plot, z: float, bank: float, grade: float = 0.0) -> None:
        """Cut and fill, with sides that rise by `bank` metres in one."""
        cells, along, outside = self.around(plot, 12 / bank)
        # Only water is truly level.
        fall = self.random.choice((-1, 1), 2) * self.random.uniform(0.002, 0.02, 2)
        wanted = z + (grade + fall[0] / 2) * along + fall[1] * outside.clip(-15, 0) + self.unevenness[cells]
        slack = bank * outside.clip(0)
        graded = self.z[cells].clip(wanted - slack, wanted + slack)
        self.z[cells] = np.where(self.wet[cells] | (slack > 12), self.z[cells], graded)

    def number(self, surface: Surface) -> int:
        self.surfaces.append(surface)
        return len(self.surfaces) - 1

    def add(self, parts: Sequence[tuple[np.ndarray, Surface]], at: ArrayLike = (0, 0, 0), heading: float = 0) -> None:
        """One object."""
        self.objects += 1
        self._parts += [(turned(each, heading) + at, self.number(surface), self.objects) for each, surface in parts]

    def stand(self, parts: Sequence[tuple[np.ndarray, Surface]], plot: Plot) -> None:
        self.add(parts, (plot.x, plot.y, self.height(plot.x, plot.y)), plot.heading)

    def land(self) -> tuple[np.ndarray, np.ndarray]:
        """Its triangles, and the number of each one's surface.

        The head and foot of a steep step are drawn together. As a ramp, it would teach that only buildings have walls.
        """
        corners = np.stack([self.x, self.y, self.z], -1)
        for axis in (0, 1):
            steep = np.abs(np.diff(self.z, axis=axis)) > max(1.1 * self.cell, 0.6)
            corners[..., axis] += 0.49 * self.cell * np.diff(steep.astype(int), axis=axis, prepend=0, append=0)
        return sheet(corners), np.repeat(self.cover[:-1, :-1].ravel(), 2)

    def triangles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All of them, with the number of each one's surface and object. The land is object 0."""
        land, cover = self.land()
        counts = [len(each) for each, _, _ in self._parts]
        surface, owner = (np.repeat(np.array([part[i] for part in self._parts], np.int32), counts) for i in (1, 2))
        corners = np.concatenate([land, *(each for each, _, _ in self._parts)], dtype=np.float32)
        return corners, np.append(cover, surface), np.append(np.zeros_like(cover), owner)
