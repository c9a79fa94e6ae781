# The published CNN on MFCCs. It learns to predict a photo's soft labels from its spoken caption.
task: keywords
train: data/flickr/train.jsonl
labels: data/flickr/labels.tsv
network: {dropout: 0.1}
steps: 1400
learning_rate: 1e-3
report_every: 700
