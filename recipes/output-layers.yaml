# The five output layers, by head.rows: random, initialised, regularised, frozen or tied.
init: runs/multiview
lexicon: default
train: data/train-other-half.jsonl
dev: data/dev-small.jsonl
head: {rows: tied, trained_words: 2000, dim: 64, letter_width: 64, network: {width: 128}}
steps: 1200
batch_size: 8
learning_rate: 1e-2
muon: true
bfloat16: true
report_every: 600
