# A BiLSTM from nothing, on filterbanks: no pretrained model takes part.
train: data/an4-train.jsonl
encoder: {source: filterbank}
head:
  dim: 64
  letter_width: 32
  rows: random
  network: {kind: bilstm, width: 96, layers: 2, stride: 6, dropout: 0.2, spec_augment: 0.15}
steps: 3200
batch_size: 16
learning_rate: 4e-3
weight_decay: 0.1
