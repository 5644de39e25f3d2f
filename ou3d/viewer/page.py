"""The page: a search's cloud in 3D, beside its controls. Everyone who opens it sees and steers the same one."""

import threading
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import viser

from ou3d.core.errors import UserError
from ou3d.language.scheme import Scheme, typed_scheme
from ou3d.settings.delivery import Serving
from ou3d.viewer.search import Result, Search
from ou3d.viewer.server import PrivateServer

HINT = "Type a phrase, or several with commas, and press Enter. Click a point to see what it looks like."
MOST_SWITCHES = 60
POINT_SIZE = 1.5  # times the spacing of the points shown


class Page:
    def __init__(self, search: Search, serving: Serving, folder: Path) -> None:
        self.search, self.folder, self.lock = search, folder, threading.Lock()
        self.result: Result | None = None
        self.switches: dict[int, viser.GuiCheckboxHandle] = {}
        self.visible = np.ones(len(search.xyz), bool)
        self.server = PrivateServer(serving, f"ou3d: {search.cloud.path.name}")
        self.url = f"http://{f'[{serving.host}]' if ':' in serving.host else serving.host}:{self.server.get_port()}"
        self._add_cloud()
        self._add_controls()

    def close(self) -> None:
        self.server.stop()

    def show(self, scheme: Scheme | None, threshold: float | None = None) -> None:
        """Answer a question, or with none go back to the cloud's own colours."""
        earlier, self.result = self.result, self.search.ask(scheme) if scheme else None
        for switch in self.switches.values():
            switch.remove()
        self.switches = {}
        self.threshold.disabled = self.save.disabled = self.result is None
        if self.result:
            if threshold is not None:
                self.threshold.value = threshold
            elif not earlier or earlier.usual_threshold != self.result.usual_threshold:
                self.threshold.value = self.result.usual_threshold
            with self.shown:
                for label, name in [*enumerate(self.result.scheme.names[:MOST_SWITCHES], 1), (0, "the rest")]:
                    self.switches[label] = self.server.gui.add_checkbox(name, True)
                    self.switches[label].on_update(self._guarded(lambda _: self._repaint()))
        self.shown.visible = self.result is not None
        self._repaint()

    def _add_cloud(self) -> None:
        xyz, scene, camera = self.search.xyz, self.server.scene, self.server.initial_camera
        low, high = np.percentile(xyz[:: len(xyz) // 50_000 + 1], [1, 99], axis=0)
        centre, size = (low + high) / 2, max(float(np.linalg.norm(high - low)), 1.0)
        camera.position, camera.look_at = centre + size * np.array([0, -0.55, 0.6]), centre
        camera.fov, camera.near, camera.far = 1.0, size / 2000, size * 50
        scene.set_background_image(np.full((1, 1, 3), (22, 24, 29), np.uint8), "png")
        style: dict[str, Any] = {"precision": "float32", "point_shape": "circle", "point_shading": "flat"}
        self.cloud = scene.add_point_cloud(
            "/cloud", xyz, self.search.rgb, point_size=POINT_SIZE * self.search.spacing, **style
        )
        self.pin = scene.add_icosphere("/pin", size / 150, (0, 230, 255), visible=False)
        scene.on_click()(self._guarded(self._describe))

    def _add_controls(self) -> None:
        gui = self.server.gui
        gui.configure_theme(control_layout="fixed", dark_mode=True, show_logo=False, show_share_button=False)
        with gui.add_form(None) as form:
            self.words: Any = gui.add_text("Find", "")
        self.status = gui.add_html(_block(HINT))
        self.threshold: Any = gui.add_slider("Threshold", 0.0, 1.0, 0.01, 0.0, disabled=True)
        size = gui.add_slider("Point size", 0.5, 6.0, 0.1, POINT_SIZE)
        self.save = gui.add_button("Save labelled cloud", disabled=True)
        self.picked = gui.add_html("")
        self.shown = gui.add_folder("Show", visible=False)
        form.on_submit(self._guarded(self._submit))
        self.threshold.on_update(self._guarded(lambda _: self._repaint()))
        size.on_update(lambda _: setattr(self.cloud, "point_size", size.value * self.search.spacing))
        self.save.on_click(self._guarded(self._save))

    def _guarded(self, action: Callable[[Any], None]) -> Callable[[Any], None]:
        """Events come on many threads; they take turns, and a user's mistake is shown on the page."""

        def callback(event: Any) -> None:
            if event.client is None:  # a value that this code set
                return
            with self.lock:
                try:
                    action(event)
                except UserError as error:
                    self.status.content = _block(escape(str(error)), "color: #ff8787")

        return callback

    def _submit(self, _: Any) -> None:
        self.status.content = _block("Looking...")
        self.show(typed_scheme(self.words.value) if self.words.value.strip() else None)

    def _repaint(self) -> None:
        colours, visible, status = self.search.rgb, np.ones_like(self.visible), HINT
        if self.result:
            colours, label = self.search.paint(self.result, self.threshold.value)
            visible = ~np.isin(label, [label for label, switch in self.switches.items() if not switch.value])
            status = _legend(self.result, self.threshold.value)
        with self.server.atomic():
            if not np.array_equal(visible, self.visible):  # positions are four fifths of the traffic
                self.visible, self.cloud.points = visible, self.search.xyz[visible]
            self.cloud.colors = colours if visible.all() else colours[visible]
            self.status.content = _block(status)

    def _describe(self, click: viser.SceneClickEvent) -> None:
        point = self.search.pick(np.array(click.ray_origin), np.array(click.ray_direction), self.visible)
        self.pin.visible, self.picked.content = point is not None, ""
        if point is not None:
            self.pin.position = self.search.xyz[point]
            rows = [_row(escape(phrase), f"{cosine:.3f}") for phrase, cosine in self.search.best_phrases(point)]
            self.picked.content = _block(_row("<b>This point looks like</b>", "cosine") + "".join(rows))

    def _save(self, _: Any) -> None:
        if self.result:
            target = self.search.save(self.result, self.threshold.value, self.folder)
            saved = f"<p>Saved {escape(str(target.resolve()))}</p>"
            self.status.content = _block(_legend(self.result, self.threshold.value) + saved)


def _legend(result: Result, threshold: float) -> str:
    counts, rows = result.counts(threshold), []
    for label, name in enumerate(result.scheme.names[:MOST_SWITCHES], 1):
        swatch = f'<span style="color: #{result.colours[label].tobytes().hex()}">&#9632;</span> '
        rows.append(_row(swatch * (len(counts) > 2) + escape(name), f"{counts[label]:,} points"))
    return "".join(rows)


def _row(left: str, right: str) -> str:
    cells = f'<span>{left}</span><span style="opacity: 0.6; white-space: nowrap">{right}</span>'
    return f'<div style="display: flex; justify-content: space-between; gap: 1em">{cells}</div>'


def _block(html: str, style: str = "") -> str:
    return f'<div style="padding: 0.2em 0.9em 0.8em; font-size: 0.85em; overflow-wrap: anywhere; {style}">{html}</div>'
