"""Files from real tools, in the folder that OU3D_TEST_DATA names."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from ou3d.files import clouds

INDEX = Path(os.environ.get("OU3D_TEST_DATA", "")) / "formats" / "expected.json"
SAMPLES = json.loads(INDEX.read_text()) if "OU3D_TEST_DATA" in os.environ else {}


@pytest.mark.skipif(not SAMPLES, reason="OU3D_TEST_DATA is not set")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_agrees_with_an_independent_reading(name):
    found, expected = clouds.describe(INDEX.parent / name), SAMPLES[name]
    for key in expected.keys() & {"points", "unit", "vertical_unit"}:
        assert found[key] == expected[key]
    assert np.allclose([found["min"], found["max"]], [expected["min"], expected["max"]], rtol=0, atol=1e-5)
    assert found["mean_rgb"] == pytest.approx(expected.get("surface_mean_rgb") or expected["mean_rgb"], abs=2)
