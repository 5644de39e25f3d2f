import numpy as np
import pytest
import torch
from scipy import sparse

from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.files.layouts import Features
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.geometry.groups import group_mean
from ou3d.networks.models import build_network
from ou3d.scenes import write_features
from ou3d.settings import Reading
from ou3d.training.student import CHANNELS, Student

SPACE = Space("colours", "colours")


@pytest.fixture(scope="session")
def colour_features(scene, town_file, tmp_path_factory):
    """A features file of the town that needs no encoder: each part's colour, as random waves."""
    part, random = scene.superpoints[1], np.random.default_rng(0)
    table = normalised(np.cos(group_mean(part, scene.rgb) @ random.normal(0, 0.02, (3, 32)) + random.uniform(0, 7, 32)))
    weights, seen = sparse.eye_array(len(table), dtype=np.float32, format="csr"), np.ones(len(part), bool)
    path = tmp_path_factory.mktemp("colours") / "town.features.h5"
    with create_stage(path, Recipe("features", CloudLink.to(town_file, Reading()))) as writer:
        write_features(writer, scene, Features(SPACE, part, weights, table.astype(np.float16), None, seen, seen))
    return Stage(path)


@pytest.fixture
def student():
    torch.manual_seed(0)
    return Student(build_network("MinkUNet10S", CHANNELS["all"], 32), SPACE, 1.0, "all")
