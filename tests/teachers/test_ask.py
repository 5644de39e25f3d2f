import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import laspy
import numpy as np
import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.core.hub import load_pretrained
from ou3d.language import ask_local
from ou3d.language.ask import asked_scheme, choose_classes, own_phrases
from ou3d.language.ask_server import may_use_proxy
from ou3d.language.knowledge import Concept
from ou3d.settings import Wording

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SECRET = "sk-not-for-logs"
CONCEPTS = [
    Concept(words[0], words, kinds, (), False, (), {}, {"": {}})
    for words, kinds in [(("water",), ("lake", "pond")), (("road",), ()), (("car",), ("van",))]
]


@pytest.fixture(scope="module")
def scorer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ask_local, "load_pretrained", lambda *given: load_pretrained(*given, torch.float32))
        return ask_local.Scorer(SMALL_MODEL, torch.device("cpu"))


def test_one_pass_scores_as_a_pass_for_each_phrase(scorer):
    chat, phrases = [{"role": "user", "content": "roads?"}], ["road", "road marking", "carriageway", "road junction"]
    prompt = scorer.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) + "Mark every"
    start, ends, expected = len(scorer.tokens(prompt)), scorer.tokenizer.convert_tokens_to_ids([",", "."]), []
    for phrase in phrases:
        ids = scorer.tokens(f"{prompt} {phrase}")
        chances = scorer.model(torch.tensor([ids])).logits[0].log_softmax(-1)
        expected.append(sum(chances[n - 1, ids[n]] for n in range(start, len(ids))) + chances[-1, ends].logsumexp(0))
    np.testing.assert_allclose(scorer(chat, "Mark every", phrases), expected, atol=2e-3)


def test_a_real_model_takes_up_a_thing_that_no_concept_names(scorer):
    assert choose_classes("find the cranes", CONCEPTS, scorer) == ["crane"]


@pytest.mark.parametrize(
    ("request_", "scores", "classes"),
    [
        ("what is wet?", {"lake": -2, "pond": -2, "road": -4}, ["water"]),
        ("where to row?", {"lake": -1, "pond": -5}, ["lake"]),
        ("traffic", {"road": -2, "car": -2.5, "traffic": -1.5}, ["road", "car"]),
        ("white vans, please", {"white van": -1, "van": -1.5, "white": -2}, ["white van"]),
        ("Tents, roads and ponds", {"tent": -1, "road": -6, "pond": -9}, ["tent", "road", "pond"]),
    ],
)
def test_choosing(request_, scores, classes):
    assert (
        choose_classes(request_, CONCEPTS, lambda *given: np.array([scores.get(p, -30) for p in given[2]])) == classes
    )


def test_own_phrases_are_singular_and_stop_at_grammar():
    assert own_phrases("The red buses, ferries or grass in boxes?") == [
        "red",
        "bus",
        "red bus",
        "ferry",
        "grass",
        "box",
    ]


@pytest.mark.parametrize("wording", [Wording(ask=" ? "), Wording(ask="car " * 200), Wording(ask="car", find="car")])
def test_a_bad_request_is_refused(wording):
    with pytest.raises(UserError):
        asked_scheme(wording)


def completion(content):
    return json.dumps({"choices": [{"message": {"content": content}}]}).encode()


