"""From raw points to a scene."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.threads import together
from ou3d.files.layouts import GRAINS, Scene, Survey
from ou3d.geometry import likeness
from ou3d.geometry.groups import group_any, group_max, group_mean
from ou3d.geometry.measures import measure
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.paint import paint
from ou3d.geometry.points import Points
from ou3d.geometry.superpoints import grow_superpoints
from ou3d.geometry.traits import greenness, highest_nearby
from ou3d.geometry.voxels import Voxels, voxelise
from ou3d.settings.profiles import Profile

if TYPE_CHECKING:
    from ou3d.geometry.recognise import Recognition

SUPERPOINT_SIZES = (0.15, 1.5, 10.0)  # grains, parts and wholes
SHAPE_OF_TRAIT = {"foliage": "vegetation", "roof": "building", "deck": "bridge"}


def prepare(points: Points, survey: Survey, core: tuple[float, float, float, float] | None = None) -> Scene:
    voxels, voxel_of_point = voxelise(points, survey)
    profile, intensity = survey.profile, voxels.intensity
    zoom, zoomed = profile.zoom, voxels.zoomed(profile.zoom)
    near = find_neighbourhoods(zoomed.xyz, zoomed.size)
    shapes, height, votes = _recognised(zoomed, survey.kind, measure(zoomed, near))
    traits = {"height": height / zoom, "slope": np.degrees(np.arccos(np.minimum(near.normal[:, 2], 1)))}
    for trait, shape in SHAPE_OF_TRAIT.items():
        traits[trait] = shapes[:, profile.shapes.index(shape)] if shape in profile.shapes else 0 * height
    overshadowed = highest_nearby(near.xyz, np.maximum(height, 0), 0.7) - height
    if intensity is not None:
        traits["intensity"] = np.where(overshadowed > 2, np.nan, intensity)  # leaves above take most of a pulse
    if (rgb := voxels.rgb) is None:
        rgb = paint(near, height, overshadowed, traits["foliage"], intensity)
    else:
        traits["green"] = greenness(rgb)
        if points.colourless is not None:
            bare = group_any(voxel_of_point[points.usable], points.colourless[points.usable])
            rgb[bare] = paint(near, height, overshadowed, traits["foliage"], intensity)[bare]
            traits["green"][bare] = np.nan

    appearance = likeness.appearance(near, height, shapes, profile, rgb, intensity)
    superpoints = grow_superpoints(near.xyz, appearance, near.neighbours, near.area, SUPERPOINT_SIZES)
    grain, part, _ = superpoints
    roof = (height + overshadowed) * (traits["roof"] > 0.5)
    traits["top"] = np.maximum(group_max(part, height)[part], roof) / zoom
    contacts, looks, shapes_by_grain, traits_by_grain = together(
        lambda: likeness.contacts(grain, near.neighbours, appearance),
        lambda: likeness.looks(part, near.xyz, appearance),
        lambda: _by_grain(shapes, grain, profile),
        lambda: {name: np.clip(group_mean(grain, values), -6e4, 6e4).astype("f2") for name, values in traits.items()},
    )
    scene = Scene(
        survey=survey,
        voxel_of_point=voxel_of_point,
        xyz=voxels.xyz,
        rgb=np.round(rgb).astype(np.uint8, order="C"),
        painted=points.rgb is None,
        superpoints=superpoints,
        traits=traits_by_grain,
        contacts=contacts,
        looks=looks,
        core=core,
        shapes=shapes_by_grain,
        votes=votes,
        intensity=None if intensity is None else _bytes(intensity),
        echo=None if voxels.echo is None else _bytes(voxels.echo),
    )
    return scene if scene.shows_only_shape else replace(scene, peers=likeness.peers(looks, np.bincount(part)))


def add_shapes(scene: Scene) -> Scene:
    shapes, _, votes = recognise_scene(scene)
    return replace(scene, shapes=_by_grain(shapes, scene.superpoints[GRAINS], scene.survey.profile), votes=votes)


def recognise_scene(scene: Scene) -> Recognition:
    """Again, for what a scene does not keep. Lengths are zoomed."""
    return _recognised(Voxels.of(scene).zoomed(scene.survey.profile.zoom), scene.survey.kind)


def _recognised(voxels: Voxels, scene_kind: str, measured: np.ndarray | None = None) -> Recognition:
    from ou3d.geometry.recognise import recognise  # as late as can be, so that torch loads beside what comes before

    return recognise(voxels, scene_kind, measured)


def _by_grain(shapes: np.ndarray, grain: np.ndarray, profile: Profile) -> dict[str, np.ndarray]:
    return dict(zip(profile.shapes, _bytes(np.sqrt(group_mean(grain, shapes))).T, strict=True))


def _bytes(shares: np.ndarray) -> np.ndarray:
    return np.rint(255 * shares).astype(np.uint8)
