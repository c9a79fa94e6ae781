"""Run by peer.py in NeMo's venv: its greedy phrase boosting, on encoder states that are given."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from nemo.collections.asr.modules import RNNTDecoder, RNNTJoint
from nemo.collections.asr.parts.context_biasing import BoostingTreeModelConfig, GPUBoostingTreeModel
from nemo.collections.asr.parts.submodules.rnnt_greedy_decoding import GreedyBatchedTDTInfer
from safetensors import safe_open
from tokenizers import Tokenizer

# From the names of the weights in `transformers` to those in NeMo.
NAMES = {
    "decoder.embedding.": "decoder.prediction.embed.",
    "decoder.lstm.": "decoder.prediction.dec_rnn.lstm.",
    "decoder.decoder_projector.": "joint.pred.",
    "encoder_projector.": "joint.enc.",
    "joint.head.": "joint.joint_net.1.",
}


def networks(folder: Path, config: dict) -> torch.nn.ModuleDict:
    size, width = config["blank_token_id"], config["decoder_hidden_size"]
    prediction = {"pred_hidden": width, "pred_rnn_layers": config["num_decoder_layers"]}
    joint = {"joint_hidden": width, "pred_hidden": width, "activation": "relu"}
    joint["encoder_hidden"] = config["encoder_config"]["hidden_size"]
    both = torch.nn.ModuleDict(
        {
            "decoder": RNNTDecoder(prediction, size),
            "joint": RNNTJoint(joint, size, num_extra_outputs=len(config["durations"])),
        }
    )
    with safe_open(folder / "model.safetensors", "pt") as file:
        weights = {
            name.replace(theirs, nemos): file.get_tensor(name)
            for name in file.keys()  # noqa: SIM118
            for theirs, nemos in NAMES.items()
            if name.startswith(theirs)
        }
    both.load_state_dict(weights)
    return both.eval()


def main() -> None:
    job = json.load(sys.stdin)
    folder, texts = Path(job["model"]), []
    config = json.loads((folder / "config.json").read_text())
    model, blank = networks(folder, config), config["blank_token_id"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    splitter = SimpleNamespace(
        vocab_size=blank, text_to_ids=lambda t: tokenizer.encode(t, add_special_tokens=False).ids
    )
    with np.load(sys.argv[1]) as states:
        for i, phrases in enumerate(job["lists"]):
            boosting = {}
            if phrases:
                tree = BoostingTreeModelConfig(key_phrases_list=phrases, use_triton=False)
                boosting["fusion_models"] = [GPUBoostingTreeModel.from_config(tree, splitter)]
                boosting["fusion_models_alpha"] = [job["alpha"]]
            greedy = GreedyBatchedTDTInfer(
                model.decoder,
                model.joint,
                blank,
                config["durations"],
                config["max_symbols_per_step"],
                use_cuda_graph_decoder=False,
                **boosting,
            )
            hidden = torch.from_numpy(states[f"arr_{i}"]).T[None]  # (1, dim, T)
            lengths = torch.tensor([hidden.shape[2]])
            ((best,),) = greedy(encoder_output=hidden, encoded_lengths=lengths)
            texts.append(tokenizer.decode(best.y_sequence.tolist()))
    print(json.dumps({"texts": texts}))


if __name__ == "__main__":
    main()
