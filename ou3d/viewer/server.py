"""viser's server, with our page around its scene, closed to all but that page."""

import contextlib
import io
import re
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib import resources
from typing import Any
from unittest import mock

import viser
from websockets.asyncio import server as sockets
from websockets.http11 import Request, Response

from ou3d.settings.delivery import Serving

# A website can point a name of its own at this machine, but not one of these.
THIS_MACHINE = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]|::1)(:\d+)?")
FILES = {"/": ("panel.html", "text/html"), "/panel.js": ("panel.js", "text/javascript")}

Handler = Callable[[sockets.ServerConnection], Awaitable[None]]


class PrivateServer(viser.ViserServer):
    """Browsers let any website open a WebSocket to this machine, and viser would send it the cloud."""

    def __init__(self, serving: Serving, panel: Handler) -> None:
        serve, local = sockets.serve, THIS_MACHINE.fullmatch(serving.host)

        def guarded_serve(scene: Handler, *arguments: Any, process_request: Callable, **options: Any) -> Any:
            def guard(connection: sockets.ServerConnection, request: Request) -> Response | None:
                host, origins = ",".join(request.headers.get_all("Host")), request.headers.get_all("Origin")
                foreign = any(origin.partition("://")[2] != host for origin in origins)
                if foreign or (local and not THIS_MACHINE.fullmatch(host)):
                    return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that `ou3d view` printed.\n")
                if (file := FILES.get(request.path.partition("?")[0])) and "Upgrade" not in request.headers:
                    return _file_response(connection, *file)
                return process_request(connection, request)

            async def route(connection: sockets.ServerConnection) -> None:
                await (panel if connection.request and connection.request.path == "/panel" else scene)(connection)

            return serve(route, *arguments, process_request=guard, **options)

        # viser has no hook for requests, and prints a banner.
        with mock.patch.object(sockets, "serve", guarded_serve), contextlib.redirect_stdout(io.StringIO()):
            super().__init__(serving.host, serving.port, verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would publish the page through its makers' relay at a browser's request."""

    def stop(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            super().stop()


def _file_response(connection: sockets.ServerConnection, name: str, kind: str) -> Response:
    response = connection.respond(HTTPStatus.OK, (resources.files(__package__) / name).read_text("utf-8"))
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = f"{kind}; charset=utf-8"
    response.headers["X-Frame-Options"] = "DENY"
    return response
