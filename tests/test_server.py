"""The real server on loopback, driven by OpenAI's own client and by a WebSocket client."""

import io
import json
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import openai
import pytest
from openai.types import Model
from openai.types.audio import Transcription, TranscriptionVerbose
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum, pcm, phrases, wav, write_audio
from starlette.testclient import TestClient, WebSocketDenialResponse
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import wordctc
from benchmarks.servers import started
from wordctc import audio
from wordctc.recognition.decoder import WithPhones
from wordctc.recognizers.word_head.search import WordHead
from wordctc.server.app import build_app
from wordctc.server.limits import Limits
from wordctc.server.service import Service

ROUTE = "/v1/audio/transcriptions"
FOX = wav(hum("fox sings"))
LONG = wav(np.tile(phrases(HUMMED), 6))  # over a minute
EOF = '{"eof" : 1}'

pytestmark = pytest.mark.usefixtures("lengthy")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(STORED_MODEL, tmp_path_factory.mktemp("served") / "hummer")
    (folder / "added.jsonl").write_text("")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return wordctc.load(folder)


@pytest.fixture(scope="module")
def server(folder):
    limits = {"upload-mb": 3, "audio-minutes": 2, "words": 50, "requests": 4, "streams": 2}
    flags = [f"--max-{name}={value}" for name, value in limits.items()]
    with started("--model", folder, *flags) as server:
        yield server
        server.process.terminate()
        assert server.process.communicate()[1] == ""  # no traceback, and no client's words
        assert server.process.returncode == 0


@pytest.fixture(autouse=True)
def _leave_no_place_taken(server):
    yield
    until(lambda: not any(server.metric("wordctc_active", kind=k) for k in ("request", "stream")))


@pytest.fixture
def transcribe(server):
    create = server.client().audio.transcriptions.create
    return lambda file=FOX, **fields: create(model="whisper-1", file=file, **fields)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def refusal(call, *arguments, **fields):
    with pytest.raises(openai.APIStatusError) as raised:
        call(*arguments, **fields)
    return raised.value.status_code, raised.value.code, raised.value.param


def upload(server, content=FOX, withheld=0):
    """A connection on which a request has been sent but for its last bytes, and those."""
    request = server.http.build_request("POST", ROUTE, files={"file": content})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    whole = f"POST {ROUTE} HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    connection = socket.create_connection((request.url.host, request.url.port), timeout=60)
    connection.sendall(whole[: len(whole) - withheld])
    return connection, whole[len(whole) - withheld :]


def dial(server, key=None):
    return connect(f"ws{server.url[4:]}/?api_key={key or server.key}", proxy=None)


def configure(stream, **config):
    stream.send(json.dumps({"config": {"sample_rate": 16_000} | config}))


def ask(stream, message):
    stream.send(message)
    return json.loads(stream.recv(60))


def talk(stream, samples):
    """As vosk-server's own test client does: a fifth of a second, and wait for its reply."""
    content = pcm(samples)
    return [ask(stream, content[i : i + 6400]) for i in range(0, len(content), 6400)]


def closing(stream):
    with pytest.raises(ConnectionClosed) as raised:
        stream.recv(60)
    return raised.value.rcvd.code, raised.value.rcvd.reason


def test_each_response_format_holds_what_the_library_gives(transcribe, model):
    expected = model.transcribe(LONG)
    plain = transcribe(LONG)
    assert Transcription.model_validate(plain.to_dict()).text == expected.text
    assert plain.usage.seconds == np.ceil((len(LONG) - 78) / 32_000)
    assert transcribe(response_format="text") == "fox sings\n"
    assert transcribe(response_format="srt") == wordctc.to_srt(model.transcribe(FOX))
    assert transcribe(response_format="vtt") == wordctc.to_vtt(model.transcribe(FOX))
    both = ["word", "segment"]
    verbose = transcribe(LONG, response_format="verbose_json", timestamp_granularities=both)
    verbose = TranscriptionVerbose.model_validate(verbose.to_dict())
    times = [(word.text, word.start, word.end) for word in expected.words]
    assert [(word.word, word.start, word.end) for word in verbose.words] == times
    assert "".join(segment.text for segment in verbose.segments).strip() == expected.text
    by_default = transcribe(response_format="verbose_json", language="en", temperature=0)
    assert (by_default.words, len(by_default.segments)) == (None, 1)
    assert by_default.language == "unknown"  # this model cannot tell, whatever the client says


