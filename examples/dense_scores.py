"""Dense scores into another decoder: `python examples/dense_scores.py OUTPUT AUDIO`.

OUTPUT is the folder that own_encoder.py wrote.
"""

import sys

import torch
from own_encoder import Encoder
from recordings import read_audio
from safetensors.torch import load_file

import wordctc

folder, path = sys.argv[1:]
encoder, head = Encoder(), wordctc.WordCTC.load(folder)
encoder.load_state_dict(load_file(f"{folder}/own.safetensors"))
with torch.no_grad():
    log_probs, lengths = head(*encoder([read_audio(path)]))

decoder = wordctc.CTCBeamDecoder(head.labels, blank_id=head.blank, log_probs_input=True)
beams, scores, _, sizes = decoder.decode(log_probs, lengths)
for beam, score, size in zip(beams[0, :3], scores[0], sizes[0], strict=False):
    print(f"{score:.2f}", *(head.labels[column] for column in beam[:size]))
