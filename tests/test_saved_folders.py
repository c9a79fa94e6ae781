"""Each kind of published recogniser opens from the folder that `save_pretrained` writes today."""

import json
import string

import pytest
import torch
import transformers
from small_encoders import SIZES, save_wav2vec2
from sounds import SAMPLE, hum
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import wordctc
from wordctc.encoders.config import WAV2VEC2
from wordctc.runtime.cache import cache_folder

PIECES = ["<unk>", "▁", *string.ascii_lowercase, "▁a", "<blank>"]
WHISPER_TOKENS = "startoftranscript en fr translate transcribe nospeech notimestamps"


def parakeet(kind):
    pieces = Tokenizer(models.BPE({piece: i for i, piece in enumerate(PIECES)}, [("▁", "a")]))
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer = transformers.ParakeetTokenizer(tokenizer_object=pieces, pad_token="<blank>")
    blank, word = len(PIECES) - 1, PIECES.index("▁a")
    own = {"blank_token_id": blank, "decoder_hidden_size": 8} if kind == "TDT" else {}
    config = getattr(transformers, f"Parakeet{kind}Config")(
        vocab_size=len(PIECES),
        pad_token_id=blank,
        encoder_config=SIZES | {"subsampling_conv_channels": 4},
        **own,
    )
    network = getattr(transformers, f"ParakeetFor{kind}")(config)
    (network.joint.head if kind == "TDT" else network.ctc_head).bias.data[word] = 50
    return network, tokenizer


def whisper():
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    special = [f"<|{name}|>" for name in ("endoftext", *WHISPER_TOKENS.split())]
    ids = {token: i for i, token in enumerate([*letters, *special])}
    tokenizer = transformers.WhisperTokenizer(ids, [], extra_special_tokens=special)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=len(ids),
        d_model=16,
        decoder_start_token_id=ids[special[1]],
        begin_suppress_tokens=[ids[special[0]]],
        **{f"{name}_token_id": ids[special[0]] for name in ("pad", "bos", "eos")},
        **{f"{part}_{key}": n for part in ("encoder", "decoder") for key, n in sizes.items()},
    )
    network = transformers.WhisperForConditionalGeneration(config)
    network.generation_config.lang_to_id = {tag: ids[tag] for tag in ("<|en|>", "<|fr|>")}
    return network, transformers.WhisperProcessor(transformers.WhisperFeatureExtractor(), tokenizer)


def transcript(folder):
    return wordctc.load(folder).transcribe(SAMPLE)  # words made of a hum would be dropped


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    torch.manual_seed(0)
    own = tmp_path_factory.mktemp("cache")
    (own / "rows").symlink_to(cache_folder() / "rows")  # the lexicon's are slow to make
    monkeypatch.setenv("WORDCTC_CACHE", str(own))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("kind", ["CTC", "TDT"])
def test_parakeet(kind, dtype, tmp_path):
    network, tokenizer = parakeet(kind)
    network.to(dtype).save_pretrained(tmp_path)
    with pytest.raises(wordctc.InputError, match="save its processor there too"):
        transcript(tmp_path)
    tokenizer.save_pretrained(tmp_path)  # of its processor, nothing else is read
    assert set(transcript(tmp_path).text.lower().split()) == {"a"}


def test_whisper(tmp_path):
    for part in whisper():
        part.save_pretrained(tmp_path)
    assert set(wordctc.load(tmp_path).languages) == {"en", "fr"}
    said = wordctc.load(tmp_path).transcribe(hum("fox"), 16_000, language="fr")
    assert said.language == "fr"


@pytest.mark.parametrize("kind", WAV2VEC2)
def test_wav2vec2_and_its_relatives(kind, tmp_path):
    separate = save_wav2vec2(tmp_path / "separate", kind)
    settings = tmp_path / "separate/preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_normalize": False}))
    processor = transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(do_normalize=False),
        transformers.Wav2Vec2CTCTokenizer(f"{separate}/vocab.json"),
    )
    for part in (transformers.AutoModelForCTC.from_pretrained(separate), processor):
        part.save_pretrained(tmp_path / "whole")
    assert transcript(tmp_path / "whole").words == transcript(separate).words != ()
