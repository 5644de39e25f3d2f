"""A street, an instrument, and what the instrument gets wrong."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ou3d.town.rays import Scan
from ou3d.town.scanners import BLIND
from ou3d.town.solids import turned
from ou3d.town.streets.instruments import Burst, profiler, spinning, tripod
from ou3d.town.streets.layout import lay_out
from ou3d.town.streets.site import SIZE, Site, StreetTracer
from ou3d.town.world import Kind

FEWEST_POINTS = 5000


class Flaws(NamedTuple):
    reach: float  # metres, beyond which nothing is kept
    blind: float
    noise: float  # metres, in range
    drift: float  # metres, in the pose of a burst
    beams: np.ndarray  # by elevation: errors in range, in height and in gain
    falloff: float  # the power of range by which intensity falls
    fading: float  # the range at which half of the pulses that meet asphalt are lost
    ghosts: float  # the share of pulses that glance off something glossy, and seem to come from under the road


def street_survey(seed: int | list[int]) -> tuple[Scan, str]:
    """A scan in colour, and its kind of scene. Intensity and echoes are all 0 where they were not recorded."""
    random = np.random.default_rng(seed)
    while True:
        site = Site(random)
        instrument = site.one_of((*[spinning] * 7, *[profiler] * 4, tripod))
        route = lay_out(site, 90 if instrument is profiler else 34)
        tracer, flaws = StreetTracer(site), _flaws(site, instrument is spinning)
        scan = Scan.joined([_recorded(site, tracer, burst, flaws) for burst in instrument(site, route)])
        if len(scan.xyz) >= FEWEST_POINTS:
            return _delivered(site, scan, site.chance(0.75 if instrument is spinning else 0.5)), "street"


def _flaws(site: Site, spins: bool) -> Flaws:
    spread, between = site.spread, site.between
    beams = site.random.normal(size=(3, 1024)) * [[spread(0.005, 0.03)], [spread(3e-4, 0.0016)], [spread(0.03, 0.3)]]
    return Flaws(
        reach=site.one_of((50, 80, between(22, 60))),
        blind=BLIND if site.chance(0.9 if spins else 0.6) else between(0.3, 1.5),
        noise=spread(0.008, 0.035) if spins else spread(0.002, 0.025),
        drift=spread(0.012, 0.08) if spins else spread(0.001, 0.008),
        beams=beams * spins,
        falloff=site.one_of((0, between(0, 0.3), between(0, 1))),
        fading=spread(30, 200),
        ghosts=spread(0.001, 0.03) * site.chance(0.7 if spins else 0.2),
    )


def _recorded(site: Site, tracer: StreetTracer, burst: Burst, flaws: Flaws) -> Scan:
    random, scan = site.random, tracer(burst.origins, burst.directions, flaws.blind)
    origin = burst.origins.mean(0)
    distance = np.linalg.norm(scan.xyz - origin, axis=1).clip(0.1)
    # What is dark is lost first.
    heard = distance < flaws.fading * (scan.intensity / 0.15) ** 0.3 * random.lognormal(0, 0.3, len(distance))
    kept = heard & (distance < flaws.reach) & (distance > 0.8)
    scan, distance = scan[kept], distance[kept]
    ray, count = (scan.xyz - origin) / distance[:, None], len(distance)
    under = tracer.surfaces.kind[site.look_up(site.cover, *scan.xyz[:, :2].T)]
    kind, owner = np.where(scan.object == 0, under, scan.kind).astype(np.uint8), scan.object.copy()
    long, high, gain = flaws.beams[:, (511 + 511 * ray[:, 2]).astype(int)]
    error = long + flaws.noise * random.standard_t(5, count)
    glossy = np.select([kind == Kind.VEHICLE, kind == Kind.ROAD], [1, 0.02]) * (ray[:, 2] < -0.06)
    ghost = random.random(count) < flaws.ghosts * glossy
    depth = scan.xyz[ghost, 2] - site.height(*scan.xyz[ghost, :2].T) + 0.4 + random.exponential(0.8, ghost.sum())
    error[ghost], kind[ghost], owner[ghost] = depth / -ray[ghost, 2], Kind.LOW_NOISE, 0
    mote = (random.random(count) < flaws.ghosts / 100) & (ray[:, 2] > -0.1) & (distance > 6) & ~ghost
    error[mote], kind[mote], owner[mote] = -distance[mote] * random.uniform(0.3, 0.8, mote.sum()), Kind.HIGH_NOISE, 0
    xyz = scan.xyz + ray * error[:, None]
    xyz[:, 2] += high * distance + (kind == Kind.GROUND) * random.exponential(site.grass.fuzz / 4, count)
    for mover, velocity in site.velocities.items() if burst.time else ():
        xyz[owner == mover] += velocity * burst.time
    xyz = turned(xyz - origin, random.normal(0, flaws.drift / 25))
    xyz[:, 2] += xyz[:, :2] @ random.normal(0, flaws.drift / 60, 2)
    xyz += origin + random.normal(0, flaws.drift, 3) * (1, 1, 0.25)
    intensity = scan.intensity * np.exp(gain) * (distance.clip(3) / 10) ** -flaws.falloff
    return replace(scan, xyz=xyz, kind=kind, object=owner, intensity=intensity)


def _delivered(site: Site, scan: Scan, lit: bool) -> Scan:
    """Bent round a curve and laid over a hill, which costs far less after the rays are traced than before."""
    random, (x, y, z) = site.random, (scan.xyz - (SIZE / 2, SIZE / 2, 0)).T
    grade, crossfall = random.normal(0, (0.035, 0.012)) * site.one_of((0.3, 1, 1, 2))
    z = z + grade * x + crossfall * y + site.spread(0.02, 0.6) * np.sin(x / site.between(14, 40) + site.between(0, 6))
    if site.chance(0.4):
        radius = site.spread(70, 400) * site.one_of((-1, 1))
        x, y = (radius - y) * np.sin(x / radius), radius - (radius - y) * np.cos(x / radius)
    xyz = turned(np.stack([x, y, z], 1), site.between(0, 2 * np.pi))
    grain, floor = site.spread(0.05, 0.3), site.between(0, 0.06) * site.chance(0.5)
    intensity = scan.intensity * random.lognormal(0, grain, len(z)) + floor * random.normal(-0.5, 1, len(z))
    intensity = intensity.clip(0, 1) ** site.one_of((1, site.spread(0.5, 1.6)))
    rgb = (scan.rgb + random.normal(0, 4, (len(z), 1))).clip(0, 255).astype(np.uint8)
    return replace(scan, xyz=xyz, rgb=rgb, intensity=intensity * lit)
