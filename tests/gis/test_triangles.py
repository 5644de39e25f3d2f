import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator

from ou3d.gis.triangles import triangulated

FRAME = [(x, y) for x in range(-12, 53, 8) for y in range(-12, 53, 8) if not (0 < x < 40 and 0 < y < 40)]


@pytest.mark.parametrize("seed", range(12))
def test_levels_are_qhulls(seed):
    random = np.random.default_rng(seed)
    scattered = random.uniform(0, 40, (int(3000 ** random.random()), 2))
    clump = random.normal(random.uniform(5, 35, 2), 0.3, (200, 2))
    xy = np.vstack([FRAME + random.normal(0, 0.3, (len(FRAME), 2)), scattered[scattered[:, 0] % 17 < 9], clump])
    z = random.normal(size=len(xy))
    assert triangulated(xy, z, 40) == pytest.approx(LinearNDInterpolator(xy, z)(*np.indices((40, 40))), abs=1e-5)


@pytest.mark.parametrize("step", [1, 2, 0.7, 7])
def test_a_lattice_gives_its_plane_although_points_fall_on_edges_and_circles(step):
    xy = np.indices((int(56 / step),) * 2).reshape(2, -1).T * step - 7.0
    x, y = np.indices((30, 30))
    assert triangulated(xy, xy @ (0.3, -0.2), 30) == pytest.approx(0.3 * x - 0.2 * y, abs=1e-5)
