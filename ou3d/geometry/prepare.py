"""From raw points to a scene."""

import numpy as np

from ou3d.files.layouts import Scene, Survey
from ou3d.geometry import likeness, traits
from ou3d.geometry.ground import height_above_ground
from ou3d.geometry.groups import group_cells, group_max, group_mean
from ou3d.geometry.paint import paint
from ou3d.geometry.points import Points
from ou3d.geometry.shape import measure_shape
from ou3d.geometry.superpoints import grow_superpoints

SUPERPOINT_SIZES = (0.15, 1.5, 10.0)  # grains, parts and wholes


def prepare(points: Points, survey: Survey, core: tuple[float, float, float, float] | None = None) -> Scene:
    voxel_of_point, metres, rgb, intensity, echo = _voxelise(points, survey)
    zoom = survey.profile.zoom
    xyz, spacing = metres * zoom, survey.voxel * zoom
    shape = measure_shape(xyz, spacing)
    accompanied = shape.neighbours[:, 3] != np.arange(len(xyz))
    height = height_above_ground(xyz, accompanied, max(1.0, 2 * spacing))
    solid = traits.solid_scatter(shape, height)
    foliage = traits.foliage(shape, height, echo, solid)
    roof_height = traits.roof_height(shape, height, foliage, solid)
    if survey.profile.walls_for_roofs:
        roof_height = np.maximum(roof_height, traits.wall_height(shape, height))
    foliage[roof_height > 0] *= 0.3  # walls are thinly and raggedly sampled from the air
    overshadowed = traits.highest_nearby(xyz, np.maximum(height, 0), 0.7) - height
    measured = {
        "height": height / zoom,
        "foliage": foliage,
        "slope": np.degrees(np.arccos(np.minimum(shape.normal[:, 2], 1))),
        "roof": roof_height > 0,
        "deck": traits.deck(shape, height),
    }
    if intensity is not None:
        dark, bright = survey.intensity_range
        intensity = np.clip((intensity - dark) / max(bright - dark, 1e-9), 0, 1)
        measured["intensity"] = np.where(overshadowed > 2, np.nan, intensity)  # leaves above take most of a pulse
    if rgb is None:
        rgb = paint(shape, height, overshadowed, foliage, intensity)
    else:
        measured["green"] = traits.greenness(rgb)
        # A low bridge passes for ground. Photographs can still tell, which paint made from geometry cannot.
        measured["deck"][height < traits.ON_GROUND] = np.nan

    appearance = likeness.appearance(shape, height, foliage, rgb, intensity)
    superpoints = grow_superpoints(xyz, appearance, shape.neighbours, shape.area, SUPERPOINT_SIZES)
    grain, part, _ = superpoints
    measured["top"] = np.maximum(group_max(part, height)[part], roof_height * survey.profile.outdoors) / zoom
    looks = likeness.looks(part, xyz, appearance)
    return Scene(
        survey=survey,
        voxel_of_point=voxel_of_point,
        xyz=metres,
        rgb=np.round(rgb).astype(np.uint8),
        painted=points.rgb is None,
        superpoints=superpoints,
        traits={name: np.clip(group_mean(grain, values), -6e4, 6e4).astype("f2") for name, values in measured.items()},
        contacts=likeness.contacts(grain, shape.neighbours, appearance),
        looks=looks,
        peers=likeness.peers(looks, np.bincount(part)),
        core=core,
    )


def _voxelise(points: Points, survey: Survey) -> tuple:
    """Each point's voxel, then the voxels' mean position, colour, intensity and echo."""
    usable = slice(None) if points.usable.all() else points.usable
    # Whole millimetres sum exactly, so neither the order of the points nor a shift of them shows in the result.
    millimetres = np.round((points.xyz[usable] - survey.origin) * 1000).astype(np.int64)
    voxel = group_cells(millimetres // round(survey.voxel * 1000))
    voxel_of_point = np.full(len(points.xyz), -1, np.int32)
    voxel_of_point[usable] = voxel
    xyz = np.round(group_mean(voxel, millimetres) * np.float32(1.024)) / np.float32(1024)  # binary steps compress well
    attributes = (points.rgb, points.intensity, points.echo)
    return voxel_of_point, xyz, *(None if part is None else group_mean(voxel, part[usable]) for part in attributes)
