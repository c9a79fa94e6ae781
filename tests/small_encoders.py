"""Encoders of the published architectures, small enough to fine-tune in a test."""

import json
import string

import numpy as np
import torch
from sounds import hum
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.nn.utils.rnn import pad_sequence

import wordctc
from wordctc.audio.chunks import sound_chunks
from wordctc.encoders.features import log_mel

SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}


def save_parakeet(folder, texts=()):
    """Its subwords are single letters, which may open a word. It has learned `texts`, hummed."""
    from transformers import ParakeetCTCConfig, ParakeetForCTC

    letters = string.ascii_lowercase + "'"
    pieces = ["▁", *letters, *(f"▁{letter}" for letter in letters)]
    tokenizer = Tokenizer(
        models.BPE({p: i for i, p in enumerate(pieces)}, [("▁", c) for c in letters])
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    sizes = SIZES | {
        "subsampling_conv_channels": 8,
        "subsampling_factor": 4,
        "initializer_range": 0.2,
        "scale_input": False,
    }
    torch.manual_seed(0)
    config = ParakeetCTCConfig(
        vocab_size=len(pieces) + 1, pad_token_id=len(pieces), encoder_config=sizes
    )
    network = ParakeetForCTC(config)
    for name, values in network.state_dict().items():  # zeros and ones would hide mistakes
        if "subsampling" in name:
            values *= 2  # or little of the sound would come through
        elif name.endswith(("bias", "running_mean", "running_var")):
            values += 0.2 * torch.rand_like(values)
    if texts:
        _train(network.eval(), tokenizer, texts)
    network.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def save_wav2vec2(folder, kind="wav2vec2", **settings):
    from transformers import AutoConfig, AutoModelForCTC, Wav2Vec2FeatureExtractor

    labels = ["<pad>", "|", *string.ascii_uppercase]
    sizes = SIZES | {
        "conv_dim": [8] * 7,
        "num_conv_pos_embedding_groups": 2,
        "initializer_range": 0.2,
    }
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, vocab_size=len(labels), **sizes, **settings)
    AutoModelForCTC.from_config(config).save_pretrained(folder)
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({text: i for i, text in enumerate(labels)}))
    return str(folder)


def cosines(a, b):
    """Between the rows of two arrays."""
    return np.vecdot(a, b) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def small_model(hummed, folder, save, steps=1):
    keys = [
        f"encoder.source={save(folder / 'encoder')}",
        "encoder.input=posteriors",
        f"steps={steps}",
    ]
    wordctc.train(
        hummed / "recipe.yaml",
        folder / "model",
        [*keys, "head.network.stride=1", "splice.words=4", "splice.share=0.5"],
    )
    return folder / "model"


def _train(network, tokenizer, texts):
    chunks = (next(sound_chunks([hum(text)])) for text in texts)
    features = pad_sequence(
        [torch.from_numpy(log_mel(c.samples)) for c in chunks], batch_first=True
    )
    said = [torch.tensor(tokenizer.encode(text).ids) for text in texts]
    labels = pad_sequence(said, batch_first=True, padding_value=network.config.pad_token_id)
    optimiser = torch.optim.Adam(network.parameters(), 3e-3, fused=True)
    for _ in range(120):
        optimiser.zero_grad()
        network(features, features.any(dim=2).long(), labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
