# The shipped phone layers. For TDT's, add init=nvidia/parakeet-tdt-0.6b-v3.
base: phones
train: data/train-phones.jsonl
noisy: data/train-phones-noisy.jsonl
steps: 1500
