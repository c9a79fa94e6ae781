"""Added words on a CTC model that you have: `python examples/hugging_face.py AUDIO WORD...`."""

import sys

import torch
from recordings import read_audio
from transformers import AutoModelForCTC, AutoProcessor

import wordctc

NAME = "facebook/wav2vec2-base-960h"

path, *words = sys.argv[1:]
processor, model = AutoProcessor.from_pretrained(NAME), AutoModelForCTC.from_pretrained(NAME)
inputs = processor(read_audio(path).numpy(), sampling_rate=16_000, return_tensors="pt")
with torch.no_grad():
    logits = model(**inputs).logits[0]

labels = processor.tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
print(processor.decode(logits.argmax(dim=1)))
print(wordctc.Hotwords(labels, words).decode(logits).text)
