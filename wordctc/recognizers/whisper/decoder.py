"""Whisper's decoding (Radford et al. 2023), with no timestamp tokens and no earlier text."""

import zlib
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from wordctc.encoders.protocol import Frames
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, Ints
from wordctc.recognizers.autoregressive import OPENERS, Token
from wordctc.recognizers.whisper.language import choose_language, first_change
from wordctc.recognizers.whisper.network import DecoderStep, Past, WhisperNetwork, token_starts
from wordctc.text.languages import ANY_LANGUAGE, Language

# These four are OpenAI's settings. A text is sampled again if it loops or is improbable.
TEMPERATURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
LOOP_RATIO = 2.4  # a text that compresses by more than this is a loop
DOUBTFUL_NATS = -1.0  # a text with a lower mean log-probability per token is doubtful
NO_SPEECH_PROBABILITY = 0.6  # above this, a chunk with a doubtful text is taken as silence
# Cutting at pauses can leave a chunk with only a breath, for which Whisper confidently writes
# "Thank you." A shorter chunk than this is silence if no-speech is likelier than every language.
SHORT_FRAMES = 100
# Speech rarely needs more tokens than this, so at this length a text is checked for a loop.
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
    def __call__(self, frames: Frames, language: Language = ANY_LANGUAGE) -> "WhisperDecoding":
        unpadded = int(frames.times.argmax()) + 1
        network = WhisperNetwork(self.decoder, torch.from_numpy(frames.hidden))
        return WhisperDecoding(self, network, unpadded, language)


def _special(tokenizer: Tokenizer, token: str) -> int:
    if (id := tokenizer.token_to_id(token)) is None:
        raise InputError(f"expected Whisper's tokenizer; this model's has no {token}")
    return id


def _languages(settings: dict[str, Any]) -> dict[str, int]:
    """Return each usable language's token: none for an English model, one if tuned for one."""
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    known: dict[str, int] = settings.get("lang_to_id") or {}
    name = str(settings.get("language")).lower().strip("<|>")
    named = known.get(f"<|{TO_LANGUAGE_CODE.get(name, name)}|>")
    forced = dict(settings.get("forced_decoder_ids") or ()).get(1)
    fixed = [id for wanted in (named, forced) for id in known.values() if id == wanted]
    return {token.strip("<|>"): id for token, id in known.items() if fixed[:1] in ([], [id])}


class _Prefixes(NamedTuple):
    """A batch of prefixes, whose tokens' keys and values are all stored in one `past`."""

    past: Past
    seen: Tensor  # (N, tokens of the past): which of them belong to each prefix
    totals: Tensor  # (N, vocabulary): its log-probability with each next token


class _Sample(NamedTuple):
    """One attempt at a chunk's text. Its last token is the end mark, unless it was cut off."""

    text: str
    ids: list[int]
    nats: list[float]
    outputs: list[Tensor]  # the decoder's output (dim,) that predicted each token
    queries: list[Tensor]  # the alignment heads' queries (heads, size) for each token
    past: Past

    @property
    def mean(self) -> float:
        return sum(self.nats) / len(self.nats)

    @property
    def is_doubtful(self) -> bool:
        return self.mean < DOUBTFUL_NATS

    @property
    def is_loop(self) -> bool:
        # Each letter becomes one byte. In UTF-8, some scripts would always compress like a loop.
        alphabet = {letter: place % 256 for place, letter in enumerate(dict.fromkeys(self.text))}
        content = bytes(map(alphabet.__getitem__, self.text))
        return len(content) > LOOP_RATIO * len(zlib.compress(content))


