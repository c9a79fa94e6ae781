# The default encoder's hidden states as the head's only input.
encoder: {input: hidden}
spelling: default
fixed_spelling: true  # it has learned for far longer than this run lasts
lexicon: default
train: data/train-other.jsonl
dev: data/dev-small.jsonl
head: {network: {dropout: 0.1}}
splice: {share: 0.75, words: 64, real: 24, resplit: 0.1}
steps: 2400
batch_size: 8
muon: true
learning_rate: 3e-3
weight_decay: 0.05
report_every: 800
negatives_every: 2400
bfloat16: true
