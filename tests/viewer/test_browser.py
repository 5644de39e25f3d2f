import io
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ou3d.files.clouds import read_labels
from ou3d.files.marks import read_marks
from ou3d.language.scheme import typed_scheme
from ou3d.settings.delivery import Serving
from ou3d.viewer.session import Session

pytest.importorskip("viser")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Rendered in software, sixty frames a second would starve the server.
FEW_FRAMES = """window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 200);
window.cancelAnimationFrame = clearTimeout;"""
# While a frame is drawn, events pile up and no timer runs.
SLOW_FRAMES = "void setInterval(() => { for (const end = Date.now() + 250; Date.now() < end; ); }, 260)"


@pytest.fixture
def visit():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    errors = []

    def open_page(url):
        page = browser.new_page(viewport={"width": 760, "height": 560})
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(FEW_FRAMES)
        page.goto(f"{url}?fixedDpr=1")
        expect(page).to_have_title("town.laz – ou3d")
        return page

    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        yield open_page
    assert not errors


@pytest.fixture
def serve(search, tmp_path):
    from ou3d.viewer.page import Page

    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Page(Session(search, tmp_path), Serving(port=0))))


def ask(page, words):
    page.get_by_label("Find").select_text()
    page.keyboard.type(words, delay=20)
    page.keyboard.press("Enter")


def legend(page):
    return page.get_by_role("group", name="Show").locator(".name")


def wait_for_yellow(page, enough):
    """Until the share of the 3D view that is yellow, as cars and matches are, satisfies `enough`."""
    for _ in range(40):
        shot = page.screenshot(clip={"x": 0, "y": 200, "width": 420, "height": 360})
        red, green, blue = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).T
        if enough(((red > 120) & (green > 0.75 * red) & (green <= red) & (blue < 0.55 * red)).mean()):
            return
        page.wait_for_timeout(250)
    pytest.fail("the view did not change as it should")


