"""The server beside the encoder and the command line: `python -m benchmarks.server_load CORPORA`.

The parts are latency, streams, and throughput with overload after it; by default, all. Clients run
on the same cores as the server.
"""

import io
import itertools
import json
import random
import subprocess
import tempfile
import time
import uuid
import wave
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openai
from websockets.sync.client import connect

from benchmarks.lists import Lists
from benchmarks.live_audio import joined
from benchmarks.processes import WORDCTC
from benchmarks.servers import Server, started
from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.encoding import preload
from wordctc.recognition.loading import load
from wordctc.text.spelling import words_of

MANIFEST = Path("data/dev-quarter.jsonl")
CLIENTS = 8
CLIP_SECONDS, CLIPS = 5, 30
STREAM_SECONDS = 40
ALONE = "The encoder alone"


class Clip(NamedTuple):
    path: Path
    seconds: float
    words: list[str]
    expected: str = ""  # from the command line


class Answer(NamedTuple):
    clip: Clip
    text: str | None  # None for a refusal
    seconds: float


def latency(server: Server, lists: Lists, given: Namespace) -> None:
    (medians,) = latencies([server], lists, CLIPS)
    print(f"| A {CLIP_SECONDS} s clip | Median ms | Times the encoder |\n|---|---|---|")
    for name, seconds in medians.items():
        print(f"| {name} | {1000 * seconds:.0f} | {seconds / medians[ALONE]:.2f} |", flush=True)


def latencies(servers: Sequence[Server], lists: Lists, count: int) -> list[dict[str, float]]:
    """Each server's median seconds for one request, in turn with the bare encoder on its clip."""
    model, clients, rng = load(), [server.client() for server in servers], random.Random(0)
    preload(model.encoder)
    size, times = CLIP_SECONDS * SAMPLE_RATE, [defaultdict(list) for _ in servers]
    clips = (clip[:size] for u in read_manifest(MANIFEST) if len(clip := u.read()) >= size)
    with model.sparing_cores():
        for samples in itertools.islice(clips, count):
            fresh, content = "\n".join(rng.sample(lists.rare, 1000)), _wav(samples)
            cases = {"1,000 fresh words": fresh, "The same words again": fresh, "No words": ""}
            began = time.perf_counter()
            model.encoder.encode(samples)
            alone = time.perf_counter() - began
            for client, own in zip(clients, times, strict=True):
                own[ALONE].append(alone)
                for name, words in cases.items():
                    began, body = time.perf_counter(), {"words": words}
                    client.audio.transcriptions.create(model="x", file=content, extra_body=body)
                    own[name].append(time.perf_counter() - began)
    return [{name: np.median(seconds) for name, seconds in own.items()} for own in times]


def streams(server: Server, lists: Lists, given: Namespace) -> None:
    """As many as it takes by default, each in real time, and waiting for every reply."""

    def talk(samples: Samples) -> tuple[list[float], int]:
        delays, partials, size = [], set(), SAMPLE_RATE // 5
        with connect(f"ws{server.url[4:]}/?api_key={server.key}", proxy=None) as stream:
            stream.send(json.dumps({"config": {"sample_rate": SAMPLE_RATE}}))
            began = time.perf_counter()
            for stop in range(size, len(samples), size):
                time.sleep(max(0.0, began + stop / SAMPLE_RATE - time.perf_counter()))
                stream.send(_pcm(samples[stop - size : stop]))
                if "result" in (reply := json.loads(stream.recv())):
                    delays.append(time.perf_counter() - began - reply["result"][-1]["end"])
                partials.add(reply.get("partial") or "")
        return delays, len(partials) - 1

    speech = joined(CLIENTS * STREAM_SECONDS / 60).samples
    with ThreadPoolExecutor(CLIENTS) as pool:
        delays, partials = zip(*pool.map(talk, np.array_split(speech, CLIENTS)), strict=True)
    median, high = np.percentile(seconds := np.concatenate(delays), [50, 90])
    print(f"\n{CLIENTS} streams: {len(seconds)} results and {sum(partials)} partial ones")
    print(f"From a phrase's last word: median {median:.2f} s, 90th percentile {high:.2f} s")


