"""What furniture is made of. A piece stands on z = 0, is centred on x = 0, has its back at y = 0 and faces +y."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ou3d.town.solids import beams, circle, loft, ring, sheet, turned
from ou3d.town.world import Kind, Surface, World

Span = float | tuple[float, float]  # a size, laid out as a piece is, or two ends
Part = tuple[np.ndarray, Surface]

PAINTS = ((232, 228, 218), (214, 200, 172), (150, 108, 70), (92, 62, 44), (60, 62, 68), (96, 118, 150), (150, 66, 60))
DARK = {Kind.SCREEN: 0.5, Kind.APPLIANCE: 0.25, Kind.COUNTER: 0.2, Kind.TABLE: 0.15, Kind.PICTURE: 0.12}


def _cube(steps: ArrayLike) -> np.ndarray:
    """From -1 to 1, with each face cut at `steps`."""
    u, v = np.meshgrid(steps, steps)
    faces = [np.roll(np.stack([u, v, side + 0 * u], -1), axis, -1) for axis in range(3) for side in (-1, 1)]
    return np.concatenate([sheet(face) for face in faces])


CUBE, FINE_CUBE = _cube((-1.0, 1.0)), _cube((-1, -0.85, -0.6, -0.2, 0.2, 0.6, 0.85, 1))
COARSE_CUBE = _cube((-1, -0.5, 0.5, 1))


@dataclass(frozen=True)
class Group:
    """Things that are placed together. Each is a list of parts."""

    things: tuple[list[Part], ...] = ()

    def __add__(self, other: Group) -> Group:
        return Group(self.things + other.things)

    def at(self, x: float = 0, y: float = 0, z: float = 0, turn: float = 0) -> Group:
        return Group(tuple([(turned(each, turn) + (x, y, z), skin) for each, skin in parts] for parts in self.things))

    def fused(self) -> Group:
        """As one thing."""
        return Group(([part for parts in self.things for part in parts],))

    def boxes(self) -> np.ndarray:
        """The lowest and highest corners of each thing [N, 2, 3]."""
        corners = [np.concatenate([each for each, _ in parts]).reshape(-1, 3).T.copy() for parts in self.things]
        return np.array([(each.min(1), each.max(1)) for each in corners]).reshape(-1, 2, 3)

    def bounds(self) -> np.ndarray:
        boxes = self.boxes()
        return np.array([boxes[:, 0].min(0), boxes[:, 1].max(0)])

    def centred(self) -> Group:
        return self.at(*-self.bounds().mean(0)[:2])


def together(groups: Iterable[Group]) -> Group:
    return sum(groups, Group())


def thing(world: World, kind: Kind, *solids: np.ndarray, answer: float | None = None) -> Group:
    """`answer` is the share of it that a depth camera sees: less if it is black, glossy or clear."""
    if answer is None:
        answer = world.between(0.25, 1) if world.chance(DARK.get(kind, 0.05) * (kind > Kind.BEAM)) else 1
    paint = world.one_of(PAINTS[:2] if kind in (Kind.WALL, Kind.CEILING, Kind.TOILET, Kind.BATHTUB) else PAINTS)
    return Group(([(np.concatenate(solids), Surface(kind, paint, world.between(0.2, 0.9), answer=answer))],))


def _middle_and_half(x: Span, y: Span, z: Span) -> tuple[np.ndarray, np.ndarray]:
    x = x if isinstance(x, tuple) else (-x / 2, x / 2)
    low, high = np.array([each if isinstance(each, tuple) else (0, each) for each in (x, y, z)]).T
    return (low + high) / 2, np.abs(high - low) / 2


def around(middle: float, size: float) -> tuple[float, float]:
    return middle - size / 2, middle + size / 2


def block(x: Span, y: Span, z: Span) -> np.ndarray:
    middle, half = _middle_and_half(x, y, z)
    return CUBE * half + middle


def waves(world: World, points: np.ndarray, wavelength: float) -> np.ndarray:
    """A smooth field of vectors, with a spread of about 1."""
    rates, phases = world.random.normal(0, 4 / wavelength, (3, 9)), world.random.uniform(0, 7, 9)
    mix = world.random.normal(0, 0.47, (9, 3))
    return (np.sin((points.reshape(-1, 3) @ rates + phases).astype(np.float32)) @ mix).reshape(points.shape)


def pad(world: World, x: Span, y: Span, z: Span, softness: float = 0.5) -> np.ndarray:
    """A stuffed block: nearly square at a `softness` of 0, and a lumpy ball at 1."""
    middle, half = _middle_and_half(x, y, z)
    cube, power = FINE_CUBE if half.max() > 0.2 else COARSE_CUBE, 16 * 0.14**softness
    corners = cube / ((np.abs(cube) ** power).sum(-1, keepdims=True) ** (1 / power)) * half
    return corners + middle + waves(world, corners, 0.35) * min(0.2 * half.min(), 0.018) * softness


def lathe(*profile: tuple[float, float], sides: int = 12) -> np.ndarray:
    """Turned about the z axis, through pairs of radius and height."""
    return loft(*(ring(circle(radius, sides), z) for radius, z in profile))


def leaning(solid: np.ndarray, angle: float, y: float = 0, z: float = 0) -> np.ndarray:
    """Tipped backwards about the x axis, then moved."""
    cos, sin = np.cos(angle), np.sin(angle)
    return (solid.reshape(-1, 3) @ np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])).reshape(-1, 3, 3) + (0, y, z)


def legs(width: float, depth: float, top: float, radius: float, inset: float = 0.03, splay: float = 0) -> np.ndarray:
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    feet = corners * (width / 2 - inset, depth / 2 - inset, 0) + (0, depth / 2, 0)
    return beams(feet + splay * corners, feet + (0, 0, top), radius)


def folds(world: World, width: float, bottom: float, top: float) -> np.ndarray:
    """Hanging cloth."""
    pitch, depth = world.spread(0.1, 0.4), world.spread(0.012, 0.06)
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, int(7 * width / pitch) + 4) * width, np.linspace(bottom, top, 7))
    cloth, drop = np.stack([x, 0 * x, z], -1), (top - z) / (top - bottom)
    drift = waves(world, cloth * (1, 1, 0.15), 0.6)
    cloth[..., 1] = (
        depth * (0.5 + 0.6 * drop) * (np.sin(2 * np.pi * x / pitch + 1.5 * drift[..., 0]) + drift[..., 1] / 2)
    )
    if world.chance(0.2):  # tied back
        gathered = world.between(0.3, 0.7) * np.interp(drop, (0, 0.65, 1), (0, 1, 0.8))
        cloth[..., 0] += (world.one_of((-0.5, 0.5)) * width - x) * gathered
    return sheet(cloth)


def draped(world: World, width: float, depth: float, top: float, drop: float, rumple: float, edge: float) -> np.ndarray:
    """Cloth over a top, rounded by `edge` metres, that hangs down by `drop`."""
    hem = edge + drop * np.array([0, 0.3, 0.65, 1])
    hem = np.r_[edge / 2, hem]
    halves = np.array([width, depth]) / 2 - 0.7 * edge
    lines = [np.r_[-half - hem[::-1], np.linspace(-half, half, int(half / 0.035) + 2), half + hem] for half in halves]
    flat = np.stack(np.meshgrid(*lines), -1)
    held = flat.clip(-halves, halves)
    over = np.linalg.norm(flat - held, axis=-1, keepdims=True).clip(1e-9)
    bend, hang = (over / edge).clip(max=1) * np.pi / 2, (over - edge).clip(0, drop)
    plan = held + (flat - held) / over * (edge * np.sin(bend) + 0.08 * hang)
    cloth = np.concatenate([plan + (0, depth / 2), top - edge * (1 - np.cos(bend)) - hang], -1)
    creases = np.abs(waves(world, cloth, world.spread(0.3, 0.7))) * np.abs(waves(world, cloth, 1.5))
    cloth += rumple * (creases * (0.3, 0.3, 1) + 0.5 * waves(world, cloth, 0.9))
    cloth[..., :2] += 0.04 * hang * waves(world, cloth * (1, 1, 0.1), 0.25)[..., :2]
    return sheet(cloth)
