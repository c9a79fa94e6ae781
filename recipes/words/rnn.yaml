# A BiLSTM on MFCCs, as a word classifier. The triplet run starts from it.
task: isolated
train: [data/words-aligned.jsonl, data/words-timed.jsonl]
dev: data/words-dev-hard.jsonl
objective: classifier
embedder: {network: {kind: bilstm, width: 64, layers: 2, stride: 4}}
steps: 900
learning_rate: 5e-3
weight_decay: 0.1
loss: {margin: 0.5, hardest_at_first: 20, hardest: 3}
bfloat16: true