def test_silence_gives_empty_text(transcribe):
    silent = transcribe(wav(np.zeros(16_000)), response_format="verbose_json")
    assert (silent.text, silent.segments, silent.duration) == ("", [], 1.0)


def test_a_streamed_result_comes_chunk_by_chunk(transcribe, model):
    *deltas, done = transcribe(LONG, stream=True)
    assert [event.type for event in deltas] == ["transcript.text.delta"] * len(deltas)
    assert len(deltas) >= 3
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text == model.transcribe(LONG).text


def test_the_one_model_is_listed(server):
    (listed,) = server.client().models.list()
    assert Model.model_validate(listed.to_dict()).id == "hummer"
    assert server.client().models.retrieve("whisper-1") == listed


def test_words_come_in_any_of_four_fields(transcribe, server):
    assert transcribe(extra_body={"hotwords": "Zorro, foX"}).text == "foX sings"
    assert transcribe(keywords=["FOX :1"]).text == "FOX sings"
    assert transcribe(prompt="Tell me what foX does.").text == "foX sings"
    listed = transcribe(prompt="foX", extra_body={"words": "# names\r\nsinGs :0\r\n北京"})
    assert (listed.text, list(listed.refused_words)) == ("foX sinGs", ["北京"])
    sheet = "\ufeffword;boost\r\nFOX;1\r\n".encode()
    assert (
        server.http.post(ROUTE, files={"file": FOX, "words": sheet}).json()["text"] == "FOX sings"
    )


def test_one_requests_words_never_reach_another(transcribe):
    spellings = ["FOX", "fox", "FoX", "fOX"] * 6

    def heard(spelling):
        return transcribe(extra_body={"words": f"{spelling} :1"} if spelling != "fox" else {}).text

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(heard, spellings)) == [f"{each} sings" for each in spellings]


def test_a_list_that_is_sent_again_is_not_compiled_again(transcribe, server):
    before = server.metric("wordctc_lists_compiled_total")
    for prompt in ("", "", "Jay"):
        transcribe(prompt=prompt, extra_body={"words": "Once :-9\nTwice :-9"})
    assert server.metric("wordctc_lists_compiled_total") == before + 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("content", [b"", b"not audio", FOX[:9000], LONG[:-99_000]], ids=len)
def test_broken_audio_is_a_400(transcribe, content, stream):
    assert refusal(transcribe, content, stream=stream) == (400, "invalid_audio", "file")


def test_a_wrong_field_is_named(transcribe, server):
    assert refusal(transcribe, response_format="diarized_json")[::2] == (400, "response_format")
    assert refusal(transcribe, response_format="srt", stream=True)[::2] == (400, "stream")
    assert refusal(transcribe, keywords=["Fox :loud"])[0] == 400
    with pytest.raises(openai.BadRequestError, match=r"\bwords:2: the boost"):
        transcribe(extra_body={"words": "Jay\nFox :loud"})
    for response, status in [
        (server.http.post(ROUTE, json={"file": "a.wav"}), 400),
        (
            server.http.post(ROUTE, content=b"x", headers={"Content-Type": "multipart/form-data"}),
            400,
        ),
        (server.http.get(ROUTE), 405),
        (server.http.post("/v1/audio/translations"), 404),
    ]:
        assert response.status_code == status
        assert response.json()["error"].keys() == {"message", "type", "param", "code"}


def test_no_request_names_a_file_or_a_model(transcribe, server, tmp_path):
    path, words = write_audio(tmp_path / "a.wav", hum("red fox runs")), tmp_path / "words.txt"
    words.write_text("FOX :1")
    assert server.http.post(ROUTE, data={"file": str(path)}).status_code == 400
    playlist = f"ffconcat version 1.0\nfile {path}\n".encode()
    assert refusal(transcribe, ("list.ffconcat", playlist))[0] == 400
    named = {"model": str(tmp_path), "words": str(words)}
    assert "FOX" not in transcribe((str(path), FOX), extra_body=named).text


