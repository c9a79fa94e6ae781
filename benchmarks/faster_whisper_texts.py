"""faster-whisper's text for `benchmarks.mending`: `python faster_whisper_texts.py CORPORA RUNS`.

It needs faster-whisper and not wordctc, so it may run in a venv of its own. First make its model:
`ct2-transformers-converter --model openai/whisper-base --copy_files tokenizer.json
--output_dir RUNS/whisper-base`. A stopped run goes on where it was.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from faster_whisper import WhisperModel

HOTWORDS_EVERY = 6  # clips


def main(corpora: Path, runs: Path) -> None:
    model = WhisperModel(str(runs / "whisper-base"), device="cpu", compute_type="int8")

    def hear(name: str, manifest: Path, hotwords: bool = False) -> None:
        lines = list(map(json.loads, manifest.read_text(encoding="utf-8").splitlines()))
        with open(runs / f"{name}.jsonl", "a+", encoding="utf-8") as file:
            file.seek(0)
            done = {json.loads(line)["id"] for line in file}
            for line in lines[::HOTWORDS_EVERY] if hotwords else lines:
                # Its prompt has room for 223 tokens, so it is given each clip's own names alone.
                words = ", ".join(line["names"]) if hotwords else None
                if line["id"] not in done and words != "":
                    path = str(manifest.parent / line["audio_filepath"])
                    segments, _ = model.transcribe(path, language="en", hotwords=words)
                    text = "".join(segment.text for segment in segments).strip()
                    print(json.dumps({"id": line["id"], "text": text}), file=file, flush=True)

    hear("voices", corpora / "common-voice/dev.jsonl")
    hear("voices-hotwords", corpora / "common-voice/dev.jsonl", hotwords=True)
    hear("jargon", corpora / "jargon/pairs.jsonl")
    if not (path := runs / "dictation.json").exists():
        audio = str(corpora / "dictation/dictation.opus")
        segments = list(model.transcribe(audio, language="en", word_timestamps=True)[0])
        path.with_suffix(".txt").write_text("".join(f"{s.text.strip()}\n" for s in segments))
        path.write_text(json.dumps(list(map(asdict, segments))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
