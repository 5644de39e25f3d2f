import socket
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files.clouds import read_labels
from ou3d.language.scheme import typed_scheme
from ou3d.openurban3d.labeller import Labeller
from ou3d.settings import Querying, Wording
from ou3d.settings.delivery import Serving
from ou3d.viewer import check_serving
from ou3d.viewer.page import BACK, FIELD_OF_VIEW, RIGHT, UP, Frame


def test_a_thinned_view_saves_every_point_as_query_would(search, tmp_path):
    result = search.ask(typed_scheme("road,tree,building"))
    labeller = Labeller(Wording("road,tree,building"), Querying(min_score=0.95))
    expected = labeller.label(search.scene, search.features).label
    assert len(search.xyz) == 5000 and 0 < (expected == 0).sum() < len(expected)
    assert np.array_equal(read_labels(search.save(result, 0.95, tmp_path)).label, expected)
    assert np.array_equal(result.counts(0.95), np.bincount(expected, minlength=4))


def test_words_make_a_harmless_new_name(search, tmp_path):
    result = search.ask(typed_scheme("../tree/$(x)"))
    saved = [search.save(result, 0.5, tmp_path) for _ in range(2)]
    assert saved == [tmp_path / "town.tree-x.laz", tmp_path / "town.tree-x.2.laz"]
    assert read_labels(saved[0]).names == ("../tree/$(x)",)


def test_a_click_finds_the_first_visible_point(search):
    top, down, visible = int(search.xyz[:, 2].argmax()), np.array([0, 0, -1.0]), np.ones(5000, bool)
    assert search.pick(search.xyz[top] - 50 * down, down, visible) == top
    assert search.pick(search.xyz[top] - 50 * down, -down, visible) is None
    visible[top] = False
    assert search.pick(search.xyz[top] - 50 * down, down, visible) != top


@pytest.mark.parametrize("aspect", [0.4, 1, 2.5])
@pytest.mark.parametrize("extent", [(100, 100, 10), (500, 20, 10), (20, 500, 10), (5, 5, 80)])
def test_the_cloud_fills_a_window_of_any_shape(aspect, extent):
    xyz = np.random.default_rng(0).integers(0, 2, (1000, 3)) * extent
    seen = xyz - Frame(xyz).position(aspect)
    across = np.stack([seen @ RIGHT / aspect, seen @ UP]) / (-seen @ BACK * np.tan(FIELD_OF_VIEW / 2))
    assert 0.85 < np.abs(across).max() < 1 and (seen @ BACK < 0).all()


def test_it_refuses_before_loading(monkeypatch):
    pytest.importorskip("viser")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="another --port"):
        check_serving(Serving(port=taken.getsockname()[1]))
    monkeypatch.setattr("ou3d.viewer.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r'pip install "\.\[view\]"'):
        check_serving(Serving())


@pytest.mark.parametrize("path", ["/", "/panel"])
def test_other_websites_cannot_connect(path):
    pytest.importorskip("viser")
    from ou3d.viewer.server import PrivateServer

    def status(host, origin):
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
        headers = upgrade | {"Sec-WebSocket-Key": "A" * 22 + "==", "Host": host, "Origin": origin}
        with closing(HTTPConnection("127.0.0.1", server.get_port())) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    server = PrivateServer(Serving(port=0), lambda panel: panel.wait_closed())
    own = f"127.0.0.1:{server.get_port()}"
    try:
        assert status(own, f"http://{own}") == status("localhost:9000", "http://localhost:9000") == 101  # a tunnel
        assert status(own, "https://other.example") == status(own, "null") == status(own, "http://127.0.0.1:1") == 403
        assert status("127.0.0.1.other.example", "http://127.0.0.1.other.example") == 403
    finally:
        server.stop()
