"""Whisper's decoding (Radford et al. 2023), with no timestamp tokens and no earlier text."""

import zlib
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from wordctc.decoding.languages import UNKNOWN, Language
from wordctc.decoding.published.attention_times import token_starts
from wordctc.decoding.published.tokens import Token
from wordctc.decoding.published.whisper_network import Past, Step, WhisperNetwork
from wordctc.encoders.protocol import Frames
from wordctc.errors import InputError

# OpenAI's own settings. A text that compresses so well is a loop, and is sampled again.
TEMPERATURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
LOOP_RATIO = 2.4
NO_SPEECH_PROBABILITY, NO_SPEECH_NATS = 0.6, -1.0  # silence, if a token's mean is that low too
# Whisper is sure of the "Thank you." that it makes of a breath alone, which only our cutting gives
# it. A chunk this short is silence if that is likelier than any one language.
SHORT_FRAMES = 100
# No speech fills more tokens, so a loop in a short chunk need not run to the end of the context.
FRAMES_PER_TOKEN, SPARE_TOKENS = 2, 16


class WhisperDecoder:
    """`settings` is the model's `generation_config.json`. Threads may share it."""

    def __init__(self, decoder: Any, tokenizer: Tokenizer, settings: dict[str, Any]) -> None:
        self.decoder, self.tokenizer = decoder, tokenizer
        self.end, self.begin, self.transcribe, self.no_timestamps = (
            _special(tokenizer, f"<|{name}|>")
            for name in ("endoftext", "startoftranscript", "transcribe", "notimestamps")
        )
        self.no_speech = self.no_timestamps - 1  # its name differs between releases
        self.languages = _languages(settings)  # the token for each code
        self.suppressed = torch.arange(decoder.config.vocab_size) > self.end
        self.suppressed[settings.get("suppress_tokens") or []] = True
        self.suppressed_first: list[int] = settings.get("begin_suppress_tokens") or []
        layers, heads = len(decoder.layers), decoder.config.decoder_attention_heads
        upper = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        self.aligning: list[tuple[int, int]] = settings.get("alignment_heads") or upper

    @torch.no_grad()
    def __call__(self, frames: Frames, language: Language = UNKNOWN) -> "WhisperDecoding":
        heard = int(frames.times.argmax()) + 1  # the rest is padding
        return WhisperDecoding(self, WhisperNetwork(self.decoder, frames.hidden), heard, language)


def _special(tokenizer: Tokenizer, token: str) -> int:
    if (id := tokenizer.token_to_id(token)) is None:
        raise InputError(f"expected Whisper's tokenizer; this model's has no {token}")
    return id


def _languages(settings: dict[str, Any]) -> dict[str, int]:
    """The tokens to choose among: none for an English model, and one if it was tuned for one."""
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    known: dict[str, int] = settings.get("lang_to_id") or {}
    name = str(settings.get("language")).lower().strip("<|>")
    named = known.get(f"<|{TO_LANGUAGE_CODE.get(name, name)}|>")
    forced = dict(settings.get("forced_decoder_ids") or ()).get(1)
    fixed = [id for wanted in (named, forced) for id in known.values() if id == wanted]
    return {token.strip("<|>"): id for token, id in known.items() if fixed[:1] in ([], [id])}


class _State(NamedTuple):
    """Prefixes, whose tokens all lie in one `past`."""

    past: Past
    seen: Tensor  # (N, tokens of the past): each prefix's own
    totals: Tensor  # (N, vocabulary): its log-probability with each next token


class WhisperDecoding:
    """A `Decoding`. `tokens` is empty where Whisper finds no speech."""

    def __init__(
        self, model: WhisperDecoder, network: WhisperNetwork, frames: int, language: Language
    ) -> None:
        self.model, self.network, self.tokens = model, network, list[Token]()
        self.language: str | None = None
        opening = network.after([model.begin], network.nothing)
        chances = network.logits(opening.output)[0].softmax(dim=0)
        if frames < SHORT_FRAMES and chances.argmax() == model.no_speech:
            return
        prompt = [model.no_timestamps]
        if model.languages:
            known = model.languages
            likeliest = max(known, key=lambda code: float(chances[known[code]]))
            self.language = language.code if language.fixed and language.code else likeliest
            prompt = [known[self.language], model.transcribe, *prompt]
        prompted, self._prompt = network.after(prompt, opening.past), 1 + len(prompt)
        room = model.decoder.config.max_target_positions - self._prompt
        room = min(room, SPARE_TOKENS + frames // FRAMES_PER_TOKEN)
        for temperature in TEMPERATURES:
            ids, nats = self._sample(prompted, temperature, room)
            text, doubtful = model.tokenizer.decode(ids), sum(nats) / len(nats) < NO_SPEECH_NATS
            silent = doubtful and chances[model.no_speech] > NO_SPEECH_PROBABILITY
            if silent or not any(map(str.isalnum, text)):  # noise often gets a lone full stop
                return
            if len(text.encode()) <= LOOP_RATIO * len(zlib.compress(text.encode())):
                break
        keys = torch.stack([network.sound[n][0][0, head, :frames] for n, head in model.aligning])
        starts = token_starts(torch.stack(self._queries, dim=1), keys)
        spans = zip(ids, starts, starts[1:], nats, strict=False)  # the last ends the text
        self.tokens = [Token(id, start, max(start + 1, stop), n) for id, start, stop, n in spans]

    def following(self, place: int, count: int) -> list[int]:
        return [*(token.id for token in self.tokens[place : place + count]), self.model.end][:count]

    def start(self, places: Tensor) -> _State:
        seen = torch.arange(self._past[0][0].shape[2]) < self._prompt + places[:, None]
        outputs = torch.stack([self._outputs[place] for place in places])
        return _State(self._past, seen, self._logits(outputs).log_softmax(dim=1))

    def totals(self, state: _State, rows: Tensor, ids: Tensor) -> Tensor:
        return state.totals[rows, ids]

    def advance(self, state: _State, rows: Tensor, ids: Tensor) -> _State:
        seen = torch.cat([state.seen[rows], torch.eye(len(ids), dtype=torch.bool)], dim=1)
        step, so_far = self.network(ids, seen, state.past), state.totals[rows, ids, None]
        return _State(step.past, seen, self._logits(step.output).log_softmax(dim=1).add_(so_far))

    def _sample(self, step: Step, temperature: float, room: int) -> tuple[list[int], list[float]]:
        """The tokens to the end of the text or the `room`, and their log-probabilities."""
        model, ids, nats = self.model, list[int](), list[float]()
        self._outputs, self._queries = list[Tensor](), list[Tensor]()  # that gave each token
        chance = torch.Generator().manual_seed(0)  # the same sound always gives the same text
        while True:
            (logits,), self._past = self._logits(step.output[-1:]), step.past
            self._outputs.append(step.output[-1])
            self._queries.append(
                torch.stack([step.queries[n][0, h, -1] for n, h in model.aligning])
            )
            logits[[] if ids else model.suppressed_first] = -torch.inf
            best = logits.argmax()
            if temperature:
                best = (logits / temperature).softmax(dim=0).multinomial(1, generator=chance)[0]
            ids.append(int(best))
            nats.append(float(logits[best] - logits.logsumexp(dim=0)))
            if ids[-1] == model.end or len(ids) >= room:
                return ids, nats
            step = self.network.after(ids[-1:], step.past)

    def _logits(self, outputs: Tensor) -> Tensor:
        return self.network.logits(outputs).masked_fill_(self.model.suppressed, -torch.inf)
