"""The live viewer."""

import socket
from importlib.util import find_spec

from ou3d.core.errors import UserError
from ou3d.settings.delivery import Serving


def check_serving(serving: Serving) -> None:
    """Refuse before the slow loading what could not be served after it."""
    if not find_spec("viser"):
        raise UserError('the viewer needs the view extra; run `pip install ".[view]"` in your clone of ou3d')
    if not serving.host.strip():  # an unset shell variable would otherwise mean every address
        raise UserError("--host is empty; give an address, such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in serving.host else socket.AF_INET
    try:
        socket.create_server((serving.host, serving.port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UserError(
            f"cannot listen on {serving.host}:{serving.port} ({cause}); give another --port or --host"
        ) from error
