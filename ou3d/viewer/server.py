"""viser's server, closed to all but its own page."""

import contextlib
import io
import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from unittest import mock

import viser
from websockets.asyncio import server as sockets
from websockets.http11 import Request, Response

from ou3d.settings.delivery import Serving

# A website can point a name of its own at this machine, but not one of these.
THIS_MACHINE = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]|::1)(:\d+)?")


class PrivateServer(viser.ViserServer):
    """Browsers let any website open a WebSocket to this machine, and viser would send it the cloud."""

    def __init__(self, serving: Serving, title: str) -> None:
        serve, local = sockets.serve, THIS_MACHINE.fullmatch(serving.host)

        def guarded_serve(*arguments: Any, process_request: Callable, **options: Any) -> Any:
            def guard(connection: sockets.ServerConnection, request: Request) -> Response | None:
                host, origins = ",".join(request.headers.get_all("Host")), request.headers.get_all("Origin")
                foreign = any(origin.partition("://")[2] != host for origin in origins)
                if foreign or (local and not THIS_MACHINE.fullmatch(host)):
                    return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that `ou3d view` printed.\n")
                return process_request(connection, request)

            return serve(*arguments, process_request=guard, **options)

        # viser has no hook for requests, and prints a banner.
        with mock.patch.object(sockets, "serve", guarded_serve), contextlib.redirect_stdout(io.StringIO()):
            super().__init__(serving.host, serving.port, title, verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would publish the page through its makers' relay at a browser's request."""

    def stop(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            super().stop()
