"""A published recogniser as `transformers` runs it. That is slow, so its texts are kept."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput

from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.whisper import Whisper
from wordctc.progress import track
from wordctc.runtime.devices import has_bfloat16

PROMPT_TOKENS = 224  # half of Whisper's context, which is the most that it was trained on

Texts = dict[str, str]  # by the name of the system
Recognise = Callable[[Utterance], Texts]


def kept(path: Path, utterances: Sequence[Utterance], run: Recognise) -> list[Texts]:
    """Each utterance's texts, from the file if it has them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    done = dict(map(json.loads, path.read_text().splitlines()))
    with open(path, "a") as file, torch.no_grad():
        for utterance in track([u for u in utterances if u.id not in done], path.stem):
            done[utterance.id] = run(utterance)
            print(json.dumps([utterance.id, done[utterance.id]]), file=file, flush=True)
    return [done[utterance.id] for utterance in utterances]


def tdt(source: str) -> Recognise:
    """Greedy decoding in float32."""

    def run(utterance: Utterance) -> Texts:
        processor, network = _load("ParakeetForTDT", source, "float32")
        inputs = processor(utterance.read(), sampling_rate=16_000, return_tensors="pt")
        (ids,) = network.generate(**inputs).sequences
        return {"stock": processor.decode(ids, skip_special_tokens=True).strip()}

    return run


def whisper(source: str, names: Sequence[str]) -> Recognise:
    """Greedy decoding, without and with a prompt of the first names, as many as fit.

    To save time, it reads wordctc's frames of a clip that wordctc does not cut in two.
    """
    encoder, dtype = Whisper(source, padded=True), "bfloat16" if has_bfloat16("cpu") else "float32"

    @cache
    def prompt(processor) -> torch.Tensor:
        texts = (", ".join(names[:count]) + "." for count in range(len(names), 0, -1))
        prompts = (processor.get_prompt_ids(text, return_tensors="pt") for text in texts)
        return next(ids for ids in prompts if len(ids) <= PROMPT_TOKENS)

    def run(utterance: Utterance) -> Texts:
        processor, network = _load("WhisperForConditionalGeneration", source, dtype)
        hidden = cached_frames(encoder, utterance).hidden
        if len(hidden) != round(30 / encoder.frame_seconds):
            hidden, _ = encoder.encode(utterance.read())
        encoded = {
            "encoder_outputs": BaseModelOutput(torch.tensor(hidden[None], dtype=network.dtype))
        }
        (token,) = network.detect_language(**encoded).tolist()
        language, texts = processor.tokenizer.convert_ids_to_tokens(token), {}
        for name, options in (("stock", {}), ("prompted", {"prompt_ids": prompt(processor)})):
            (ids,) = network.generate(**encoded, language=language, **options)
            texts[name] = processor.decode(ids, skip_special_tokens=True).strip()
        return texts

    return run


@cache
def _load(kind: str, source: str, dtype: str):
    transformers.logging.set_verbosity_error()
    network = getattr(transformers, kind).from_pretrained(source, dtype=dtype).eval()
    return transformers.AutoProcessor.from_pretrained(source), network
