"""Writes the SentencePiece vocabulary of Mistral 7B v0.3 as JSON. prepare.mjs runs it.

It comes from Mistral AI's own package (Apache-2.0). Usage: mistral_vocabulary.py TARGET
"""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

from sentencepiece import SentencePieceProcessor

target = Path(sys.argv[1])
download = ["pip", "download", "--no-deps", "mistral-common==1.13.1"]
subprocess.run([sys.executable, "-m", *download], cwd=target.parent, check=True)
with zipfile.ZipFile(next(target.parent.glob("*.whl"))) as wheel:
    proto = wheel.read("mistral_common/data/mistral_instruct_tokenizer_240323.model.v3")
model = SentencePieceProcessor(model_proto=proto)


def gguf_type(token):
    tests = {2: model.IsUnknown, 3: model.IsControl, 5: model.IsUnused, 6: model.IsByte}
    return next((number for number, test in tests.items() if test(token)), 1)


ids = range(model.vocab_size())
vocabulary = {
    "tokens": [model.IdToPiece(token) for token in ids],
    "scores": [model.GetScore(token) for token in ids],
    "types": [gguf_type(token) for token in ids],
}
target.write_text(json.dumps(vocabulary))
