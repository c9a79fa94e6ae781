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
speed: 0.1  # half the speech is played this much slower or faster
spec_augment: 0.05  # in that half, this share of the time and of the bands is masked
guard: 0.3  # the share of each weight's change that is undone, to limit forgetting
significance: 0.05  # a gain on dev that is likelier than this by chance is not kept
report_every: 150
checkpoint_every: 25
bfloat16: true  # used on a CPU that has it
int8: true  # used on any other CPU
