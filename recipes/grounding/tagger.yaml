# One layer on DINOv2, trained on the captioned photos that the speech models never see.
task: tagger
train: data/flickr/tagger.jsonl
keywords: data/flickr/keywords.txt
commonest: 300
image: {source: facebook/dinov2-small, size: 168}
steps: 600
learning_rate: 2e-3
weight_decay: 1.0
report_every: 600
