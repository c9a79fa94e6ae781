# Brings each spelling's vector near the audio of that word, encoded in its context.
task: multiview
train: data/train-other.jsonl
steps: 300
batch_size: 12
learning_rate: 3e-3
report_every: 100
loss: {l0: 1, l2: 1, margin: 0.4, hardest_at_first: 100, hardest: 5}
