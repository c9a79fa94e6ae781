"""The word head on your own encoder: `python examples/own_encoder.py MANIFEST OUTPUT [STEPS]`."""

import random
import sys

import torch
import torchaudio
from recordings import read_corpus
from safetensors.torch import save_file
from torch import nn

import wordctc


class Encoder(nn.Module):
    """Stands for yours: from recordings to frames (N, T, 128), and their lengths (N,)."""

    def __init__(self):
        super().__init__()
        self.mel = torchaudio.transforms.MelSpectrogram(hop_length=160, n_mels=40)
        self.convolution = nn.Conv1d(40, 128, kernel_size=17, stride=8, padding=8)

    def forward(self, recordings):
        features = [(self.mel(samples).T + 1e-4).log() for samples in recordings]
        padded = nn.utils.rnn.pad_sequence([(f - f.mean(0)) / 3 for f in features], True)
        lengths = torch.tensor([(len(f) + 7) // 8 for f in features])
        return self.convolution(padded.mT).relu().mT, lengths


def main(manifest, output, steps="1000"):
    torch.manual_seed(0)
    corpus, rng = read_corpus(manifest), random.Random(0)
    encoder, words = Encoder(), sorted({word for _, text in corpus for word in text.split()})
    head = wordctc.WordCTC(input_dim=128, words=words, pretrained=True)

    optimiser = torch.optim.AdamW([*encoder.parameters(), *head.parameters()], lr=1e-3)
    for _ in range(int(steps)):
        recordings, texts = zip(*rng.choices(corpus, k=8), strict=True)
        optimiser.zero_grad()
        head.loss(*encoder(recordings), texts).backward()
        optimiser.step()

    head.eval().add_words(["Traefik"])
    for result in head.decode(*encoder([samples for samples, _ in corpus[:5]])):
        print(result.text)
    head.save(output)
    save_file({k: v.clone() for k, v in encoder.state_dict().items()}, f"{output}/own.safetensors")


if __name__ == "__main__":
    main(*sys.argv[1:])