def test_searching_from_the_command(visit, chain, tmp_path):
    command = ["view", chain / "town.features.h5", "--port", "0", "--points", "10000", "-o", tmp_path]
    command += ["--classes", "road,tree"]
    with subprocess.Popen([sys.executable, "-m", "ou3d", *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            page = visit(server.stdout.readline().strip())
            expect(page.get_by_label("Find")).to_be_focused()
            expect(page.get_by_label("Find")).to_have_value("road, tree")
            expect(page.get_by_role("switch")).to_be_checked()
            ask(page, "building")
            wait_for_yellow(page, lambda share: share > 0.02)
            page.mouse.click(225, 300)
            expect(page.locator("#point b")).to_have_text(["This point is", "This point looks like"])
            page.get_by_label("building", exact=True).click()
            wait_for_yellow(page, lambda share: share == 0)

            ask(page, "tree,<i id=markup>road</i>")
            expect(legend(page)).to_have_text(["tree", "<i id=markup>road</i>", "the rest"])
            assert page.locator("#markup").count() == 0
            page.get_by_label("Threshold").fill("0.9")
            page.get_by_text("Save labelled cloud").click()
            page.get_by_text("Saved ").wait_for()
        finally:
            server.terminate()
    page.get_by_text("The viewer has stopped").wait_for()
    saved = read_labels(next(tmp_path.glob("*.laz")))
    assert saved.names == ("tree", "<i id=markup>road</i>") and np.array_equal(saved.label > 0, saved.score >= 0.9)


def test_slow_frames_lose_no_key_or_click(visit, serve):
    served = serve()
    page = visit(served.url)
    page.frame_locator("iframe").locator("canvas").first.wait_for()
    page.evaluate(SLOW_FRAMES)
    for words in ("car", "tree", "road,tree,car,grass"):
        ask(page, words)
        expect(legend(page)).to_have_text([*words.split(","), "the rest"])
    # In one task, as when they have piled up behind a frame.
    page.locator("#legend input").evaluate_all("boxes => boxes.slice(0, 4).forEach(box => box.click())")
    page.get_by_text("Save labelled cloud").click()
    page.get_by_text("Saved ").wait_for()
    assert served.session.hidden == {"road", "tree", "car", "grass"}
    assert len(served.cloud.points) == (served.search.paint(served.session.result, 0.5)[1] == 0).sum()
    expect(page.locator("#legend input:checked")).to_have_count(1)


def test_save_shows_progress_and_stays_put(visit, serve, search, monkeypatch, tmp_path):
    page, go, write = visit(serve().url), threading.Event(), search.save
    monkeypatch.setattr(search, "save", lambda *arguments: go.wait(60) and write(*arguments))
    save = page.get_by_text("Save labelled cloud")
    place = save.bounding_box()
    ask(page, "car")
    save.dblclick()
    expect(page.get_by_role("status")).to_have_text("Saving…")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(save).to_be_disabled()
    go.set()
    page.get_by_text("Saved ").wait_for()
    assert save.bounding_box() == place and [path.name for path in tmp_path.iterdir()] == ["town.car.laz"]


def test_closing_finishes_a_save(visit, search, monkeypatch, tmp_path):
    from ou3d.viewer.page import Page

    started, write = threading.Event(), search.save
    monkeypatch.setattr(search, "save", lambda *arguments: started.set() or time.sleep(2) or write(*arguments))
    with closing(Page(Session(search, tmp_path, typed_scheme("car")), Serving(port=0))) as served:
        visit(served.url).get_by_text("Save labelled cloud").click()
        assert started.wait(60)
    assert read_labels(tmp_path / "town.car.laz").names == ("car",)


def test_a_mistake_keeps_the_legend_and_a_second_tab_follows(visit, serve, search, monkeypatch):
    monkeypatch.setattr(search, "scene", replace(search.scene, painted=True))
    url = serve().url
    page = visit(url)
    expect(page.get_by_text("painted from its shape")).to_be_visible()
    ask(page, "car")
    ask(page, "tree,tree")
    page.get_by_text("is given twice").wait_for()
    expect(legend(page)).to_have_text(["car", "the rest"])
    expect(page.get_by_label("Find")).to_have_value("tree,tree")

    other = visit(url)
    expect(other.get_by_label("Find")).to_have_value("car")
    ask(page, "road, tree")
    page.get_by_role("switch").click()
    expect(other.get_by_role("switch")).to_be_checked()
    expect(other.get_by_label("Find")).to_have_value("road, tree")


def test_teaching_by_clicks(visit, serve, tmp_path):
    served = serve()
    page, name = visit(served.url), "<b id=markup>type B</b>"
    ask(page, f"building,{name}")
    choices, count = page.get_by_role("group", name="Mark the clicked point as"), page.locator("#legend .value").nth(1)
    expect(choices.get_by_role("button")).to_have_text(["building", name, "none of these"])
    expect(choices.get_by_text(name)).to_be_disabled()
    expect(page.get_by_text("Undo")).to_be_disabled()
    before, colours = count.inner_text(), served.cloud.colors.copy()
    for _ in range(60):  # the scene takes clicks only once it is drawn
        if choices.get_by_text(name).is_enabled():
            break
        page.mouse.click(225, 300)
        page.wait_for_timeout(500)

    choices.get_by_text(name).click()
    expect(page.locator("#examples")).to_have_text("1 example")
    expect(page.locator("#point .name").nth(1)).to_have_text(name)
    expect(count).not_to_have_text(before)
    assert (served.cloud.colors != colours).any(axis=1).sum() > 5 and page.locator("#markup").count() == 0
    choices.get_by_text("none of these").click()
    expect(page.locator("#examples")).to_have_text("2 examples")
    page.get_by_text("Undo").click()
    page.get_by_text("Save examples").click()
    page.get_by_text("Saved ").wait_for()
    saved, scene = read_marks(tmp_path / "town.examples.csv"), served.search.scene
    assert saved.names == (name,) and np.allclose(saved.spots - scene.survey.origin, served.markers.points, atol=1e-3)

    page.get_by_text("Undo").click()
    expect(page.locator("#examples")).to_have_text("0 examples")
    expect(count).to_have_text(before)
    assert np.array_equal(served.cloud.colors, colours)
