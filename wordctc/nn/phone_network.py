"""The network that gives phones, from an encoder's low states or from a word's letters."""

import torch
from safetensors.torch import save
from torch import Tensor, nn

from wordctc.nn.acoustic import Convolutions
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.text.phones import PHONES


class PhoneNetwork(nn.Module):
    """For training. `vocabulary.phone_model.PhoneModel` runs what it saves."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, input_dim: int, slots: int, config: NetworkConfig) -> None:
        """Each input has `slots` outputs, since a frame or a letter may hold several phones."""
        super().__init__()
        self.slots = slots
        self.register_buffer("mean", torch.zeros(input_dim))
        self.register_buffer("deviation", torch.ones(input_dim))
        self.context = Convolutions(input_dim, config)
        self.output = nn.Linear(config.width, slots * (1 + len(PHONES)))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(N, T, input_dim) → log-probabilities (N, T × slots, 1 + phones), the blank first."""
        logits = self.output(self.context((inputs - self.mean) / self.deviation, lengths))
        return logits.float().view(len(inputs), -1, 1 + len(PHONES)).log_softmax(dim=2)

    def to_bytes(self) -> bytes:
        """A safetensors file's content, in float16."""
        return save({name: value.half().cpu() for name, value in self.state_dict().items()})