def test_what_is_too_large_is_a_413(transcribe, server):
    assert refusal(transcribe, bytes(4 * 2**20))[:2] == (413, "upload_too_large")
    unsized = server.http.build_request("POST", ROUTE, files={"file": bytes(4 * 2**20)})
    kind = {"Content-Type": unsized.headers["Content-Type"]}
    assert server.http.post(ROUTE, content=iter([unsized.read()]), headers=kind).status_code == 413
    for container in ("flac", "mp3"):  # the second states no length that can be trusted
        long = write_audio(io.BytesIO(), np.zeros(8000 * 130), 8000, container=container)
        assert refusal(transcribe, long.getvalue())[:2] == (413, "audio_too_long")
    names = [f"fox{'y' * n}" for n in range(51)]
    for fields in ({"keywords": names}, {"extra_body": {"words": "\n".join(names)}}):
        assert refusal(transcribe, **fields)[:2] == (413, "list_too_long")
    assert refusal(transcribe, prompt="a" * 300_000)[:2] == (413, "list_too_long")


def test_an_upload_is_decoded_no_further_and_no_more_often_than_it_must_be(model, monkeypatch):
    decoded, stream = [], audio.stream

    def counted(source):
        for block in stream(source):
            decoded.append(len(block) / audio.SAMPLE_RATE)
            yield block

    monkeypatch.setattr(audio, "stream", counted)
    client = TestClient(build_app(Service(model, "hummer", Limits(audio_minutes=4), 16_000), None))
    assert client.post(ROUTE, files={"file": FOX}).json()["text"] == "fox sings"
    assert sum(decoded) == pytest.approx(len(hum("fox sings")) / audio.SAMPLE_RATE)
    long = write_audio(io.BytesIO(), np.zeros(8000 * 300), 8000, container="flac")
    assert client.post(ROUTE, files={"file": long.getvalue()}).status_code == 413
    assert sum(decoded) < 120


def test_only_the_health_check_needs_no_key(server):
    assert refusal(server.client("wrong").models.list)[:2] == (401, "invalid_api_key")
    for route, status in {
        "/health": 200,
        "/metrics": 401,
        "/v1/models?api_key=sesame": 401,
    }.items():
        assert server.http.get(route, headers={"Authorization": ""}).status_code == status
    with pytest.raises(InvalidStatus, match="401"), dial(server, "wrong"):
        pass
    header = {"Authorization": f"Bearer {server.key}"}
    with connect(f"ws{server.url[4:]}", additional_headers=header, proxy=None) as stream:
        assert ask(stream, EOF) == {"text": ""}


def test_a_full_server_refuses_and_still_answers_those_it_accepted(transcribe, server):
    held = [upload(server, withheld=100) for _ in range(4)]
    until(lambda: server.metric("wordctc_active", kind="request") == 4)
    with pytest.raises(openai.InternalServerError) as raised:
        transcribe()
    assert (raised.value.status_code, raised.value.response.headers["Retry-After"]) == (503, "1")
    assert server.metric("wordctc_answers_total", kind="request", status="503") == 1
    for connection, rest in held:
        with connection:
            connection.sendall(rest)
            assert connection.recv(12) == b"HTTP/1.1 200"
    with dial(server), dial(server), pytest.raises(InvalidStatus, match="503"), dial(server):
        pass


@pytest.mark.parametrize("withheld", [0, 100])
def test_a_client_that_vanishes_frees_its_work(server, withheld):
    def counts():
        left = server.metric("wordctc_answers_total", kind="request", status="499")
        return left, server.metric("wordctc_audio_seconds_total", kind="request")

    left, seconds = counts()
    upload(server, LONG, withheld)[0].close()
    until(lambda: counts() == (left + 1, seconds))


