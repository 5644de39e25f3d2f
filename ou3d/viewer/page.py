"""A session served to browsers. Everyone who opens the page sees and steers the same one.

viser draws the scene, in a frame. Its own controls share a throttle that drops all but the last event of a slow frame,
so ours are plain HTML (panel.html, panel.js), with a socket on which every event arrives, in order.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import viser
from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from ou3d.core.errors import UserError, first_line
from ou3d.settings.delivery import Serving
from ou3d.viewer.server import PrivateServer
from ou3d.viewer.session import Session

FIELD_OF_VIEW = 0.8  # radians, from top to bottom
MARGIN = 1.08
RIGHT, UP, BACK = np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]])  # looking down, and north

log = logging.getLogger(__name__)

ACTIONS: dict[str, Callable[..., None]] = {
    "ask": Session.ask,
    "threshold": Session.set_threshold,
    "size": Session.set_size,
    "show": Session.show,
    "save": Session.save,
    "teach": Session.teach,
    "undo": Session.undo,
    "keep": Session.save_examples,
}


class Frame:
    """The box around a cloud, without its far strays."""

    def __init__(self, xyz: np.ndarray) -> None:
        low, high = np.percentile(xyz[:: len(xyz) // 50_000 + 1], [1, 99], axis=0)
        self.centre, self.size = (low + high) / 2, max(float(np.linalg.norm(high - low)), 1.0)
        self._corners = np.array(list(product(*zip(low, high, strict=True)))) - self.centre

    def position(self, aspect: float) -> np.ndarray:
        """The nearest place from which the box fits a window that is `aspect` times as wide as it is high."""
        reach = np.maximum(np.abs(self._corners @ RIGHT) / aspect, np.abs(self._corners @ UP))
        distance = (self._corners @ BACK + MARGIN * reach / np.tan(FIELD_OF_VIEW / 2)).max()
        return self.centre + max(distance, 1.0) * BACK


class Page:
    def __init__(self, session: Session, serving: Serving) -> None:
        self.session, self.search, self.frame = session, session.search, Frame(session.search.xyz)
        self.state = session.state()
        self.done: dict[ServerConnection, int] = {}  # how many of each panel's events the state reflects
        self.waiting: list[tuple[ServerConnection | None, Callable[[], None]]] = []
        self.worker: asyncio.Task | None = None
        self.server = PrivateServer(serving, self._serve_panel)
        self.url = f"http://{f'[{serving.host}]' if ':' in serving.host else serving.host}:{self.server.get_port()}"
        self._add_scene()

    def close(self) -> None:
        """What has been asked for is finished first: it may be a save."""
        asyncio.run_coroutine_threadsafe(self._finish(), self.server.get_event_loop()).result()
        self.server.stop()

    async def _finish(self) -> None:
        if self.worker:
            await self.worker

    def _add_scene(self) -> None:
        scene, camera, size = self.server.scene, self.server.initial_camera, self.frame.size
        camera.look_at, camera.fov, camera.near, camera.far = self.frame.centre, FIELD_OF_VIEW, size / 2000, size * 50
        scene.set_background_image(np.full((1, 1, 3), (22, 24, 29), np.uint8), "png")
        style: dict[str, Any] = {"precision": "float32", "point_shape": "circle", "point_shading": "flat"}
        self.visible = np.ones(len(self.search.xyz), bool)
        self.cloud = scene.add_point_cloud("/cloud", self.search.xyz, self.search.rgb, **style)
        style["point_shape"] = "diamond"
        self.markers = scene.add_point_cloud("/examples", self.session.markers(), (255, 255, 255), **style)
        self.pin = scene.add_icosphere("/pin", size / 150, (0, 230, 255), visible=False)
        scene.on_click()(self._click)
        self._redraw()

    async def _serve_panel(self, panel: ServerConnection) -> None:
        """A panel says what shape its scene has and is told where the camera goes; then it sends events."""
        try:
            with suppress(ConnectionClosed):
                await panel.send(json.dumps({"camera": self.frame.position(float(await panel.recv())).tolist()}))
                self.done[panel] = 0
                self._tell(panel)
                async for event in panel:
                    action, *arguments = json.loads(event)
                    self._queue(panel, partial(ACTIONS[action], self.session, *arguments))
        finally:
            self.done.pop(panel, None)

    def _click(self, click: viser.SceneClickEvent) -> None:
        pick = partial(self.session.pick, np.array(click.ray_origin), np.array(click.ray_direction))
        self.server.get_event_loop().call_soon_threadsafe(self._queue, None, pick)

    def _queue(self, panel: ServerConnection | None, action: Callable[[], None]) -> None:
        self.waiting.append((panel, action))
        if not self.worker or self.worker.done():
            self.worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        """All that came during one redraw is done before the next, so that a dragged slider builds no backlog."""
        while self.waiting:
            events, self.waiting = self.waiting, []
            self.state = await asyncio.to_thread(self._act, [action for _, action in events])
            for panel in self.done:
                self.done[panel] += sum(sender is panel for sender, _ in events)
                self._tell(panel)

    def _tell(self, panel: ServerConnection) -> None:
        broadcast([panel], json.dumps({**self.state, "done": self.done[panel]}))  # never waits for a slow browser

    def _act(self, actions: list[Callable[[], None]]) -> dict[str, Any]:
        self.session.error = ""
        for action in [*actions, self._redraw]:
            try:
                action()
            except UserError as error:
                self.session.report(error)
            except Exception as error:  # the panel must hear back, or it would wait for ever
                log.exception("the viewer could not do what was asked")
                self.session.error = f"that failed ({first_line(error)}); the terminal has the details"
        return self.session.state()

    def _redraw(self) -> None:
        colours, visible = self.session.paint()
        with self.server.atomic():
            if not np.array_equal(visible, self.visible):  # positions are four fifths of the traffic
                self.visible, self.cloud.points = visible, self.search.xyz[visible]
            self.cloud.colors = colours if visible.all() else colours[visible]
            self.cloud.point_size = self.session.size * self.search.spacing
            self.markers.points = self.session.markers()
            self.markers.point_size = max(self.frame.size / 80, 3 * self.cloud.point_size)
            self.pin.visible = self.session.picked is not None
            if self.session.picked is not None:
                self.pin.position = self.search.xyz[self.session.picked]
