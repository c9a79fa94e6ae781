# A CNN on MFCCs, as a word classifier. Its other runs start from it.
task: isolated
train: [data/words-aligned.jsonl, data/words-timed.jsonl]
dev: data/words-dev-hard.jsonl
objective: classifier
embedder: {letter_width: 64, network: {kind: conv, width: 128, layers: 3, stride: 4}}
steps: 1200
learning_rate: 5e-3
weight_decay: 0.1
loss: {margin: 0.5, hardest_at_first: 20, hardest: 3}
bfloat16: true