def test_a_stream_follows_vosks_protocol(server, model):
    with dial(server) as stream:
        configure(stream, model="elsewhere")
        replies = talk(stream, np.concatenate([phrases(HUMMED[:2]), hum(HUMMED[2])]))
        replies.append(ask(stream, EOF))
        assert closing(stream) == (1000, "")
    results = [reply for reply in replies if reply.keys() != {"partial"}]
    assert [result["text"] for result in results] == HUMMED[:3]
    assert any(reply.get("partial") for reply in replies)
    for result in results:
        assert [word["word"] for word in result["result"]] == result["text"].split()
        assert all(word.keys() == {"conf", "start", "end", "word"} for word in result["result"])


def test_a_streams_rate_is_8000_unless_it_says_otherwise(server):
    with dial(server) as stream:
        talk(stream, np.concatenate([np.zeros(8000 * 5), hum("fox sings", 8000)]))
        assert ask(stream, EOF)["result"][-1]["end"] == pytest.approx(6, abs=0.3)


def test_a_phrase_list_adds_words_until_it_is_replaced(server):
    with dial(server) as stream, dial(server) as other:
        configure(stream, phrase_list=["FOX :1", "[unk]"], words=0)
        configure(other, max_alternatives=3)
        for each in (stream, other):
            talk(each, hum("fox sings"))
        assert ask(stream, '{"reset" : 1}') == {"text": "FOX sings"}
        best, *others = ask(other, EOF)["alternatives"]
        assert (best["text"], len(best["result"]), len(others)) == ("fox sings", 2, 2)
        configure(stream, phrase_list=["北京"])
        assert list(talk(stream, hum("fox sings"))[0]["refused_words"]) == ["北京"]
        assert ask(stream, EOF) == {"text": "fox sings"}


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        ("hello", 1008, "Invalid JSON"),
        ("{}", 1008, "config, reset or eof"),
        ('{"config": {"sample_rate": 16}}', 1008, "config.sample_rate"),
        ('{"config": {"sample_rate": 16000}}', 1008, "cannot change"),
        ('{"config": {"phrase_list": "fox"}}', 1008, "config.phrase_list"),
        (json.dumps({"config": {"phrase_list": ["fox"] * 51}}), 1009, "the limit is 50"),
        (bytes(300_000), 1009, "limit"),
    ],
    ids=range(7),
)
def test_a_wrong_message_closes_the_stream_with_its_cause(server, message, code, cause):
    with dial(server) as stream:
        ask(stream, b"\0")
        stream.send(message)
        given, reason = closing(stream)
    assert given == code
    assert cause in reason


def test_only_an_allowed_origin_may_read_answers_and_a_rate_can_be_assumed(server, folder):
    page, asks = "app://obsidian.md", {"Access-Control-Request-Method": "POST", "Authorization": ""}

    def allowed(server, origin):
        before = server.http.options(ROUTE, headers={"Origin": origin} | asks)
        answer = server.http.post(ROUTE, files={"file": b"junk"}, headers={"Origin": origin})
        return [each.headers.get("Access-Control-Allow-Origin") for each in (before, answer)]

    assert allowed(server, page) == [None, None]
    with started("--model", folder, "--allow-origin", f"{page}/", "--sample-rate", 16_000) as other:
        assert allowed(other, page) == [page, page]
        assert allowed(other, "https://example.com") == [None, None]
        with dial(other) as stream:
            talk(stream, hum("fox sings"))
            assert ask(stream, EOF)["text"] == "fox sings"


@pytest.mark.parametrize(
    ("origin", "allowed", "let_in"),
    [
        (None, [], True),
        ("http://testserver", [], True),  # the server's own host, as websocket-client sends it
        ("http://testserver:3000", [], False),
        ("https://example.com", [], False),
        ("null", [], False),
        ("https://example.com", ["app://obsidian.md"], False),
        ("app://obsidian.md", ["app://obsidian.md"], True),
        ("https://example.com", ["*"], True),
    ],
)
def test_a_page_may_post_or_stream_only_if_its_origin_is_allowed(model, origin, allowed, let_in):
    app = build_app(Service(model, "hummer", Limits(), 16_000), None, allowed)
    client = TestClient(app, headers={"Origin": origin} if origin else {})
    assert client.post(ROUTE, files={"file": FOX}).status_code == (200 if let_in else 403)
    assert client.get("/health").status_code == 200
    if let_in:
        with client.websocket_connect("/") as stream:
            stream.send_text(EOF)
            assert stream.receive_json()["text"] == ""
    else:
        with pytest.raises(WebSocketDenialResponse) as raised, client.websocket_connect("/"):
            pass
        assert raised.value.status_code == 403
        assert raised.value.json()["error"]["code"] == "origin_not_allowed"


