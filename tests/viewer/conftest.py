import pytest

from ou3d.viewer.search import Search


@pytest.fixture(scope="session")
def search(chain):
    return Search(chain / "town.features.h5", most_points=5000)
