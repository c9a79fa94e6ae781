# Whisper's encoder has no CTC layer, so a small one is trained first.
encoder: {source: openai/whisper-base}
spelling: default
lexicon: default
train: [data/train-other.jsonl, data/train-clean-5.jsonl]
dev: data/dev-small.jsonl
subwords:
  units: 128
  steps: 3000
  network: {layers: 3, stride: 2, dropout: 0.2, spec_augment: 0.05}
head: {network: {width: 192, layers: 3}}
splice: {share: 0.7, words: 64, respelt: 0.1}
steps: 2000
batch_size: 8
learning_rate: 3e-3
report_every: 1000
bfloat16: true
