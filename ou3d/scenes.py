"""Getting a scene from whatever a command was given, and preparing it no more than once."""

from pathlib import Path
from typing import Any

from ou3d.core.errors import UserError
from ou3d.files.clouds import read_cloud, to_metres
from ou3d.files.layouts import Features, Scene
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import SUFFIXES, Recipe, Stage, StageWriter, options_of
from ou3d.settings import Preparing, Reading


def read_scene(path: Path, reading: Reading, preparing: Preparing) -> Scene:
    from ou3d.geometry.points import Points
    from ou3d.geometry.prepare import prepare
    from ou3d.geometry.survey import measure_survey

    cloud = read_cloud(path, reading)
    points = Points.of(cloud, to_metres(cloud, reading))
    del cloud
    if not points.usable.any():
        raise UserError(f"{path} has no usable point: all are NaN, withheld or noise; check how it was exported")
    return prepare(points, measure_survey(points, preparing.scene))


class SceneSource:
    """A raw cloud, or a stage file that has or descends from a scene."""

    def __init__(self, path: Path, reading: Reading, preparing: Preparing) -> None:
        self.path, self.reading, self.preparing = path, reading, preparing
        self.stage = Stage(path, "scene", "poses", "views", "features") if path.suffix.lower() in SUFFIXES else None
        if self.stage and (reading != Reading() or preparing != Preparing()):
            raise UserError(
                f"{path} is prepared already; give options such as --unit and --scene with the cloud itself"
            )
        self.cloud = self.stage.cloud if self.stage else CloudLink.to(path, reading)

    def recipe(self, kind: str, *settings: Any) -> Recipe:
        if self.stage:
            return self.stage.child(kind, *settings)
        return Recipe(kind, self.cloud, (), options_of(self.preparing, *settings))

    def load(self, writer: StageWriter | None = None) -> Scene:
        """The scene. A new one goes into the file being written, for later stages to find."""
        if self.stage:
            return self.stage.read("scene", Scene)
        scene = read_scene(self.path, self.reading, self.preparing)
        if writer:
            write_scene(writer, scene)
        return scene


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
    write_scene(writer, scene)
    writer.write("features", features)
    writer.summary |= {"model": features.space.model, "rows": len(features.table)}
