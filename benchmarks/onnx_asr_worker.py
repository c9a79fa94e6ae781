"""Transcribe audio files with onnx-asr, in its own venv: `THREADS FOLDER FILE...`."""

import sys

import onnx_asr
import onnxruntime
import soundfile

threads, folder, *files = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(threads)
model = onnx_asr.load_model("nemo-conformer-ctc", folder, quantization="int8", sess_options=options)
for file in files:
    samples, rate = soundfile.read(file, dtype="float32")
    print(model.recognize(samples, sample_rate=rate))
