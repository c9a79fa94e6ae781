# Multi-view pretraining of a small head. A ctc recipe starts from the result with `init`.
task: multiview
train: data/train-other-half.jsonl
head: {dim: 64, letter_width: 64, network: {width: 128}}
steps: 500
batch_size: 8
learning_rate: 1e-2
muon: true
report_every: 500
loss: {temperature: 0.07, margin: 0.2}
bfloat16: true
