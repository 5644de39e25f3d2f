"""A language model behind an OpenAI-compatible server. Its key goes to that server and appears nowhere else."""

import json
import os
import re
import socket
import time
from http.client import HTTPException
from ipaddress import ip_address
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from ou3d.core.errors import UserError
from ou3d.language.scheme import LONGEST_PHRASE, plain_name
from ou3d.settings import Wording

KEY = "OU3D_API_KEY"  # our own, so that a key meant for one service is not sent to whichever server is named
LONGEST_REPLY, MOST_CLASSES = 2**20, 100
TASK = (
    "The user wants to mark things in a 3D scan of a real place. Reply with only a JSON list of the kinds of visible "
    'object or surface that answer the request, each a short singular English noun phrase: ["runway", "helipad"]. '
    "Give few, and only those that are clearly meant."
)


def server_classes(request: str, wording: Wording) -> list[str]:
    if not wording.ask_model:
        raise UserError("--ask-url needs the name of one of that server's models; give it with --ask-model")
    messages = [{"role": "system", "content": TASK}, {"role": "user", "content": request}]
    reply = _post(
        _address(wording.ask_url or ""), {"model": wording.ask_model, "messages": messages}, wording.ask_timeout
    )
    return _classes(reply)


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        valid = False
    if not valid:
        raise UserError(f"--ask-url is not like http://localhost:11434/v1; give such a URL, and any key in ${KEY}")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions").geturl()


class _StayPut(HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """Following would hand the key to another server."""


def may_use_proxy(url: str, has_key: bool) -> bool:
    """A proxy cannot reach this machine, and it reads all that is not encrypted."""
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    try:
        here = ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        here = host.rpartition(".")[2] == "localhost" or host == socket.gethostname().lower()
    return not here and (parts.scheme == "https" or not has_key)


def _post(url: str, question: dict, timeout: float) -> bytes:
    """Errors quote nothing that the server sent, as some repeat the key."""
    key = os.environ.get(KEY, "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise UserError(f"${KEY} has a space or an unusual character; set it to the key alone")
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
    server, deadline, reply = urlsplit(url).netloc, time.monotonic() + timeout, b""
    opener = build_opener(_StayPut, ProxyHandler(None if may_use_proxy(url, bool(key)) else {}))
    try:
        with opener.open(Request(url, json.dumps(question).encode(), headers), timeout=timeout) as body:
            while len(reply) <= LONGEST_REPLY and (more := body.read1(65536)):
                reply += more
                if time.monotonic() > deadline:  # a socket's timeout lets a trickle go on for ever
                    raise TimeoutError
    except HTTPError as error:
        remedies = {
            401: f"check ${KEY}",
            403: f"check ${KEY}",
            400: "check --ask-model",
            404: "check the URL and model",
        }
        remedy = "give --ask-url the final address" if error.code < 400 else remedies.get(error.code, "try again later")
        raise UserError(f"{server} answered with HTTP status {error.code}; {remedy}") from None
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(cause := getattr(error, "reason", error), TimeoutError):
            raise UserError(f"{server} did not answer in {timeout:g} s; try again, or raise --ask-timeout") from None
        why = getattr(cause, "strerror", None) or type(cause).__name__
        raise UserError(f"{server} could not be asked ({why}); check --ask-url, and that it is running") from None
    if len(reply) > LONGEST_REPLY:
        raise UserError(f"the reply of {server} is over the limit of {LONGEST_REPLY:,} bytes; check --ask-url")
    return reply


def _classes(reply: bytes) -> list[str]:
    """The last list of strings in the reply, as models may think aloud or put a code fence round it."""
    try:
        text = json.loads(reply)["choices"][0]["message"]["content"]
        listed = json.loads(re.findall(r"\[[^][]*\]", text)[-1])
        classes = list(dict.fromkeys(filter(None, map(plain_name, listed))))
    except ValueError, LookupError, TypeError, RecursionError:
        raise UserError("the server's reply holds no list of classes; check --ask-url, or try another model") from None
    if not classes:
        raise UserError("the language model found nothing to mark for this request; word it differently, or use --find")
    if len(classes) > MOST_CLASSES or not all(name.isprintable() and len(name) <= LONGEST_PHRASE for name in classes):
        raise UserError(f"the server's reply is not up to {MOST_CLASSES} short phrases; try another --ask-model")
    return classes
