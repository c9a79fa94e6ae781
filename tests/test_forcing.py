"""The transducer and Whisper's decoder, against `transformers` running the same weights."""

import itertools
import math

import numpy as np
import pytest
import torch
from refusals import REFUSED
from sounds import SAMPLE
from test_conformer import save

from wordctc import audio, load
from wordctc.encoders.protocol import Frames
from wordctc.recognition.recognizer import Options
from wordctc.recognizers.autoregressive import Continuation, force
from wordctc.recognizers.transducer import Transducer
from wordctc.recognizers.whisper.network import token_starts
from wordctc.runtime.hub import EncoderUnavailableError, locate

BLANK = 8


@pytest.fixture(scope="module", autouse=True)
def _float32():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        yield


@pytest.fixture(scope="module")
def transducers(tmp_path_factory):
    """A random one, as `transformers` runs it and as we do."""
    from transformers import ParakeetForTDT

    folder = save(tmp_path_factory.mktemp("tdt"), "TDT")
    network = ParakeetForTDT.from_pretrained(folder).eval().requires_grad_(False)
    for name, weights in network.named_parameters():
        if not name.startswith("encoder."):
            weights.normal_(0, 0.5)
    network.save_pretrained(folder)
    return network, Transducer(folder)


def frames_of(hidden):
    return Frames(hidden.numpy(), hidden[:, :0].numpy(), np.arange(len(hidden), dtype=float))


@pytest.mark.parametrize("seed", range(3))
def test_the_transducer_decodes_as_transformers_does(transducers, seed):
    network, ours = transducers
    features = torch.randn(1, 200, 80, generator=torch.Generator().manual_seed(seed))
    durations = list(range(9, 14))
    output = network.generate(
        features, decoder_start_token_id=BLANK, suppress_tokens=durations, max_new_tokens=250
    )
    starts = (output.durations.cumsum(dim=1) - output.durations)[0].tolist()
    theirs = [
        (i, t) for i, t in zip(output.sequences[0].tolist(), starts, strict=True) if i != BLANK
    ]
    tokens = ours(frames_of(network.encoder(features).last_hidden_state[0])).tokens
    assert len(theirs) > 5
    assert [(token.id, token.start) for token in tokens] == theirs


def test_forcing_the_transducer_sums_over_every_alignment(transducers, monkeypatch):
    monkeypatch.setattr("wordctc.recognizers.transducer.LEAST_SHARE", 0)
    network, ours = transducers
    hidden = torch.randn(3, 32, generator=torch.Generator().manual_seed(0))
    encoded = network.encoder_projector(hidden)

    def chance(ids, done=0, frame=0):
        if done == len(ids) or frame >= len(hidden):
            return float(ids[done:] in ((), (BLANK,)))
        predicted = network.decoder(torch.tensor([[BLANK, *ids[:done]]]))[0, -1]
        tokens, steps = (p.softmax(0) for p in network.joint(predicted, encoded[frame]).split(9))
        total = sum(tokens[BLANK] * steps[d] * chance(ids, done, frame + d) for d in range(1, 5))
        if ids[done] != BLANK:
            total += sum(
                tokens[ids[done]] * steps[d] * chance(ids, done + 1, frame + d) for d in range(5)
            )
        return total

    wanted = [(1,), (1, 2), (1, 3, BLANK), (4, 4, 5), (BLANK,)]
    totals = force(ours(frames_of(hidden)), [Continuation(0, ids, -99) for ids in wanted])
    expected = [math.log(chance(ids)) for ids in wanted]
    assert totals == pytest.approx(expected, abs=1e-3)
    given_up = force(ours(frames_of(hidden)), [Continuation(0, (1, 2), 0.0)])
    assert given_up == pytest.approx(totals[:1], abs=1e-4)


@pytest.mark.usefixtures("downloads")
def test_whisper_decodes_times_and_forces_as_transformers_does():
    from transformers import AutoProcessor, WhisperForConditionalGeneration

    try:
        model, folder = load("openai/whisper-tiny"), locate("openai/whisper-tiny", None)
    except EncoderUnavailableError as error:
        pytest.skip(REFUSED + str(error))
    samples, processor = audio.read(SAMPLE), AutoProcessor.from_pretrained(folder)
    network = WhisperForConditionalGeneration.from_pretrained(folder, attn_implementation="eager")
    inputs = processor(
        samples, sampling_rate=16_000, return_tensors="pt", return_attention_mask=True
    )
    theirs = network.generate(**inputs, language="en", return_token_timestamps=True)
    hidden, _ = model.encoder.encode(samples)
    times = np.arange(len(hidden), dtype=float).clip(max=len(samples) // 320 - 1)
    decoding = model.decoder(Options()).backend.backend.decoder()(
        Frames(hidden, hidden[:, :0], times)
    )
    ids = [token.id for token in decoding.tokens]
    said = theirs["sequences"][0] < processor.tokenizer.eos_token_id
    assert ids == theirs["sequences"][0][said].tolist()
    starts = torch.tensor([0.02 * token.start for token in decoding.tokens])
    ends = theirs["token_timestamps"][0][said]  # of the stretches in which the tokens start
    assert (starts[1:].clamp(ends[:-1], ends[1:]) - starts[1:]).abs().mean() < 0.03

    prompt = processor.tokenizer.convert_tokens_to_ids(
        ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    )
    tree = [(1, (ids[1], 500, 600)), (1, (ids[1], 700)), (3, (800, 900, ids[4]))]
    totals = force(decoding, [Continuation(place, more, -99) for place, more in tree])
    for (place, more), ours in zip(tree, totals, strict=True):
        given = torch.tensor([[*prompt, *ids[:place], *more[:-1]]])
        logits = (
            network(encoder_outputs=[torch.tensor(hidden[None])], decoder_input_ids=given)
            .logits[0]
            .detach()
        )
        logits[:, network.generation_config.suppress_tokens] = logits[:, prompt[0] :] = -math.inf
        nats = logits[-len(more) :].log_softmax(dim=1)[range(len(more)), more]
        assert ours == pytest.approx(float(nats.sum()), abs=0.02)


def test_tokens_start_where_their_attention_does():
    starts = [0, 12, 20, 41]
    spans = itertools.pairwise([*starts, 60])
    keys = torch.cat([torch.eye(4)[[i] * (stop - start)] for i, (start, stop) in enumerate(spans)])
    assert token_starts(9 * torch.eye(4)[None], keys[None]) == starts
