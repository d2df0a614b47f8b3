"""Exports published PyTorch weights to ONNX. prepare.mjs runs it."""

import json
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


def translations(repository, target):
    from transformers import AutoModelForSeq2SeqLM

    translate(AutoModelForSeq2SeqLM.from_pretrained(repository), repository, target)


def quantized_translations(repository, encoder, decoder, target):
    """The same from int8 files, on ONNX Runtime."""
    from onnxruntime import InferenceSession, SessionOptions
    from optimum.onnxruntime import ORTModelForSeq2SeqLM
    from transformers import AutoConfig, GenerationConfig

    options = SessionOptions()
    options.intra_op_num_threads = 1
    model = ORTModelForSeq2SeqLM(
        config=AutoConfig.from_pretrained(repository),
        generation_config=GenerationConfig.from_pretrained(repository),
        encoder_session=InferenceSession(encoder, options),
        decoder_session=InferenceSession(decoder, options),
    )
    translate(model, repository, target)


def translate(model, repository, target):
    """What Transformers' `generate` makes of declaration.json, with 1 beam and with 4."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(repository)

    def generate(sentence, beams):
        result = model.generate(
            **tokenizer(
                f"translate English to German: {sentence}", return_tensors="pt"
            ),
            num_beams=beams,
            num_return_sequences=beams,
            max_new_tokens=256,
            return_dict_in_generate=True,
            output_scores=True,
        )
        texts = tokenizer.batch_decode(
            result.sequences,
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        if beams > 1:
            return {"texts": texts, "scores": result.sequences_scores.tolist()}
        best = torch.cat(result.scores).topk(2).values
        return {"text": texts[0], "margin": (best[:, 0] - best[:, 1]).min().item()}

    declaration = json.loads(Path(__file__).with_name("declaration.json").read_bytes())
    results = [
        {"greedy": generate(sentence, 1), "beams": generate(sentence, 4)}
        for sentence in declaration["sentences"]
    ]
    Path(target).write_text(json.dumps(results))


COMMANDS = {
    "translations": translations,
    "quantized_translations": quantized_translations,
    "timm": from_timm,
    "transformers": from_transformers,
    "spectrogram": spectrogram,
}
COMMANDS[sys.argv[1]](*sys.argv[2:])
