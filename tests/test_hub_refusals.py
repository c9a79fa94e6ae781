"""The hub's own client, against a stand-in on loopback that says no in each of the hub's ways."""

import errno
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
from huggingface_hub import constants

from wordctc.runtime import hub

COMMIT = "a" * 40
NAME = "some/model"


class Hub(BaseHTTPRequestHandler):
    """It has one file. `refusal` is a part of the paths that it refuses, a status and headers."""

    refusal = None

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        status, headers, body = 200, {"X-Repo-Commit": COMMIT, "ETag": "b" * 40}, {}
        if self.refusal and self.refusal[0] in self.path:
            _, status, headers = self.refusal
        elif "/tree/" in self.path:
            body = [{"type": "file", "path": hub.CONFIG, "size": 2, "oid": "b" * 40}]
        elif self.path.startswith("/api/"):
            body = {"id": NAME, "sha": COMMIT}
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def log_message(self, *_):
        pass


def point_at(monkeypatch, port):
    endpoint = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)


@pytest.fixture(autouse=True)
def _hub(tmp_path, monkeypatch):
    for name in ("HF_HUB_CACHE", "HF_TOKEN_PATH"):
        monkeypatch.setattr(constants, name, str(tmp_path / name))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_TOKEN", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        point_at(monkeypatch, server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield
        server.shutdown()


def refusal():
    with pytest.raises(hub.EncoderUnavailableError) as raised:
        hub.read_settings(NAME, None)
    assert "\n" not in str(raised.value)
    return str(raised.value)


GATED, ABSENT = {"X-Error-Code": "GatedRepo"}, {"X-Error-Code": "RepoNotFound"}
BAD_TOKEN = {"X-Error-Message": "Invalid credentials in Authorization header"}


@pytest.mark.parametrize(
    ("answer", "token", "cause"),
    [
        (("/", 401, ABSENT), "", "no such model; for a private one, run `hf auth login`"),
        (("/", 404, ABSENT), "made-up", "no such model; for a private one, your token"),
        (("/resolve/", 401, GATED), "", "gated and needs a valid token"),
        (("/resolve/", 403, GATED), "made-up", "gated, and your account has no access"),
        (("/", 401, BAD_TOKEN), "made-up", "refused your token"),
        (("/", 404, {"X-Error-Code": "RevisionNotFound"}), "", "has no revision"),
        (("/", 403, {}), "", "answered 403 Forbidden"),
    ],
)
def test_a_refusal_is_told_by_its_cause(monkeypatch, answer, token, cause):
    monkeypatch.setattr(Hub, "refusal", answer)
    monkeypatch.setenv("HF_TOKEN", token)
    assert cause in refusal()


def test_no_network_is_told_from_a_refusal(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(monkeypatch, deaf.getsockname()[1])
        assert "cannot be reached" in refusal()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in refusal()


def test_a_full_disk_is_named(monkeypatch):
    full = Mock(side_effect=OSError(errno.ENOSPC, "full"))
    monkeypatch.setattr("huggingface_hub.file_download.http_get", full)
    assert "the disk is too full" in refusal()


def test_what_was_downloaded_needs_no_connection(monkeypatch):
    assert hub.pin(NAME, None) == (NAME, COMMIT)
    monkeypatch.setattr(Hub, "do_HEAD", asked := Mock())
    assert [hub.read_settings(NAME, revision) for revision in (None, COMMIT)] == [{}, {}]
    assert not asked.called
