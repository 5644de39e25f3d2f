"""Getting a scene from whatever a command was given, and preparing it no more than once."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.threads import import_ahead
from ou3d.files.clouds import Cloud, read_chunks, read_cloud, to_metres, unusable
from ou3d.files.layouts import Features, Scene
from ou3d.files.layouts.tiles import Tile
from ou3d.files.orthophotos import orthophoto_digest
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, Stage, StageWriter, is_stage, options_of
from ou3d.geometry.coordinates import Coordinates
from ou3d.geometry.drape import Draper, draped
from ou3d.geometry.kinds import kind_of
from ou3d.geometry.points import Points
from ou3d.geometry.survey import measure_survey
from ou3d.settings import Preparing, Reading

log = logging.getLogger(__name__)

HAVE_SCENES = ("scene", "tile", "poses", "views", "features")


def read_scene(path: Path, reading: Reading, preparing: Preparing) -> Scene:
    import_ahead("torch")
    return prepare_cloud(read_cloud(path, reading), path, reading, preparing)


def prepare_cloud(cloud: Cloud, name: Path | str, reading: Reading, preparing: Preparing) -> Scene:
    points, left_out = Points.of(cloud, to_metres(cloud, reading)), unusable.tally(cloud.left_out)
    coordinates = Coordinates(cloud, reading) if preparing.ortho and points.usable.any() else None
    del cloud
    if not points.usable.any():
        raise unusable.nothing_usable(name, left_out)
    unusable.report(name, left_out)
    survey = measure_survey(points, chosen_kind(points, preparing.scene, name))
    from ou3d.geometry.prepare import prepare  # which imports numba

    if not (preparing.ortho and coordinates):
        return prepare(points, survey)
    draper = Draper(Path(preparing.ortho), coordinates, survey)
    drape = draper(points.xyz[points.usable, :2] - survey.origin[:2])
    if not drape or (coloured := draped(points, drape, survey)) is points:
        raise draper.missed(name)
    if coloured.colourless is not None and (bare := coloured.colourless[points.usable].mean()) > 0.01:
        log.warning(f"{preparing.ortho} leaves {bare:.0%} of {name} without colour")
    return replace(prepare(coloured, survey), drape=drape)


def with_shapes(scene: Scene) -> Scene:
    """A scene of release 0.1 recorded no shapes or votes. Only such a one has to wait for torch."""
    if scene.shapes is not None:
        return scene
    from ou3d.geometry.prepare import add_shapes

    return add_shapes(scene)


def preparing_options(preparing: Preparing) -> dict[str, Any]:
    """For a recipe. An orthophoto counts by its content, wherever it is."""
    return options_of(preparing) | {"ortho": preparing.ortho and orthophoto_digest(Path(preparing.ortho))}


def chosen_kind(points: Points, asked: str, name: Path | str | None) -> str:
    """It is said which, if the cloud has a `name`."""
    if asked != "auto":
        return asked
    kind = kind_of(points.xyz[points.used])
    if name:
        log.info(f"{name} is taken as --scene {kind}")
    return kind


def points_of_tile(tile: Tile) -> Points:
    xyz = np.asfortranarray(tile.millimetres) / 1000 + tile.survey.origin
    return Points(xyz, np.ones(len(xyz), bool), tile.rgb, tile.intensity, tile.echo if tile.echo.any() else None)


def read_tile_scene(path: Path) -> Scene:
    from ou3d.geometry.prepare import prepare

    tile = Stage(path).read("tile", Tile)
    points = draped(points_of_tile(tile), tile.drape, tile.survey) if tile.drape else points_of_tile(tile)
    return replace(prepare(points, tile.survey, tile.core), drape=tile.drape)


def scene_kind(paths: Sequence[Path], preparing: Preparing, reading: Reading = Reading()) -> str:
    """Aerial, street or indoor, before any scene is made: as asked, or that of the first of `paths` that tells."""
    if preparing.scene != "auto":
        return preparing.scene
    for path in paths:
        with suppress(UserError, StopIteration):  # a bad file is reported when its turn comes
            if is_stage(path):
                return _recorded_kind(Stage(path, *HAVE_SCENES))
            cloud = next(read_chunks(path, reading))
            return kind_of(to_metres(cloud, reading)[cloud.usable])
    return "aerial"


def _recorded_kind(stage: Stage) -> str:
    return stage.read(f"{'tile' if stage.recipe.kind == 'tile' else 'scene'}/survey/kind", str)


class SceneSource:
    """A raw cloud, a tile of one, or a stage file that has or descends from a scene."""

    def __init__(self, path: Path, reading: Reading = Reading(), preparing: Preparing = Preparing()) -> None:
        self.path, self.reading, self.preparing = path, reading, preparing
        stage = Stage(path, *HAVE_SCENES) if is_stage(path) else None
        if stage and preparing.scene != "auto" and preparing.scene == _recorded_kind(stage):
            self.preparing = preparing = replace(preparing, scene="auto")
        if stage and (reading != Reading() or preparing != Preparing()):
            raise UserError(f"{path} is past reading; give options such as --scene and --ortho with the cloud itself")
        self.stage = stage if stage and stage.recipe.kind != "tile" else None
        self.cloud = self.stage.cloud if self.stage else CloudLink.to(path, reading)
        self._ready: list[Scene] = []

    @property
    def is_tile(self) -> bool:
        return is_stage(self.cloud.path)

    def recipe(self, kind: str, *settings: Any) -> Recipe:
        if self.stage:
            return self.stage.child(kind, *settings)
        return Recipe(kind, self.cloud, (), self._options | options_of(*settings))

    @cached_property
    def _options(self) -> dict[str, Any]:
        return preparing_options(self.preparing)

    def preload(self) -> SceneSource:
        """Do now, perhaps in another thread, the work of the next `load`."""
        self._ready = [self.load()]
        return self

    def load(self, writer: StageWriter | None = None) -> Scene:
        """The scene. A new one goes into the file being written, for later stages to find."""
        if self._ready:
            return self._ready.pop()
        if self.stage:
            return self.stage.read("scene", Scene)
        path, reading = self.path, self.reading
        scene = read_tile_scene(path) if self.is_tile else read_scene(path, reading, self.preparing)
        if writer:
            write_scene(writer, scene)
        return scene


def common_space(features: Sequence[Stage]) -> Space:
    """The one encoder behind some features files, found without reading their tables."""
    spaces = list(dict.fromkeys(stage.read("features/space", Space) for stage in features))
    for one, other in combinations(spaces, 2):  # a file of release 0.1 matches encoders that differ from each other
        one.require(other)
    return spaces[0]


def write_scene(writer: StageWriter, scene: Scene) -> None:
    writer.write("scene", scene)
    writer.summary |= {
        "points": len(scene.voxel_of_point),
        "voxels": len(scene.xyz),
        "voxel_size": scene.survey.voxel,
        "superpoints": (scene.superpoints.max(axis=1) + 1).tolist(),
    }


def write_features(writer: StageWriter, scene: Scene, features: Features) -> None:
    """With its own copy of the scene, a features file outlives the files that it was made from."""
    write_scene(writer, replace(scene, drape=None))
    writer.write("features", features)
    writer.summary |= {"model": features.space.model, "rows": len(features.table)}


def read_features(path: Path) -> tuple[Scene, Features]:
    stage = Stage(path, "features")
    return stage.read("scene", Scene), stage.read("features", Features)