@pytest.mark.parametrize(
    ("host", "key", "allowed", "loopback", "let_in"),
    [
        ("localhost:8000", None, [], "127.0.0.1", True),
        ("[::1]:8000", None, [], "::1", True),
        ("My-Laptop:8000", None, [], "my-laptop", True),
        ("example.com:8000", None, [], "127.0.0.1", False),
        ("localhost.example.com", None, [], "127.0.0.1", False),
        ("127.0.0.1.example.com", None, [], "127.0.0.1", False),
        ("example.com", None, ["https://example.com"], "127.0.0.1", True),  # behind a proxy
        ("example.com", "secret", [], "127.0.0.1", True),
        ("example.com", None, [], None, True),
    ],
)
def test_with_no_key_a_server_on_loopback_refuses_a_foreign_host(
    model, host, key, allowed, loopback, let_in
):
    app = build_app(Service(model, "hummer", Limits(), 16_000), key, allowed, loopback)
    headers = {"Host": host, "Origin": f"http://{host}", "Authorization": f"Bearer {key}"}
    client = TestClient(app, headers=headers)
    answers = client.post(ROUTE, files={"file": FOX}), client.get("/metrics")
    assert [answer.status_code for answer in answers] == [200 if let_in else 403] * 2
    if not let_in:
        with pytest.raises(WebSocketDenialResponse) as raised, client.websocket_connect("/"):
            pass
        assert raised.value.json()["error"]["code"] == "host_not_allowed"


def test_a_client_that_stalls_is_dropped_with_its_last_words(folder):
    with started("--model", folder, "--max-stall-seconds", 2) as server:
        with upload(server, withheld=100)[0] as connection, dial(server) as stream:
            configure(stream)
            ask(stream, pcm(hum("fox sings")))
            assert json.loads(stream.recv(60))["text"] == "fox sings"
            assert closing(stream) == (1008, "nothing came for 2 s")
            assert connection.recv(12) == b"HTTP/1.1 408"
        until(lambda: not server.metric("wordctc_active", kind="request"))


def test_sigterm_finishes_what_was_accepted(folder):
    with started("--model", folder) as server:
        connection, rest = upload(server, withheld=100)
        with connection, dial(server) as stream:
            configure(stream)
            talk(stream, hum("fox sings"))
            server.process.send_signal(signal.SIGTERM)
            until(lambda: server.http.get("/health").status_code == 503)
            assert server.http.post(ROUTE, files={"file": FOX}).status_code == 503
            assert json.loads(stream.recv(60))["text"] == "fox sings"
            assert closing(stream)[0] == 1012
            connection.sendall(rest)
            assert b'"text":"fox sings"' in connection.makefile("rb").read()
        assert server.process.wait(60) == 0


def test_a_server_that_cannot_start_says_why(cli, server, folder, monkeypatch):
    taken = cli("serve", "--model", folder, "--port", server.url.rpartition(":")[2])
    assert (taken.status, taken.err.count("\n")) == (1, 1)
    assert "cannot listen on 127.0.0.1" in taken.err
    assert cli("serve", "--port", 0, "--max-stall-seconds", "nan").status == 2
    assert "with no path" in cli("serve", "--allow-origin", "example.com").err
    assert "in Hz" in cli("serve", "--sample-rate", 16).err
    monkeypatch.setenv("WORDCTC_API_KEY", "")
    assert "WORDCTC_API_KEY is empty" in cli("serve", "--port", 0).err


