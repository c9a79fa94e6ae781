# DTW distances to 500 of the training segments, reduced by a matrix that a triplet loss learns.
task: isolated
train: data/words-timed.jsonl
dev: data/words-dev-hard.jsonl
objective: triplet
embedder: {templates: 500, dim: 128}
steps: 500
weight_decay: 0.1
loss: {margin: 0.5, hardest: 5}
