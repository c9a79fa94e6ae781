# A pooled head on the default encoder, which was itself trained on transcripts.
task: keywords
train: data/flickr/train-sixth.jsonl
labels: data/flickr/labels.tsv
features: nvidia/parakeet-ctc-0.6b
network: {kind: pooled, width: 1024, dense: 1024, dropout: 0.2}
steps: 1000
learning_rate: 1e-3
weight_decay: 0.1
report_every: 500