@pytest.fixture
def inside(folder):
    """A model, and a client of a server for it in this process."""
    model = wordctc.load(folder)
    app = build_app(Service(model, "hummer", Limits(), 16_000), None)
    return model, TestClient(app, raise_server_exceptions=False)


def test_what_a_client_sends_never_reaches_the_disk(inside, tmp_path, monkeypatch):
    model, client = inside
    model.head.row_tables().prepare()
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path))
    monkeypatch.setattr("wordctc.vocabulary.tables.EXACT_UP_TO", 2)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))  # so that any use fails
    lines = ["FOX :1", "Jaye", "Owle", "Wrenn"]
    answer = client.post(ROUTE, files={"file": LONG, "words": "\n".join(lines).encode()})
    assert list(tmp_path.iterdir()) == []
    assert "FOX" in answer.json()["text"] == model.transcribe(LONG, add_words=lines).text


@pytest.mark.parametrize("error", [IndexError("a bug"), wordctc.InputError("damaged weights")])
def test_a_failure_in_decoding_is_the_servers_own(inside, monkeypatch, error):
    _, client = inside
    monkeypatch.setattr(WordHead, "recognize", Mock(side_effect=error))
    answer = client.post(ROUTE, files={"file": FOX})
    assert (answer.status_code, answer.json()["error"]["type"]) == (500, "server_error")
    with client.websocket_connect("/") as stream:
        stream.send_bytes(pcm(hum("fox sings")))
        stream.send_text(EOF)
        while (message := stream.receive())["type"] != "websocket.close":
            assert "partial" in message["text"]
    assert message["code"] == 1011


def test_a_language_steers_a_model_that_has_a_choice(inside, monkeypatch):
    (_, client), decode = inside, WithPhones.recognize

    def answer(language):
        fields = {"language": language, "response_format": "verbose_json"}
        return client.post(ROUTE, files={"file": FOX}, data=fields).json()

    def telling(backend, frames, language):
        found = decode(backend, frames, language)
        return replace(found, transcript=replace(found.transcript, language=language.code or "es"))

    assert answer("xx")["text"] == "fox sings"
    monkeypatch.setattr(wordctc.Recognizer, "languages", ("es", "pt"))
    monkeypatch.setattr(WithPhones, "recognize", telling)
    assert [answer(tag)["language"] for tag in ("pt-BR", "auto", "")] == ["pt", "es", "es"]
    assert answer("xx")["error"]["param"] == "language"
    for possible, expected in [(["pt"], "pt"), (["pt", "es"], "es")]:
        fields = {"languages[]": possible, "response_format": "verbose_json"}
        assert client.post(ROUTE, files={"file": FOX}, data=fields).json()["language"] == expected


def test_a_weight_is_taken_off_its_term_and_the_client_is_told(transcribe, server):
    for fields in ({"hotwords": "foX:20"}, {"keywords": ["foX:2.5"]}, {"words": "foX:20"}):
        for _ in range(2):  # the second comes from the cache
            answer = transcribe(extra_body=fields | {"prompt": "sinGs :1"})
            assert answer.text == "foX sinGs" and "without its weight" in answer.notices[0]
    assert "notices" not in transcribe(extra_body={"hotwords": "foX :2"}).to_dict()
    with dial(server) as stream:
        configure(stream, phrase_list=["foX:20"])
        assert "without its weight" in ask(stream, EOF)["notices"][0]


def test_the_shipped_model_learns_a_word_from_a_prompt_and_from_a_phrase_list(english):
    with started() as server:
        create = server.client().audio.transcriptions.create
        prompt = "A call about anticoagulants such as apixaban."
        plain, prompted = (create(model="x", file=SAMPLE, prompt=p).text for p in ("", prompt))
        with dial(server) as stream:
            configure(stream, phrase_list=["apixaban"])
            replies = [*talk(stream, audio.read(SAMPLE)), ask(stream, EOF)]
    assert plain == english.transcribe(SAMPLE).text
    assert prompted.endswith("to apixaban last week")
    assert "".join(reply.get("text", "") for reply in replies) == prompted
