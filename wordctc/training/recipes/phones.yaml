# A phone layer on the low states of a Parakeet encoder, for the judge of added words.
task: phones
steps: 2000
learning_rate: 2e-3
weight_decay: 0.1
muon: true
bfloat16: true
