"""Parakeet's encoder as `transformers` runs it, which is used on a GPU."""

from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from wordctc.encoders.conformer_weights import CTC_LAYER, ConformerWeights
from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.encoders.protocol import Outputs
from wordctc.nn.forward import Floats, as_floats
from wordctc.runtime.hub import load_network, locate


class ParakeetNetwork:
    """The published network of the class `kind`, with any updates merged in."""

    def __init__(
        self,
        kind: str,
        source: str,
        revision: str | None,
        device: str,
        updates: LowRankUpdates | None,
    ) -> None:
        self.network = network = load_network(kind, source, revision, device)
        published = ConformerWeights(locate(source, revision))
        if hasattr(network, CTC_LAYER):  # it stays in float32, as no later layer hides its rounding
            network.ctc_head.weight.data, network.ctc_head.bias.data = (
                torch.from_numpy(each).to(device) for each in published.layer(CTC_LAYER)
            )
        if updates:
            updates.merge_into(network, published.tensors)

    @torch.no_grad()
    def __call__(self, features: Sequence[Floats], layers: int) -> list[Outputs]:
        """Encode each chunk's (time, mels). The low states are those below the top `layers`."""
        network, lengths = self.network, torch.tensor([len(each) for each in features])
        padded = pad_sequence(list(map(torch.from_numpy, features)), batch_first=True)
        mask = (torch.arange(padded.shape[1]) < lengths[:, None]).long().to(network.device)
        padded = padded.to(network.device, network.dtype)
        output = network.encoder(padded, attention_mask=mask, output_hidden_states=True)
        low = as_floats(output.hidden_states[len(network.encoder.layers) - layers])
        states = output.last_hidden_state.float()
        logits = states[..., :0]  # (N, T, subwords)
        if hasattr(network, CTC_LAYER):
            # By its weights, since releases of `transformers` differ on the axes that it takes.
            logits = states @ network.ctc_head.weight[..., 0].T + network.ctc_head.bias
        hidden, log_probs = as_floats(states), as_floats(logits.log_softmax(dim=2))
        kept = (-(-lengths // network.config.encoder_config.subsampling_factor)).tolist()
        return [(hidden[i, :n], log_probs[i, :n], low[i, :n]) for i, n in enumerate(kept)]
