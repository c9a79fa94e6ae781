# Trains a BiLSTM from nothing on filterbanks, for a small vocabulary in any language.
# Give it train=YOURS.jsonl. It needs no download, and the model takes added words.
encoder: {source: filterbank}
# A small corpus has too few words to teach spelling, so rows come from the shipped character RNN.
spelling: default
fixed_spelling: true  # unless the transcripts have letters that it lacks
head:
  network: {kind: bilstm, width: 96, layers: 2, stride: 6, dropout: 0.2, spec_augment: 0.15}
steps: 3200
batch_size: 16
learning_rate: 4e-3
weight_decay: 0.1
