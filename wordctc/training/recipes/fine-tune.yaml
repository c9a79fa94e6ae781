# Fine-tunes the encoder and the word head on your speech. Start here.
# Give it train=YOURS.jsonl. Without dev=OTHERS.jsonl, it holds out some of those speakers.
task: fine-tune
init: default  # or a model's folder, even one that was fine-tuned before
layers: 16  # how many of the encoder's top layers learn, or all
rank: 8
passes: 2  # over the speech
batch_seconds: 12
batches_per_step: 2  # so two processes give the gradients of one
learning_rate: 2e-3
head_learning_rate: 1e-4
warmup: 0.1
speed: 0.1  # half the speech is heard this much slower or faster,
spec_augment: 0.05  # with this share of its time and bands hidden
guard: 0.3  # against forgetting: the share of all that is learned that is taken back
report_every: 150
checkpoint_every: 25
bfloat16: true  # on a CPU that has it,
int8: true  # and otherwise this
