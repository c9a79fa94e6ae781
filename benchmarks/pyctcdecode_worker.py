"""Run by peer.py in pyctcdecode's venv: a job on standard input, the answer on standard output."""

import json
import logging
import sys
import time
from unittest import mock

import numpy as np


def main() -> None:
    logging.getLogger("pyctcdecode").setLevel(logging.ERROR)  # its import warns of missing kenlm
    from pyctcdecode import build_ctcdecoder
    from pyctcdecode.language_model import HotwordScorer

    job = json.load(sys.stdin)
    settings, decoder = job["settings"], build_ctcdecoder(job["labels"])
    texts, seconds = [], 0.0
    with np.load(sys.argv[1]) as scores:
        for i, hotwords in enumerate(job["hotwords"]):
            log_probs = scores[f"arr_{i}"].astype(np.float32)  # (T, pieces)
            # `decode` compiles its hotwords on every call. Our making of rows is timed apart from
            # our search, so it is handed them ready made.
            scorer = HotwordScorer.build_scorer(hotwords, settings["hotword_weight"])
            with mock.patch.object(HotwordScorer, "build_scorer", return_value=scorer):
                start = time.perf_counter()
                text = decoder.decode(log_probs, **settings) if len(log_probs) else ""
                seconds += time.perf_counter() - start
            texts.append(" ".join(text.replace("⁇", " ").split()))  # its <unk> is no word
    json.dump({"texts": texts, "seconds": seconds}, sys.stdout)


if __name__ == "__main__":
    main()
