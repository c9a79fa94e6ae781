"""A real `wordctc serve` on a free loopback port, for benchmarks and tests."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from openai import OpenAI
from prometheus_client.parser import text_string_to_metric_families


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    url: str
    key: str
    http: httpx2.Client  # with the key

    def client(self, key: str | None = None) -> OpenAI:
        """OpenAI's own, with no retries to hide a refusal."""
        direct = httpx2.Client(trust_env=False)
        return OpenAI(
            base_url=f"{self.url}/v1", api_key=key or self.key, max_retries=0, http_client=direct
        )

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and s.labels == labels)


@contextmanager
def started(*options: object, key: str = "sesame", source: Path | None = None) -> Iterator[Server]:
    command = [sys.executable, "-m", "wordctc", "serve", "--port", "0", *map(str, options)]
    environment = os.environ | {"WORDCTC_API_KEY": key}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=environment, cwd=source
    ) as process:
        try:
            assert process.stderr
            said = ""
            while not (line := process.stderr.readline()).startswith("listening on "):
                said += line
                assert line, f"the server did not start: {said}"
            url, headers = line.split()[-1], {"Authorization": f"Bearer {key}"}
            with httpx2.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as http:
                yield Server(process, url, key, http)
        finally:
            process.kill()
