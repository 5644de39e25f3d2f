"""Downloads, from a hub on loopback that can be made to fail."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.core.hub import Space, load_pretrained
from ou3d.encoders.phrases import Phrases

COMMIT = "c" * 40
FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"[]",
    "model-00001-of-00002.safetensors": b"one",
    "model-00002-of-00002.safetensors": b"two",
    "pytorch_model.bin": b"the same again",
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        self.server.asked.append(name)
        listing = [{"type": "file", "path": key, "size": len(data), "oid": etag(data)} for key, data in FILES.items()]
        body = FILES.get(name) or json.dumps(listing if "/tree/" in path else {"id": "a/b", "sha": COMMIT}).encode()
        self.send_response(403 if name == self.server.withheld else 200)
        for header in {"Content-Length": len(body), "ETag": f'"{etag(body)}"', "X-Repo-Commit": COMMIT}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def etag(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.withheld = [], None
        server.env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        server.env |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "no_proxy": "127.0.0.1"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def find(hub, model="a/b", first="", **env):
    """In a process of its own, as the hub's client reads its settings once."""
    code = f"{first}\nfrom ou3d.core.hub import *; print(*(file.name for file in model_folder({model!r}).iterdir()))"
    return subprocess.run([sys.executable, "-c", code], env=os.environ | hub.env | env, capture_output=True, text=True)


@pytest.mark.parametrize("withheld", ["tokenizer.json", "model-00002-of-00002.safetensors"])
def test_a_partial_download_is_refused_and_then_completed(hub, withheld):
    hub.withheld = withheld
    assert "ou3d models --fetch" in find(hub).stderr
    assert "ou3d models --fetch" in find(hub, HF_HUB_OFFLINE="1").stderr
    hub.withheld = None
    assert set(find(hub).stdout.split()) == FILES.keys() - {"pytorch_model.bin"}
    hub.asked.clear()
    assert find(hub).returncode == 0 and not hub.asked


def test_a_commit_is_fetched_without_asking_for_the_main_branch(hub):
    assert "config.json" in find(hub, f"a/b@{COMMIT}").stdout and "main" not in hub.asked


def test_a_timeout_that_means_never_is_taken(hub):
    assert "config.json" in find(hub, HF_HUB_ETAG_TIMEOUT=str(10**10)).stdout


def test_a_cache_with_no_room_is_named_as_the_cause(hub):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert "set $HF_HOME to another folder" in find(hub, first=no_room).stderr


def test_listing_downloads_nothing(ou3d, hub):
    report = json.loads(ou3d("models", "a/b", "--regions", "sam", "--ask", "roads?", "--json", env=hub.env))
    assert [(row["role"], row["folder"]) for row in report] == [
        (role, None) for role in ("encoder", "regions", "language", "named")
    ]
    assert not hub.asked


def test_after_fetching_a_query_needs_no_model(ou3d, chain, hub, tmp_path):
    words, cache = ("--classes", "tree,roof", "--no-priors"), {"OU3D_CACHE": str(tmp_path / "cache")}
    assert "MB" in ou3d("models", "--fetch", *words, env=cache)
    before = sorted(tmp_path.rglob("*.npy"))
    ou3d("query", chain / "town.features.h5", *words, "-o", tmp_path / "out.laz", env=cache | hub.env)
    assert before == sorted(tmp_path.rglob("*.npy")) and not hub.asked


def test_missing_weights_are_not_made_up(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    Dinov2Model(Dinov2Config(hidden_size=12, num_hidden_layers=1, image_size=28)).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="lacks weights"):
        load_pretrained("AutoModel", str(tmp_path), torch.device("cpu"), num_hidden_layers=2)
    with pytest.raises(UserError, match="does not read text"):
        Phrases(Space.of(str(tmp_path)))(["car"])
