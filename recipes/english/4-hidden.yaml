# Gives the head the encoder's hidden states too, and trains it for longer.
init: runs/english-3
encoder: {input: both}
lexicon: data/english.tsv.gz
train: [data/train-other-rest.jsonl, data/train-clean-half.jsonl]
dev: data/dev-small.jsonl
seed: 2
steps: 6000
muon: true
learning_rate: 2e-3
weight_decay: 0.03
batch_size: 16
report_every: 2000
negatives_every: 2000
checkpoint_every: 1000
bfloat16: true
splice:
  share: 0.9
  words: 88
  real: 36
  respelt: 0.25
  slurred: 0.08
  held_out: [lexicons/names.tsv, lexicons/misleading.txt]
