# A BiLSTM acoustic model from nothing, on all of AN4's training set.
base: bilstm
train: data/an4-train.jsonl
hold_out: 0
