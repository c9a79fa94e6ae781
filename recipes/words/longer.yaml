# The CNN's triplet run, continued for ten times as long.
task: isolated
train: [data/words-aligned.jsonl, data/words-timed.jsonl]
dev: data/words-dev-hard.jsonl
objective: triplet
init: runs/cnn-triplet
embedder:
  letter_width: 64
  network: {kind: conv, width: 128, layers: 3, stride: 4, spec_augment: 0.05}
steps: 2800
learning_rate: 3e-3
weight_decay: 0.1
loss: {margin: 0.5, hardest_at_first: 5, hardest: 2}
bfloat16: true
