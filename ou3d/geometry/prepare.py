"""From raw points to a scene."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ou3d.geometry import traits
from ou3d.geometry.ground import height_above_ground
from ou3d.geometry.groups import group_cells, group_max, group_mean
from ou3d.geometry.paint import paint
from ou3d.geometry.scene import Scene
from ou3d.geometry.shape import diffuse, fit_planes, nearest_neighbours
from ou3d.geometry.superpoints import grow_superpoints
from ou3d.geometry.survey import Survey

SUPERPOINT_SIZES = (0.15, 1.5, 10.0, 60.0)


@dataclass(frozen=True)
class Points:
    xyz: np.ndarray  # float64 [N, 3], metres, Z up
    usable: np.ndarray  # bool [N]
    rgb: np.ndarray | None = None  # uint8 [N, 3]
    intensity: np.ndarray | None = None  # [N]
    echo: np.ndarray | None = None  # bool [N]: the pulse came back again from further on


def prepare(points: Points, survey: Survey) -> Scene:
    # Whole millimetres sum exactly, so neither the order of the points nor a shift of them shows in the result.
    millimetres = np.round((points.xyz[points.usable] - survey.origin) * 1000).astype(np.int64)
    voxel = group_cells(millimetres // round(survey.voxel * 1000))
    xyz = group_mean(voxel, millimetres) / np.float32(1000)
    rgb, intensity, echo = (
        None if values is None else group_mean(voxel, values[points.usable])
        for values in (points.rgb, points.intensity, points.echo)
    )
    voxel_of_point = np.full(len(points.xyz), -1, np.int32)
    voxel_of_point[points.usable] = voxel

    area = survey.voxel**2
    neighbours = nearest_neighbours(xyz, 8 * survey.voxel)
    normal, scatter = fit_planes(xyz, neighbours)
    accompanied = neighbours[:, 3] != np.arange(len(xyz))
    height = height_above_ground(xyz, accompanied, max(1.0, 2 * survey.voxel))
    foliage = traits.foliage(scatter, echo, height, neighbours)

    sheet = traits.surfaces(xyz, normal, (foliage < 0.5) & (scatter < 0.3) & (normal[:, 2] > 0.5), neighbours, 0.1)
    raised = height > traits.ON_GROUND
    roof = (height > 2) & (np.bincount(sheet, height > 2)[sheet] * area > 6) & (foliage < 0.2)
    roof_height = traits.highest_nearby(xyz, height * roof, 0.5)
    covered = raised & (height < roof_height + 0.5) & (roof_height > 0)
    foliage = np.where(covered, foliage * 0.3, foliage)
    deck = raised & (np.bincount(sheet, ~raised)[sheet] * area > 25) & (normal[:, 2] > 0.95)

    if intensity is not None:
        dark, bright = survey.intensity_range
        intensity = np.clip((intensity - dark) / max(bright - dark, 1e-9), 0, 1)
    painted = rgb is None
    if rgb is None:
        rgb = paint(xyz, normal, height, foliage, intensity)
    red, green, blue = rgb.T
    solid = raised * (1 - foliage)
    distinguishing = np.stack(
        [
            3 * expit((height - traits.ON_GROUND) / 0.03),
            1.0 * np.log1p(np.maximum(height, 0)),
            1.5 * foliage,
            *(0.5 * solid * normal.T),
            np.sqrt(rgb.mean(1)) / 2.5,
            (red - green) / 20,
            (green - blue) / 25,
        ],
        axis=1,
    )
    superpoints = grow_superpoints(xyz, distinguishing, neighbours, area, SUPERPOINT_SIZES)

    measured = {
        "height": height,
        "top": np.maximum(group_max(superpoints[1], height)[superpoints[1]], roof_height * covered),
        "foliage": foliage,
        "slope": np.degrees(np.arccos(np.minimum(normal[:, 2], 1))),
        "deck": diffuse(deck.astype(np.float32), neighbours, raised, 4),
        "roof": covered,
    }
    if not painted:
        measured["green"] = traits.greenness(rgb)
    means = {name: group_mean(superpoints[0], values).astype(np.float16) for name, values in measured.items()}
    return Scene(survey, voxel_of_point, xyz, np.round(rgb).astype(np.uint8), painted, superpoints, means)