def _halfway(tokens: list[Token], tokenizer: Tokenizer) -> int:
    """Choose where to end a text that was cut off: before a word, or else between two letters.

    Its last words are badly timed, and the remaining audio must be long enough to decode alone.
    """

    def fitness(place: int) -> tuple[bool, bool, int]:
        piece, before = tokenizer.id_to_token(tokens[place].id) or "", tokens[:place]
        is_whole = not tokenizer.decode([token.id for token in before]).endswith("\ufffd")
        return piece.startswith(OPENERS), is_whole, tokens[place].start - before[-1].start

    return max(range(len(tokens) // 2, 3 * len(tokens) // 4), key=fitness, default=len(tokens))


class WhisperDecoding:
    """A `Decoding`. `tokens` is empty where Whisper finds no speech."""

    def __init__(
        self, model: WhisperDecoder, network: WhisperNetwork, frames: int, language: Language
    ) -> None:
        self.model, self.network, self.tokens = model, network, list[Token]()
        self.language: str | None = None
        if len(model.languages) > 1 and not language.fixed:
            # The audio after a change gets no words here, so the pipeline decodes it separately.
            change = first_change(network, model.begin, list(model.languages.values()), frames)
            if change < frames:
                network.leave_out(change, frames)
                frames = change
        opening = network.after([model.begin], network.nothing)
        probabilities = network.logits(opening.output)[0].softmax(dim=0)
        if frames < SHORT_FRAMES and probabilities.argmax() == model.no_speech:
            return
        prompt = [model.no_timestamps]
        if model.languages:
            nats = probabilities[list(model.languages.values())].log().tolist()
            self.language = choose_language(dict(zip(model.languages, nats, strict=True)), language)
            prompt = [model.languages[self.language], model.transcribe, *prompt]
        prompted, self._prompt = network.after(prompt, opening.past), 1 + len(prompt)
        best = None
        for temperature in TEMPERATURES:
            sample = self._sample(prompted, temperature, SPARE_TOKENS + frames // FRAMES_PER_TOKEN)
            silent = sample.is_doubtful and probabilities[model.no_speech] > NO_SPEECH_PROBABILITY
            # For noise, Whisper often writes only a full stop.
            if best is None and (silent or not any(map(str.isalnum, sample.text))):
                return
            best = max(best or sample, sample, key=lambda each: (not each.is_loop, each.mean))
            if not (sample.is_loop or sample.is_doubtful):
                break
        assert best
        ids, nats, self._outputs, self._past = best.ids, best.nats, best.outputs, best.past
        keys = torch.stack([network.encoded[n][0][0, head, :frames] for n, head in model.aligning])
        starts = token_starts(torch.stack(best.queries, dim=1), keys)
        spans = zip(ids, starts, starts[1:], nats, strict=False)  # the last id is the end mark
        self.tokens = [Token(id, start, max(start + 1, stop), n) for id, start, stop, n in spans]
        if ids[-1] != model.end:
            self.tokens = self.tokens[: _halfway(self.tokens, model.tokenizer)]

    def following(self, place: int, count: int) -> list[int]:
        return [*(token.id for token in self.tokens[place : place + count]), self.model.end][:count]

    @torch.no_grad()
    def start(self, places: Ints) -> _Prefixes:
        lengths = self._prompt + torch.from_numpy(places)
        seen = torch.arange(self._past[0][0].shape[2]) < lengths[:, None]
        outputs = torch.stack([self._outputs[place] for place in places])
        return _Prefixes(self._past, seen, self._logits(outputs).log_softmax(dim=1))

    def totals(self, state: _Prefixes, rows: Ints, ids: Ints) -> Floats:
        return state.totals.numpy()[rows, ids]

    @torch.no_grad()
    def advance(self, state: _Prefixes, rows: Ints, ids: Ints) -> _Prefixes:
        seen = torch.cat([state.seen[rows], torch.eye(len(ids), dtype=torch.bool)], dim=1)
        step = self.network(torch.from_numpy(ids), seen, state.past)
        so_far = state.totals[rows, ids, None]
        return _Prefixes(step.past, seen, self._logits(step.output).log_softmax(dim=1).add_(so_far))

    def _sample(self, step: DecoderStep, temperature: float, plenty: int) -> _Sample:
        """Decode until the text or the context ends. Every `plenty` tokens, stop if it loops."""
        model, ids, nats = self.model, list[int](), list[float]()
        outputs, queries = list[Tensor](), list[Tensor]()
        room = model.decoder.config.max_target_positions - self._prompt
        generator = torch.Generator().manual_seed(0)  # the same audio always gives the same text
        while True:
            (logits,) = self._logits(step.output[-1:])
            outputs.append(step.output[-1])
            queries.append(torch.stack([step.queries[n][0, h, -1] for n, h in model.aligning]))
            logits[[] if ids else model.suppressed_first] = -torch.inf
            best = logits.argmax()
            if temperature:
                best = (logits / temperature).softmax(dim=0).multinomial(1, generator=generator)[0]
            ids.append(int(best))
            nats.append(float(logits[best] - logits.logsumexp(dim=0)))
            if (ended := ids[-1] == model.end or len(ids) >= room) or len(ids) % plenty == 0:
                text = model.tokenizer.decode(ids)
                sample = _Sample(text, ids, nats, outputs, queries, step.past)
                if ended or sample.is_loop:
                    return sample
            step = self.network.after(ids[-1:], step.past)

    def _logits(self, outputs: Tensor) -> Tensor:
        return self.network.logits(outputs).masked_fill_(self.model.suppressed, -torch.inf)
