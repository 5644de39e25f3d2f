"""The pulses that spinning scanners, profilers and tripods send. A route runs along x."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ou3d.town.streets.site import Site
from ou3d.town.world import Plot

PULSES = 360_000  # in a survey, at most
BEAMS = (  # elevations in degrees
    *[np.r_[np.linspace(-24.4, -8.5, 32), np.linspace(-8, 2.6, 32)]] * 10,
    *[np.linspace(-30.7, 10.7, 32)] * 2,
    np.linspace(-15, 15, 16),
    np.linspace(-22, 22, 64),
)


class Burst(NamedTuple):
    """Pulses from about one place, whose pose is known as a whole."""

    origins: np.ndarray
    directions: np.ndarray
    time: float = 0.0


def spinning(site: Site, route: Plot) -> Iterator[Burst]:
    """One sweep or several. Where whole turns would be too many pulses, each is cut to the same sector."""
    random, beams = site.random, np.radians(site.one_of(BEAMS))
    beams = beams + random.normal(0, 0.0007, len(beams)) + site.between(-0.008, 0.012)
    sweeps = 1 if site.chance(0.22) else int(site.spread(3, 30) if site.chance(0.5) else site.between(6, 13))
    step = 2 * np.pi / (site.between(1000, 2200) if sweeps == 1 else site.spread(700, 1900))
    sector = np.clip(PULSES / sweeps / len(beams) * step, 2.2, 2 * np.pi)
    step = max(step, sector * sweeps * len(beams) / PULSES)
    travel = min(site.between(0.1, 1.6) * site.one_of((1, 1, 1, 2)) * (sweeps - 1), route.length)
    start, facing = site.between(0, route.length - travel) - route.length / 2, site.between(0, 2 * np.pi)
    height = site.between(1.65, 1.95) if site.chance(0.85) else site.between(1, 2.6)
    tilt = random.normal(0, 0.012, 2)
    for number, along in enumerate(start + np.linspace(0, travel, sweeps)):
        turn = facing + np.arange(-sector / 2, sector / 2, step) + step * random.random((len(beams), 1))
        pitch, roll = tilt + random.normal(0, 0.003, 2)
        up = beams[:, None] + pitch * np.cos(turn) + roll * np.sin(turn)
        yield Burst(_over(site, route, np.array([along]), height), _directions(turn, up), 0.1 * (number - sweeps / 2))


def profiler(site: Site, route: Plot) -> Iterator[Burst]:
    """Fans of pulses, to one side or all round, from one head or a crossed pair."""
    between, sparse = site.between, site.chance(0.5)
    step = np.radians(site.between(0.35, 1.2) if sparse else site.spread(0.15, 0.4))
    pitch = site.spread(0.06, 0.35) if sparse else site.spread(0.05, 0.12)
    if site.chance(0.65 if sparse else 0.25):
        fan = site.one_of((-1, 1)) * np.arange(between(-0.5, 0.4), between(2, 3.1), step)  # from straight down
        yaws = [site.one_of((0, 0, between(-0.7, 0.7)))]
    else:
        fan = np.arange(-np.pi, np.pi, step)
        yaws = site.one_of(([0], [between(-0.8, 0.8)], [-0.7, 0.7]))
    pitch *= len(yaws)
    lines = int(min(PULSES / len(fan) / len(yaws), route.length / pitch))
    phase = np.arange(lines) * pitch / between(4, 15) + between(0, 6)
    along = np.cumsum(pitch * (1 + between(0, 0.5) * np.sin(phase)))
    along, height = along - along.mean(), between(1.6, 2.9)
    lean, sway = site.one_of((0, between(-0.8, 0.8))), site.spread(0.003, 0.2)
    for yaw in yaws:
        for chunk in np.array_split(np.arange(lines), min(int(np.ptp(along) / 3) + 1, lines)):
            angle = fan + step * site.random.normal(0, 0.1, (len(chunk), 1))
            up = np.arcsin(-np.cos(angle) * np.cos(lean))
            turn = np.arctan2(np.sin(angle), np.cos(angle) * np.sin(lean)) + yaw + sway * np.cos(phase[chunk, None])
            yield Burst(_over(site, route, along[chunk], height).repeat(len(fan), 0), _directions(turn, up))


def tripod(site: Site, route: Plot) -> Iterator[Burst]:
    """Real ones send millions of pulses; few of these are spent on the ground at their feet or on the zenith."""
    stations = site.one_of((1, 1, 2, 3))
    sector, facing = site.between(2, 2 * np.pi), site.between(0, 2 * np.pi)
    step = np.sqrt(sector * 1.25 * stations / PULSES)
    up = np.r_[np.arange(-1, -0.3, 3 * step), np.arange(-0.3, 0.1, 0.6 * step), np.arange(0.1, 0.9, 2 * step)]
    for along in site.random.uniform(-0.5, 0.5, stations) * route.length:
        directions = _directions(facing + np.arange(0, sector, step), up[:, None])
        yield Burst(_over(site, route, np.array([along]), site.between(1.3, 2)), directions)


def _over(site: Site, route: Plot, along: np.ndarray, height: float) -> np.ndarray:
    x, y = route.at(along, 0)
    return np.stack([x, y, site.height(x, y) + height], 1)


def _directions(turn: np.ndarray, up: np.ndarray) -> np.ndarray:
    east, north, rise = np.broadcast_arrays(np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), np.sin(up))
    return np.stack([east, north, rise], -1).reshape(-1, 3)
