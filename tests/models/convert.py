"""Quantises models with ONNX Runtime's tools, and makes the real inputs. prepare.mjs runs it.

The photographs come with scikit-image: the cat is by Stefan van der Walt, the coffee by Rachel
Michetti (both CC0), the astronaut by NASA and the rocket by SpaceX (both in the public domain).
"""

import json
import sys
import wave
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from PIL import Image, ImageOps
from scipy.signal import resample_poly
from skimage import data

IMAGE_SIZE = (224, 224)
SAMPLE_RATE = 16000
PHONEMES = json.loads(Path(__file__).with_name("sentence.json").read_bytes())[
    "phonemes"
]
KOKORO_EXCITATION = "/decoder/decoder/generator/Concat_3_output_0"


def q8(source, target):
    """As Transformers.js converts: weights are unsigned only in models with convolutions."""
    convolves = any(node.op_type == "Conv" for node in onnx.load(source).graph.node)
    quantization.quantize_dynamic(
        source,
        target,
        weight_type=quantization.QuantType.QUInt8
        if convolves
        else quantization.QuantType.QInt8,
        extra_options={"EnableSubgraph": True},
    )


def q4(source, target):
    quantizer = MatMulNBitsQuantizer(
        onnx.load(source), block_size=32, is_symmetric=True
    )
    quantizer.process()
    quantizer.model.save_model_to_file(target)


def fp16(source, target):
    model = OnnxModel(convert_float_to_float16(onnx.load(source), keep_io_types=True))
    model.save_model_to_file(target)


class Photographs(quantization.CalibrationDataReader):
    """Calibrates on other photographs than the one that the tests use."""

    def __init__(self):
        self.remaining = iter([data.astronaut(), data.coffee(), data.rocket()])

    def get_next(self):
        if (image := next(self.remaining, None)) is None:
            return None
        colours = np.asarray(ImageOps.fit(Image.fromarray(image), IMAGE_SIZE)) / 255
        normal = (colours - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return {"pixel_values": normal.transpose(2, 0, 1)[None].astype(np.float32)}


def qdq(source, target):
    quantization.quantize_static(source, target, Photographs(), per_channel=True)


class Noise(quantization.CalibrationDataReader):
    """Photographs would drive a model with random weights far out of its usual range."""

    def __init__(self):
        images = np.random.default_rng(0).uniform(-1, 1, (3, 1, 3, *IMAGE_SIZE))
        self.remaining = ({"pixel_values": each} for each in images.astype(np.float32))

    def get_next(self):
        return next(self.remaining, None)


def qdq_on_noise(source, target):
    quantization.quantize_static(source, target, Noise(), per_channel=True)


def kokoro_part(name, source, target):
    """Cuts Kokoro on either side of its excitation; voices.test.cjs says why."""
    cuts = {
        "/decoder/decoder/Unsqueeze_output_0": "pitch",
        "/decoder/decoder/generator/m_source/l_sin_gen/Transpose_3_output_0": "angles",
        KOKORO_EXCITATION: "excitation",
    }
    model = onnx.load(source)
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [cuts.get(each, each) for each in names]
    for cut in cuts.values():
        model.graph.value_info.append(
            onnx.helper.make_tensor_value_info(cut, onnx.TensorProto.FLOAT, [None] * 3)
        )
    text = ["input_ids", "style", "speed"]
    ports = {
        "pitch": (text, ["pitch", "angles"]),
        "excitation": (["pitch", "angles"], ["excitation"]),
        "vocoder": ([*text, "excitation"], ["waveform"]),
    }
    onnx.save(onnx.utils.Extractor(model).extract_model(*ports[name]), target)


def kokoro_reference(source, tokenizer, voice, target):
    """What ONNX Runtime's native build makes of sentence.json, and the excitation that it used."""
    model = onnx.load(source)
    model.graph.output.add().name = KOKORO_EXCITATION
    vocabulary = json.loads(Path(tokenizer).read_bytes())["model"]["vocab"]
    inputs = {
        "input_ids": [[vocabulary[symbol] for symbol in f"${PHONEMES}$"]],
        "style": np.fromfile(voice, "<f4").reshape(-1, 1, 256)[len(PHONEMES)],
        "speed": np.float32([1]),
    }
    waveform, excitation = onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, inputs
    )
    reference = {"waveform": waveform[0].tolist(), "excitation": excitation[0].tolist()}
    Path(target).write_text(json.dumps(reference))


def photograph(target):
    Image.fromarray(data.chelsea()).save(target)


def pixels(source, target):
    Path(target).write_bytes(ImageOps.fit(Image.open(source), IMAGE_SIZE).tobytes())


def speech(piper, config_path, target):
    """Piper's reading of sentence.json, with a second of silence on either side."""
    config = json.loads(Path(config_path).read_bytes())
    ids = [config["phoneme_id_map"][symbol][0] for symbol in "_".join(f"^{PHONEMES}$")]
    inputs = {
        "input": [ids],
        "input_lengths": [len(ids)],
        "scales": np.float32([0, 1, 0]),
    }
    (audio,) = onnxruntime.InferenceSession(piper).run(None, inputs)
    samples = resample_poly(audio.ravel(), SAMPLE_RATE, config["audio"]["sample_rate"])
    with wave.open(target, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(
            (np.pad(samples, SAMPLE_RATE).clip(-1, 1) * 32767).astype("<i2")
        )


COMMANDS = [
    q8,
    q4,
    fp16,
    qdq,
    qdq_on_noise,
    kokoro_part,
    kokoro_reference,
    photograph,
    pixels,
    speech,
]
{command.__name__: command for command in COMMANDS}[sys.argv[1]](*sys.argv[2:])
