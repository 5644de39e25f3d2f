import io
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.files.clouds import read_labels
from ou3d.language.scheme import typed_scheme
from ou3d.openurban3d.labeller import Labeller
from ou3d.settings import Querying, Wording
from ou3d.settings.delivery import Serving
from ou3d.viewer import check_serving
from ou3d.viewer.search import Search

# Rendered in software, sixty frames a second would starve the server.
SLOW_FRAMES = """window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 200);
window.cancelAnimationFrame = clearTimeout;"""


@pytest.fixture(scope="module")
def search(chain):
    return Search(chain / "town.features.h5", most_points=5000)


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


def test_it_refuses_before_loading(monkeypatch):
    pytest.importorskip("viser")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="another --port"):
        check_serving(Serving(port=taken.getsockname()[1]))
    monkeypatch.setattr("ou3d.viewer.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r'pip install "\.\[view\]"'):
        check_serving(Serving())


def test_other_websites_cannot_connect():
    pytest.importorskip("viser")
    from ou3d.viewer.server import PrivateServer

    def status(host, origin):
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
        headers = upgrade | {"Sec-WebSocket-Key": "A" * 22 + "==", "Host": host, "Origin": origin}
        with closing(HTTPConnection("127.0.0.1", server.get_port())) as connection:
            connection.request("GET", "/", headers=headers)
            return connection.getresponse().status

    server = PrivateServer(Serving(port=0), "test")
    own = f"127.0.0.1:{server.get_port()}"
    try:
        assert status(own, f"http://{own}") == status("localhost:9000", "http://localhost:9000") == 101  # a tunnel
        assert status(own, "https://other.example") == status(own, "null") == status(own, "http://127.0.0.1:1") == 403
        assert status("127.0.0.1.other.example", "http://127.0.0.1.other.example") == 403
    finally:
        server.stop()


@pytest.fixture
def page(chain, tmp_path):
    pytest.importorskip("viser")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    command = ["view", chain / "town.features.h5", "--port", "0", "--points", "10000", "-o", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "ou3d", *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            with playwright.sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"])
                page = browser.new_page(viewport={"width": 760, "height": 560})
                page.add_init_script(SLOW_FRAMES)
                page.goto(f"{url}?fixedDpr=1")
                yield page
                browser.close()
        finally:
            server.send_signal(signal.SIGTERM)


def wait_for_yellow(page, enough):
    """Until the share of the 3D view that is yellow, as cars and matches are, satisfies `enough`."""
    for _ in range(40):
        shot = page.screenshot(clip={"x": 0, "y": 200, "width": 420, "height": 360})
        red, green, blue = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).T
        if enough(((red > 120) & (green > 0.75 * red) & (green <= red) & (blue < 0.55 * red)).mean()):
            return
        page.wait_for_timeout(250)
    pytest.fail("the view did not change as it should")


def test_searching_in_a_browser(page, tmp_path):
    def ask(words, answer):
        page.locator("form input").fill(words)
        page.locator("form input").press("Enter")
        page.get_by_text(answer).first.wait_for()

    ask("building", " points")
    wait_for_yellow(page, lambda share: share > 0.02)
    page.mouse.click(215, 300)
    page.get_by_text("This point looks like").wait_for()
    page.get_by_label("building", exact=True).click()
    wait_for_yellow(page, lambda share: share == 0)

    ask("tree,tree", "is given twice")
    ask("tree,<i id=markup>road</i>", "<i id=markup>road</i>")
    assert page.locator("#markup").count() == 0
    page.locator("input[inputmode=decimal]").first.fill("0.9")
    page.get_by_text("Save labelled cloud").click()
    page.get_by_text("Saved ").wait_for()
    saved = read_labels(next(tmp_path.glob("*.laz")))
    assert saved.names == ("tree", "<i id=markup>road</i>") and np.array_equal(saved.label > 0, saved.score >= 0.9)
