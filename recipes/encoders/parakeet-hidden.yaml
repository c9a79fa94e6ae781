# The default encoder's hidden states as the head's only input.
encoder: {input: hidden}
spelling: default
lexicon: default
train: [data/train-other.jsonl, data/train-clean-half.jsonl]
dev: data/dev-small.jsonl
head: {network: {dropout: 0.1}}
splice: {share: 0.8, words: 64, resplit: 0.1}
steps: 2400
batch_size: 8
learning_rate: 2e-3
report_every: 1200
bfloat16: true
