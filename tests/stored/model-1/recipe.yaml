task: ctc
seed: 0
steps: 150
learning_rate: 0.01
warmup: 0.03
weight_decay: 0.01
clip_norm: 5.0
checkpoint_every: 200
report_every: 500
device: cpu
train:
- train.jsonl
dev: []
batch_size: 8
init: null
lexicon: null
encoder:
  source: filterbank
  revision: null
  input: hidden
head:
  dim: 16
  letter_width: 8
  alphabet: null
  rows: tied
  trained_words: null
  network:
    kind: conv
    width: 16
    layers: 2
    stride: 8
    dropout: 0.0
    spec_augment: 0.0
  decoding:
    alone:
      head: 1.0
      subword: 0.0
      rarity: 1.0
      unlisted: 0.0
      added_head: 1.0
      added_subword: 0.0
      added_rarity: 1.0
      added_word: 2.0
      added_letter: 0.0
      boost: 10.0
      crowding: 1.0
    rescored:
      head: 0.2
      subword: 1.0
      rarity: 0.5
      unlisted: 0.0
      added_head: 0.5
      added_subword: 0.5
      added_rarity: 1.0
      added_word: 2.0
      added_letter: 0.0
      boost: 10.0
      crowding: 1.0
noisy: []
splice: null
regularisation: null
