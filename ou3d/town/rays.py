"""Following pulses of light through a world."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ou3d.town.hierarchy import Hierarchy
from ou3d.town.world import Kind, Surface, World

LAYERS = 12  # surfaces that a pulse is followed through
SUN = np.array([-0.4, 0.4, 0.82])


@dataclass(frozen=True)
class Scan:
    """Points, each with the truth about it."""

    xyz: np.ndarray
    kind: np.ndarray  # a Kind
    object: np.ndarray  # 0 for the land and for noise
    rgb: np.ndarray  # on 0-255, in sunlight
    intensity: np.ndarray
    echo: np.ndarray  # the pulse came back again from further on
    first: np.ndarray  # it had not come back before

    def __getitem__(self, points: np.ndarray | np.bool_ | slice) -> Scan:
        return Scan(*(getattr(self, each.name)[points] for each in fields(self)))

    @staticmethod
    def joined(scans: list[Scan]) -> Scan:
        return Scan(*(np.concatenate([getattr(scan, each.name) for scan in scans]) for each in fields(Scan)))


class Tracer:
    grazing = 0.4  # the intensity of a glancing pulse, as a share of one that strikes squarely

    def __init__(self, world: World) -> None:
        self.corners, self.surface, self.object = world.triangles()
        self.world, self.cast = world, Hierarchy(self.corners)
        self.surfaces: Any = Surface._make(map(np.array, zip(*world.surfaces, strict=True)))  # an array in each field
        self.mottle, self.ripple = (world.noise(max(world.spread(*span), world.cell)) for span in ((1, 8), (10, 60)))

    def strike(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each ray's first triangle, or -1, and the distance to it."""
        return self.cast(origins, directions)

    def __call__(
        self, origins: np.ndarray, directions: np.ndarray, blind: float, closure: float = 0, seep: float = 1
    ) -> Scan:
        """The returns of some pulses. A scanner is `blind` for so many metres after each.

        A narrow beam sinks into foliage. A wide one, or a camera, sees it as a closed surface: `closure` is 0 to 1.
        The higher `seep` is, the more pulses carry on through whatever is not solid.
        """
        world, random, surfaces = self.world, self.world.random, self.surfaces
        origins, directions = np.array(np.broadcast_arrays(origins, directions), np.float32)
        pulse, layers = np.arange(len(origins)), []
        travelled, heard, energy = np.zeros(len(pulse)), np.full(len(pulse), -np.inf), np.ones(len(pulse))
        for _ in range(LAYERS):
            start = origins[pulse] + directions[pulse] * travelled[pulse, None].astype(np.float32)
            triangle, distance = self.strike(start, directions[pulse])
            struck = triangle >= 0
            pulse, triangle = pulse[struck], triangle[struck]
            travelled[pulse] += distance[struck] + 0.01
            surface, (meets, stops, answers) = self.surface[triangle], random.random((3, len(pulse)))
            meets = meets < surfaces.cover[surface] * (1 + 3 * closure)
            stops = meets & (stops < surfaces.stop[surface].clip(max=1) ** seep)
            # Water answers best straight under the scanner, and in patches.
            mirror = surfaces.kind[surface] == Kind.WATER
            x, y, _ = (start[struck] + distance[struck, None] * directions[pulse]).T
            glint = np.exp(world.look_up(self.ripple, x, y) / 2 - 6 * (1 + directions[pulse, 2]))
            answers = meets & (answers < surfaces.answer[surface] * np.where(mirror, glint, 1))
            answers &= travelled[pulse] > heard[pulse] + blind
            share = energy[pulse] * np.where(stops, 1, random.uniform(0.1, 0.5, len(pulse))) * meets
            energy[pulse] -= 0.7 * share
            strength = share * np.where(mirror, glint * random.lognormal(0, 0.4, len(pulse)), 1)
            back = pulse[answers]
            layers.append((back, travelled[back], triangle[answers], strength[answers], np.isinf(heard[back])))
            heard[back] = travelled[back]
            if not len(pulse := pulse[~stops]):
                break
        pulse, distance, triangle, strength, first = map(np.concatenate, zip(*layers, strict=True))
        surface, echo = self.surface[triangle], distance < heard[pulse]
        kind, fuzz = surfaces.kind[surface], surfaces.fuzz[surface] * (1 - 0.85 * closure)
        leafy = kind == Kind.VEGETATION
        stray = fuzz * np.where(leafy, random.exponential(1, len(kind)) - 0.5, random.normal(size=len(kind)))
        xyz = origins[pulse] + directions[pulse] * (distance + stray)[:, None]
        for wavelength in (1.3, 3.5):  # boughs and tufts, without which a closed crown would show its facets
            waves = np.sin(xyz[leafy].astype(np.float32) @ random.normal(0, 4 / wavelength, (3, 6)).astype(np.float32))
            xyz[leafy] += (
                (waves[:, :3] * waves[:, 3:]) * wavelength * np.minimum(surfaces.fuzz[surface[leafy], None], 0.2) * 0.6
            )
        # Publishers class as ground whatever lies this close to it.
        above = xyz[:, 2] - world.height(*xyz[:, :2].T)
        sunk = (
            (kind > Kind.WATER)
            & (kind != Kind.BRIDGE)
            & (above < np.where(leafy, 0.15, 0.09))
            & (leafy | (above > -0.1))
        )
        xyz[sunk, 2] -= above[sunk].clip(max=0)
        kind[sunk] = np.where(world.look_up(world.wet, *xyz[sunk, :2].T), Kind.WATER, Kind.GROUND)

        a, b, c = self.corners[triangle].swapaxes(0, 1)
        normal = np.cross(b - a, c - a)
        normal /= np.linalg.norm(normal, axis=1, keepdims=True).clip(1e-12)
        facing, mottle = np.abs((normal * directions[pulse]).sum(1)), world.look_up(self.mottle, *xyz[:, :2].T)
        slant = self.grazing + (1 - self.grazing) * facing
        intensity = strength * surfaces.reflectance[surface] * slant * np.exp(0.12 * mottle)
        light = (0.5 + 0.6 * np.abs(normal @ SUN)) * (1 + 0.04 * mottle - 0.25 * leafy * np.tanh(stray + 0.3))
        rgb = surfaces.rgb[surface] * light[:, None]
        return Scan(
            xyz, kind.astype(np.uint8), self.object[triangle] * ~sunk, rgb.astype(np.float32), intensity, echo, first
        )

    def photograph(self, scan: Scan) -> np.ndarray:
        """The points' 8-bit colours, with the shadows that the sun casts."""
        light = np.where(self.cast(scan.xyz + 1.2 * SUN, SUN)[0] >= 0, 0.6, 1)[:, None]
        return (scan.rgb * light + self.world.random.normal(0, 4, light.shape)).clip(0, 255).astype(np.uint8)
