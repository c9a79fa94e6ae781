"""faster-whisper's text for `benchmarks.mending`: `python faster_whisper_texts.py CORPORA RUNS`.

It needs faster-whisper and not wordctc, so it may run in a venv of its own. First make its model:
`ct2-transformers-converter --model openai/whisper-base --copy_files tokenizer.json
--output_dir RUNS/whisper-base`. A stopped run goes on where it was.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from faster_whisper import WhisperModel

HOTWORDS_EVERY = 3  # clips


def main(corpora: Path, runs: Path) -> None:
    model = WhisperModel(str(runs / "whisper-base"), device="cpu", compute_type="int8")

    def hear(
        name: str, manifest: Path, hotwords: Callable[[dict], list[str]] | None = None
    ) -> None:
        with open(runs / f"{name}.jsonl", "a+", encoding="utf-8") as file:
            file.seek(0)
            done = {json.loads(line)["id"] for line in file}
            lines = manifest.read_text(encoding="utf-8").splitlines()
            for line in map(json.loads, lines[:: HOTWORDS_EVERY if hotwords else 1]):
                words = ", ".join(hotwords(line)) if hotwords else None
                if line["id"] not in done and words != "":
                    path = str(manifest.parent / line["audio_filepath"])
                    segments, _ = model.transcribe(path, language="en", hotwords=words)
                    text = "".join(segment.text for segment in segments).strip()
                    print(json.dumps({"id": line["id"], "text": text}), file=file, flush=True)

    voices, jargon = corpora / "common-voice/dev.jsonl", corpora / "jargon/pairs.jsonl"
    hear("voices", voices)
    hear("jargon", jargon)
    # Its prompt has room for 223 tokens, so it cannot be given all the names at once.
    hear("voices-hotwords", voices, lambda line: line["names"])
    hear("jargon-hotwords", jargon, lambda line: [line["neighbour"]])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
