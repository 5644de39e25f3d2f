"""Against outputs of MinkowskiEngine 0.5.4, which benchmarks/sparse_agreement.py records."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.networks.grid import voxel_means, voxelize
from ou3d.networks.minkowski import from_minkowski, load_minkowski, to_minkowski
from ou3d.networks.models import PUBLISHED

FIXTURE = Path(__file__).with_name("minkowski_outputs.npz")


def seeded_state(shapes):
    """Weights in MinkowskiEngine's layout, scaled to keep activations near one, with no norm left as the identity."""
    random = np.random.default_rng(0)
    state = {}
    for key, shape in shapes.items():
        noise = torch.as_tensor(random.random(shape, np.float32)).sub_(0.5)
        if key.endswith("num_batches_tracked"):
            state[key] = torch.tensor(1)
        elif len(shape) > 1:
            state[key] = noise.mul_(4 / math.sqrt(math.prod(shape[:-1])))
        else:
            state[key] = noise + 1 if key.endswith(("weight", "running_var")) else noise
    return state


def recorded_state(name):
    with np.load(FIXTURE) as recorded:
        return seeded_state(json.loads(recorded[f"{name}_shapes"].item()))


def assert_same_state(actual, expected):
    assert actual.keys() == expected.keys()
    assert all(torch.equal(actual[key], expected[key]) for key in expected)


@pytest.fixture(scope="module")
def state():
    return recorded_state("Res16FPN18")


@pytest.mark.parametrize("name", PUBLISHED)
@torch.no_grad()
def test_whole_network_gives_the_recorded_output_and_exports_unchanged(name):
    with np.load(FIXTURE) as recorded:
        coordinates, features, expected = (torch.tensor(recorded[key]) for key in ("coordinates", "features", name))
    state = recorded_state(name)
    network = from_minkowski(state).eval()
    assert network.name == name
    grid, rows = voxelize(coordinates[:, 1:], 1, coordinates[:, 0])
    actual = network.head(network(voxel_means(features, rows), grid))[rows]
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
    assert_same_state(to_minkowski(network), state)


def test_a_unet_keeps_the_bias_of_its_head():
    state = recorded_state("MinkUNet18A")
    state["final.bias"] = state["final.kernel"][:1] + 1
    assert_same_state(to_minkowski(from_minkowski(state)), state)


def test_a_pyramid_without_a_head_gets_the_identity(state):
    network = from_minkowski({key: value for key, value in state.items() if not key.startswith("final")})
    assert torch.equal(network.head(torch.arange(128.0)), torch.arange(128.0))


def test_a_wrapped_training_checkpoint_loads(state, tmp_path):
    wrapped = {f"module.net3d.{key}": value for key, value in state.items()}
    torch.save({"epoch": 3, "optimizer": {0: {}}, "state_dict": wrapped}, tmp_path / "model.pth")
    assert_same_state(to_minkowski(load_minkowski(tmp_path / "model.pth")), state)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "Cannot read"),
        (lambda path: path.touch(), "plain tensors"),
        (lambda path: path.write_text("hello"), "plain tensors"),
        (lambda path: torch.save(torch.nn.Linear(1, 1), path), "plain tensors"),
        (lambda path: torch.save(torch.ones(1), path), "no key"),
        (lambda path: torch.save({"weight": torch.ones(1)}, path), "no key"),
        (lambda path: torch.save({"conv0p1s1.kernel": torch.ones(125, 3, 32)}, path), "no known network"),
    ],
)
def test_other_files_are_refused(write, message, tmp_path):
    write(tmp_path / "model.pth")
    with pytest.raises(UserError, match=message):
        load_minkowski(tmp_path / "model.pth")
