"""Exports published PyTorch weights to ONNX. prepare.mjs runs it."""

import sys
import wave
from pathlib import Path

import numpy as np
import torch


def from_timm(repository, target):
    import timm

    torch.onnx.export(
        timm.create_model(f"hf_hub:{repository}", pretrained=True).eval(),
        (torch.zeros(1, 3, 224, 224),),
        target,
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_axes={"pixel_values": {0: "batch_size"}, "logits": {0: "batch_size"}},
        opset_version=17,
        dynamo=False,
    )


def from_transformers(repository, task, target):
    from optimum.exporters.onnx import main_export

    main_export(repository, target, task=task, do_validation=False)
    models = Path(target, "onnx")
    models.mkdir()
    for model in Path(target).glob("*.onnx"):
        model.rename(models / model.name)


def spectrogram(repository, source, target):
    """Whisper's input for a recording: float32, [80, 3000]."""
    from transformers import WhisperFeatureExtractor

    with wave.open(source) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
        rate = file.getframerate()
    features = WhisperFeatureExtractor.from_pretrained(repository)(
        samples, sampling_rate=rate
    )
    features.input_features[0].astype("<f4").tofile(target)


COMMANDS = {
    "timm": from_timm,
    "transformers": from_transformers,
    "spectrogram": spectrogram,
}
COMMANDS[sys.argv[1]](*sys.argv[2:])