class Mock(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.seen.append((self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
        time.sleep(server.pause)
        self.send_response(server.status, SECRET)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        for piece in server.pieces:
            self.wfile.write(piece)
            time.sleep(server.drip)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OU3D_API_KEY", SECRET)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        vars(mock).update(seen=[], status=200, pause=0, drip=0, pieces=[completion('["tree", "building"]')])
        mock.url, mock.handle_error = f"http://127.0.0.1:{mock.server_port}/v1", lambda *_: None
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def ask(url, timeout=30):
    return asked_scheme(Wording(ask='say "hi"\n', ask_model="big", ask_url=url, ask_timeout=timeout))


@pytest.fixture
def proxy(server, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        vars(mock).update(seen=[], status=200, pause=0, drip=0, pieces=server.pieces)
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        for name in "http_proxy", "https_proxy":
            monkeypatch.setenv(name, f"http://127.0.0.1:{mock.server_port}")
        yield mock
        mock.shutdown()


@pytest.mark.parametrize("key", [SECRET, ""])
def test_a_server_on_this_machine_is_asked_directly(server, proxy, key, monkeypatch):
    monkeypatch.setenv("OU3D_API_KEY", key)
    ask(server.url)
    assert len(server.seen) == 1 and not proxy.seen


def test_a_proxy_carries_https_without_seeing_the_key(server, proxy, monkeypatch):
    monkeypatch.setattr("ou3d.language.ask_server.may_use_proxy", lambda *_: True)  # as if it were far away
    proxy.status = 403
    with pytest.raises(UserError, match="could not be asked"):
        ask(server.url.replace("http", "https"))
    ((target, headers, _),) = proxy.seen
    assert target == f"127.0.0.1:{server.server_port}" and SECRET not in str(headers)


def test_a_proxy_is_for_other_machines_and_never_for_a_key_in_the_clear():
    for host in "localhost", "LOCALHOST.", "llm.localhost", "127.0.0.2", "[::1]", "0.0.0.0", socket.gethostname():
        assert not may_use_proxy(f"https://{host}:8000/v1", has_key=False)
    assert may_use_proxy("https://llm.example/v1", has_key=True)
    assert may_use_proxy("http://llm.example/v1", has_key=False)
    assert not may_use_proxy("http://llm.example/v1", has_key=True)


def test_a_server_is_asked_and_understood(server):
    server.pieces = [completion('Maybe [1]?\n```json\n["Road", "foot_path", "road"]\n```')]
    scheme = ask(server.url + "/")
    assert (scheme.names, scheme.exhaustive) == (("road", "foot path"), False)
    ((path, headers, body),) = server.seen
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {SECRET}")
    assert (json.loads(body)["model"], json.loads(body)["messages"][-1]["content"]) == ("big", 'say "hi"')


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"status": 401, "pieces": [SECRET.encode()]}, "OU3D_API_KEY"),
        ({"status": 500}, "status 500"),
        ({"status": 302}, "final address"),
        ({"status": 307}, "final address"),
        ({"pause": 1}, "--ask-timeout"),
        ({"drip": 0.05, "pieces": [b" "] * 100}, "--ask-timeout"),
        ({"pieces": [b" " * 2**21]}, "over the limit"),
        ({"pieces": [f"<html>{SECRET}".encode()]}, "no list"),
        ({"pieces": [b'{"choices": []}']}, "no list"),
        ({"pieces": [completion(None)]}, "no list"),
        ({"pieces": [completion("roads, I think")]}, "no list"),
        ({"pieces": [completion("[1, 2]")]}, "no list"),
        ({"pieces": [completion("[]")]}, "nothing to mark"),
        ({"pieces": [completion('["\\u001b[2J"]')]}, "no list"),
        ({"pieces": [completion('["bell\\u0007"]')]}, "short phrases"),
    ],
)
def test_a_bad_reply_is_one_line_without_the_key(server, behaviour, message):
    vars(server).update(behaviour)
    with pytest.raises(UserError, match=message) as raised:
        ask(server.url, 0.4 if "timeout" in message else 30)
    assert SECRET not in str(raised.value) and "\n" not in str(raised.value)
    assert len(server.seen) <= 1


def test_mistakes_are_refused_before_anything_is_sent(server, monkeypatch):
    for url in (server.url.removeprefix("http://"), server.url.replace("//", "//me:secret@"), ""):
        with pytest.raises(UserError, match="is not like"):
            ask(url)
    with pytest.raises(UserError, match="--ask-model"):
        asked_scheme(Wording(ask="cars", ask_url=server.url))
    monkeypatch.setenv("OU3D_API_KEY", f"{SECRET}\nmore")
    with pytest.raises(UserError, match="the key alone"):
        ask(server.url)
    assert not server.seen


def test_a_server_that_is_down(server):
    with socket.socket() as silent, pytest.raises(UserError, match="that it is running"):
        silent.bind(("127.0.0.1", 0))
        ask(f"http://127.0.0.1:{silent.getsockname()[1]}/v1")


def test_the_classes_are_announced(server, caplog):
    with caplog.at_level("INFO", "ou3d"):
        ask(server.url)
    assert caplog.messages == ["looking for tree, building"]


def test_ask_labels_as_find_does(ou3d, chain, server, tmp_path):
    features, asked, found = chain / "town.features.h5", tmp_path / "asked.las", tmp_path / "found.las"
    ou3d("query", features, "-o", asked, "--ask", "what is tall?", "--ask-url", server.url, "--ask-model", "big")
    ou3d("query", features, "-o", found, "--find", "tree,building")
    labels = laspy.read(asked).ou3d_label
    assert set(labels) == {0, 1, 2} and np.array_equal(labels, laspy.read(found).ou3d_label)
    assert SECRET.encode() not in asked.read_bytes()
