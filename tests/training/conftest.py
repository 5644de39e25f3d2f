import numpy as np
import pytest
import torch
from scipy import sparse

from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.files.layouts import Features
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.openurban3d.distill import distill
from ou3d.scenes import write_features
from ou3d.settings import Reading
from ou3d.settings.training import Distilling


@pytest.fixture(scope="session")
def lesson(scene, town):
    """Features that say ground, vegetation or building, with what all of them share being most of each."""
    kind = np.zeros(len(scene.xyz), np.int32)
    kind[scene.voxel_of_point] = np.isin(town[2], (3, 4, 5)) + 2 * (town[2] == 6)
    random = np.random.default_rng(0)
    table = normalised(2 * random.normal(size=24) + random.normal(size=(3, 24))).astype(np.float16)
    seen = random.random(len(kind)) < 0.9
    weights = sparse.eye_array(3, dtype=np.float32, format="csr")
    return Features(Space("teacher", "1"), kind, weights, table, None, seen, seen & (random.random(len(kind)) < 0.5))


@pytest.fixture(scope="session")
def save(scene, town_file, tmp_path_factory):
    def write(features):
        path = tmp_path_factory.mktemp("features") / "town.features.h5"
        with create_stage(path, Recipe("features", CloudLink.to(town_file, Reading()))) as writer:
            write_features(writer, scene, features)
        return Stage(path)

    return write


@pytest.fixture(scope="session")
def stage(save, lesson):
    return save(lesson)


@pytest.fixture(scope="session")
def student(stage):
    settings = Distilling(targets="plain", voxel=1.0, crop=4000, batch=2, epochs=8, rate=0.01)
    return distill([stage], settings, torch.device("cpu"))


@pytest.fixture(scope="session")
def dense():
    def features_of_voxels(features):
        table = features.table.astype(np.float32)
        return (features.weights @ (table if features.head is None else table @ features.head))[features.unit_of_voxel]

    return features_of_voxels