def throughput(server: Server, lists: Lists, given: Namespace) -> None:
    clips, baseline = _command_line(_with_lists(lists), given.baseline_seconds)
    client, order, answers = server.client(), itertools.cycle(clips), list[Answer]()

    def ask(clip: Clip) -> Answer:
        words = "\n".join([f"# {uuid.uuid4()}", *clip.words])  # so that none is in the cache
        began, content, text = time.perf_counter(), clip.path.read_bytes(), None
        try:
            create = client.audio.transcriptions.create
            text = create(model="x", file=content, extra_body={"words": words}).text
        except openai.APIStatusError as error:
            assert error.status_code == 503, error
        return Answer(clip, text, time.perf_counter() - began)

    def keep_asking() -> None:
        while time.perf_counter() < began + given.seconds:
            answers.append(ask(next(order)))

    began, gigabytes = time.perf_counter(), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(keep_asking) for _ in range(CLIENTS)]
        while wait(running, given.seconds / 10).not_done:
            gigabytes.append(server.metric("process_resident_memory_bytes") / 1e9)
    for each in running:
        each.result()  # a lost answer is an exception
    took = time.perf_counter() - began
    print(f"\nThe command line: {baseline:.1f} times real time, over {len(clips)} utterances")
    _report(f"{CLIENTS} clients", answers, took, baseline)
    print("GB after each tenth:", *(f"{size:.2f}" for size in gigabytes), flush=True)

    interval, began, asked = took / len(answers) / 3, time.perf_counter(), []
    with ThreadPoolExecutor(100) as pool:
        for count in range(round(given.overload_seconds / interval)):
            time.sleep(max(0.0, began + count * interval - time.perf_counter()))
            asked.append(pool.submit(ask, next(order)))
    took = time.perf_counter() - began
    _report("Three times that load", [each.result() for each in asked], took, baseline)
    print(f"GB: {server.metric('process_resident_memory_bytes') / 1e9:.2f}")


def _with_lists(lists: Lists) -> list[Clip]:
    """Each with its rare words in capitals, to show any that stray, and 100 distractors."""
    utterances, rng = read_manifest(MANIFEST), random.Random(0)
    rng.shuffle(utterances)
    return [
        Clip(
            each.path,
            Recording.describe(each.path).seconds,
            [word.upper() for word in words_of(each.text or "") if word not in lists.common]
            + rng.sample(lists.rare, 100),
        )
        for each in utterances
    ]


def _command_line(clips: list[Clip], seconds: float) -> tuple[list[Clip], float]:
    """The clips that it does in that time, and its speed once it has warmed up."""
    done, came = list[Clip](), list[float]()
    with tempfile.TemporaryDirectory() as folder:
        lines = (
            json.dumps(
                {"id": f"u{i}", "audio_filepath": str(c.path.resolve()), "add_words": c.words}
            )
            for i, c in enumerate(clips)
        )
        (manifest := Path(folder, "clips.jsonl")).write_text("\n".join(lines))
        command = [*WORDCTC, "transcribe", str(manifest)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            for clip, line in zip(clips, process.stdout or (), strict=True):
                done.append(clip._replace(expected=line.rstrip("\n").split("\t")[1]))
                came.append(time.perf_counter())
                if came[-1] > came[0] + seconds:
                    break
            process.kill()
    warm = len(done) // 5
    return done, sum(clip.seconds for clip in done[warm + 1 :]) / (came[-1] - came[warm])


def _report(name: str, answers: Sequence[Answer], seconds: float, baseline: float) -> None:
    accepted = [answer for answer in answers if answer.text is not None]
    refused = [answer for answer in answers if answer.text is None]
    speed = sum(answer.clip.seconds for answer in accepted) / seconds
    wrong = sum(answer.text != answer.clip.expected for answer in accepted)
    print(f"\n{name}: {speed:.1f} times real time, {speed / baseline:.0%}; {wrong} answers differ")
    for outcome, some in {"answered": accepted, "refused": refused}.items():
        if some:
            median, high = np.percentile([answer.seconds for answer in some], [50, 99])
            print(f"{len(some)} {outcome}: median {median:.3f} s, 99th percentile {high:.3f} s")


def _pcm(samples: Samples) -> bytes:
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def _wav(samples: Samples) -> bytes:
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(_pcm(samples))
    return content.getvalue()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, streams, throughput)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--baseline-seconds", type=float, default=60)
    parser.add_argument("--overload-seconds", type=float, default=30)
    arguments = parser.parse_args()
    with started() as running_server:
        for wanted in arguments.parts:
            parts[wanted](running_server, Lists(arguments.corpora), arguments)
