"""The peer for speed: the default encoder, exported and quantised as usual, under onnx-asr.

`python -m benchmarks.exported` makes the export and the peer's venv, which are then kept in the
cache. That takes a few minutes and about 8 GB of memory.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import peer
from wordctc.encoders.config import PARAKEET, PINNED
from wordctc.files import replacing
from wordctc.runtime.cache import cache_folder
from wordctc.runtime.devices import cpu_threads
from wordctc.runtime.hub import locate, read_settings, read_tokenizer

FOLDER = cache_folder() / "peer" / f"exported-{PINNED[PARAKEET][:8]}"


def command() -> list[str | Path]:
    """The command that prints a line of text for each audio file that is added to it."""
    if not FOLDER.exists():  # Another process makes it, so that its memory is returned.
        subprocess.run([sys.executable, "-m", "benchmarks.exported"], check=True)
    worker = Path(__file__).with_name("onnx_asr_worker.py")
    return [peer._python("onnx_asr"), "-I", worker, str(cpu_threads()), FOLDER]


def export(source: Path, path: Path) -> None:
    """Trace the float32 network in `source`, with the inputs and output that onnx-asr expects."""
    import torch
    from transformers import ParakeetForCTC

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.parakeet = ParakeetForCTC.from_pretrained(
                source, dtype=torch.float32, attn_implementation="eager"
            )

        def forward(self, features: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
            # It takes one utterance at a time, which spares the peer the work of masking.
            frames = features[:, :, : length[0]].transpose(1, 2)
            return self.parakeet(frames).logits.log_softmax(dim=2)

    with torch.no_grad():
        torch.onnx.export(
            Network().eval(),
            (torch.randn(1, 80, 100), torch.tensor([99])),
            str(path),
            input_names=["audio_signal", "length"],
            output_names=["logprobs"],
            dynamic_axes={"audio_signal": {2: "time"}, "logprobs": {1: "frames"}},
            opset_version=17,
            dynamo=False,
        )


def quantise(exported: Path, path: Path) -> None:
    """Quantise with the settings that ONNX Runtime advises for a CPU that may lack VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        exported, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )


def write_folder(source: Path, folder: Path) -> None:
    """Fill a new `folder` with the files that onnx-asr loads."""
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        export(source, exact := Path(scratch, "model.onnx"))
        quantise(exact, folder / "model.int8.onnx")
    config, tokenizer = read_settings(str(source), None), read_tokenizer(str(source), None)
    pieces = [tokenizer.id_to_token(i) for i in range(config["vocab_size"])]
    pieces[config["pad_token_id"]] = "<blk>"
    lines = (f"{piece} {i}\n" for i, piece in enumerate(pieces))
    (folder / "vocab.txt").write_text("".join(lines), encoding="utf-8")
    sizes = {"features_size": 80, "subsampling_factor": 8}
    (folder / "config.json").write_text(json.dumps({"model_type": "nemo-conformer-ctc"} | sizes))


if __name__ == "__main__":
    if not FOLDER.exists():
        with replacing(FOLDER) as building:
            write_folder(locate(PARAKEET, PINNED[PARAKEET]), building)
    command()
