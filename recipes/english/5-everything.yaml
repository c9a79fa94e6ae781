# Ends briefly on all the real speech.
init: runs/english-4
train:
  - data/train-other.jsonl
  - data/train-clean-half.jsonl
  - data/train-voices.jsonl
  - data/train-learners.jsonl
dev: data/dev-small.jsonl
seed: 3
steps: 1000
muon: true
learning_rate: 5e-4
weight_decay: 0.03
batch_size: 16
report_every: 1000
negatives_every: 1000
checkpoint_every: 1000
bfloat16: true
splice:
  share: 0.85
  words: 88
  real: 48
  respelt: 0.25
  slurred: 0.08
  held_out: [lexicons/names.tsv, lexicons/misleading.txt]
