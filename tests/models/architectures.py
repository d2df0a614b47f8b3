"""Exports well-known architectures, with seeded random weights, to ONNX. prepare.mjs runs it.

Usage: architectures.py folder name...
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import timm
import torch
import torchvision
import transformers
from optimum.exporters.onnx import onnx_export_from_model
from torch import nn

VOCABULARY = 8000


def image(size):
    return {"pixel_values": torch.randn(2, 3, size, size)}


def text():
    ids = torch.randint(3, VOCABULARY, (2, 24))
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


class FirstOutput(nn.Module):
    """Calls a model of Transformers with its inputs by name."""

    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, list(names)

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def from_timm(name, size=224):
    return lambda: (timm.create_model(name), image(size))


def from_transformers(name, make_inputs, **settings):
    def create():
        model_class, inputs = getattr(transformers, name), make_inputs()
        model = model_class(model_class.config_class(**settings))
        return FirstOutput(model, inputs), inputs

    return create


def sizes(width, heads, layers=4):
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_attention_heads": heads,
        "num_hidden_layers": layers,
    }


def text_model(name, **settings):
    return from_transformers(name, text, vocab_size=VOCABULARY, **settings)


class UNet(nn.Module):
    """Ronneberger et al., 2015, with padding, and the group norms and SiLU of diffusion models."""

    def __init__(self, widths=(16, 32, 64, 128)):
        super().__init__()
        pairs = list(pairwise(widths))
        self.first = self.block(3, widths[0])
        self.down = nn.ModuleList(self.block(narrow, wide) for narrow, wide in pairs)
        self.widen = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in pairs[::-1]
        )
        self.up = nn.ModuleList(
            self.block(wide, narrow) for narrow, wide in pairs[::-1]
        )
        self.last = nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(inputs, outputs):
        layers = []
        for width in inputs, outputs:
            layers += [nn.Conv2d(width, outputs, 3, padding=1)]
            layers += [nn.GroupNorm(8, outputs), nn.SiLU()]
        return nn.Sequential(*layers)

    def forward(self, x):
        x, skipped = self.first(x), []
        for block in self.down:
            skipped.append(x)
            x = block(nn.functional.max_pool2d(x, 2))
        for widen, block in zip(self.widen, self.up):
            x = block(torch.cat([skipped.pop(), widen(x)], 1))
        return self.last(x)


def upscaler(width=32, depth=6, scale=4):
    """The compact network of Real-ESRGAN (Wang et al., 2021): PReLU, then a pixel shuffle."""
    layers = []
    for inputs in [3] + [width] * depth:
        layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.PReLU(width)]
    last = nn.Conv2d(width, 3 * scale**2, 3, padding=1)
    return nn.Sequential(*layers, last, nn.PixelShuffle(scale)), image(64)


def style_transfer():
    """Johnson et al., 2016: reflected padding, instance norms and nearest upsampling."""

    def layer(inputs, outputs, size=3, stride=1):
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, size, stride, size // 2, padding_mode="reflect"),
            nn.InstanceNorm2d(outputs, affine=True),
            nn.ReLU(),
        )

    layers = [layer(3, 32, 9), layer(32, 64, stride=2), layer(64, 128, stride=2)]
    layers += [layer(128, 128) for _ in range(4)]
    for width in 128, 64:
        layers += [nn.Upsample(scale_factor=2), layer(width, width // 2)]
    last = nn.Conv2d(32, 3, 9, padding=4, padding_mode="reflect")
    return nn.Sequential(*layers, last), image(64)


class Crnn(nn.Module):
    """Reads a line of text (Shi et al., 2015): convolutions, then bidirectional LSTMs."""

    def __init__(self):
        super().__init__()
        layers = []
        for inputs, outputs in (3, 32), (32, 64), (64, 128):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.LeakyReLU()]
            layers += [nn.MaxPool2d(2)]
        self.features = nn.Sequential(*layers)
        self.context = nn.LSTM(128, 128, 2, bidirectional=True)
        self.letters = nn.Linear(256, 97)

    def forward(self, x):
        columns = self.features(x).mean(2).permute(2, 0, 1)
        return self.letters(self.context(columns)[0]).log_softmax(-1)


def llama():
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY, num_key_value_heads=3, **sizes(576, 9)
    )
    return transformers.LlamaForCausalLM(config), text()


def audio():
    return {"input_values": torch.randn(2, 8000)}


ARCHITECTURES = {
    "efficientNet": from_timm("efficientnet_b0"),
    "mobileNetV3": from_timm("mobilenetv3_small_100"),
    "convNeXt": from_timm("convnext_atto"),
    "swin": from_timm("swin_tiny_patch4_window7_224"),
    "mobileVit": from_timm("mobilevit_xxs", 256),
    "denseNet": from_timm("densenet121"),
    "shuffleNet": lambda: (torchvision.models.shufflenet_v2_x1_0(), image(224)),
    "regNet": from_timm("regnety_004"),
    "ghostNet": from_timm("ghostnet_100"),
    "efficientVit": from_timm("efficientvit_b0"),
    "segFormer": from_transformers(
        "SegformerForSemanticSegmentation", lambda: image(128), num_labels=19
    ),
    "uNet": lambda: (UNet(), image(64)),
    "upscaler": upscaler,
    "styleTransfer": style_transfer,
    "crnn": lambda: (Crnn(), image(32)),
    "wav2vec2": from_transformers(
        "Wav2Vec2ForCTC", audio, conv_dim=[256] * 7, **sizes(384, 6)
    ),
    "conformer": from_transformers(
        "Wav2Vec2ConformerForCTC",
        audio,
        vocab_size=32,
        conv_dim=[64] * 7,
        feat_extract_norm="layer",
        max_source_positions=500,
        **sizes(256, 4),
    ),
    "deberta": text_model(
        "DebertaV2Model",
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
        **sizes(384, 6),
    ),
    "modernBert": text_model(
        "ModernBertModel", pad_token_id=0, reference_compile=False, **sizes(384, 6)
    ),
    "mpNet": text_model("MPNetModel", **sizes(384, 6)),
    "llama": llama,
}
ANY_IMAGE_SIZE = {"segFormer", "uNet", "upscaler", "styleTransfer", "crnn"}


def randomise(model, inputs):
    """Moves biases and scales off their first values, which an exporter would fold or share."""
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter += 0.1 * torch.randn_like(parameter)
    # Statistics of real activations keep those of a deep network from vanishing.
    for module in model.eval().modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.train().momentum = 1
    model(*inputs.values())
    model.eval()


def variable_axes(name, target):
    if target.stem in ANY_IMAGE_SIZE:
        return {0: "batch_size", 2: "height", 3: "width"}
    if name == "pixel_values":
        return {0: "batch_size"}
    return {0: "batch_size", 1: f"{name}_length"}


def export_with_cache(model, target):
    with tempfile.TemporaryDirectory(dir=target.parent) as draft:
        onnx_export_from_model(
            model, draft, task="text-generation-with-past", do_validation=False
        )
        Path(draft, "model.onnx").rename(target)


def export(model, inputs, target):
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        target,
        input_names=list(inputs),
        output_names=["output"],
        dynamic_axes={name: variable_axes(name, target) for name in inputs},
        opset_version=17,
        dynamo=False,
    )


torch.set_grad_enabled(False)
folder, *names = sys.argv[1:]
for name in names:
    torch.manual_seed(0)
    model, inputs = ARCHITECTURES[name]()
    randomise(model, inputs)
    target = Path(folder, f"{name}.onnx")
    if isinstance(model, transformers.GenerationMixin):
        export_with_cache(model, target)
    else:
        export(model, inputs, target)
