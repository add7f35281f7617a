"""Writes `../cli/siglip.json`: what `transformers` makes of two pictures and two texts.

Tests only read that file. To remake it: pip install pillow protobuf sentencepiece torch transformers
"""

import json
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoProcessor

NAME = "google/siglip-base-patch16-224"
SIZES = [(224, 224), (40, 64)]
TEXTS = ["Cut a tree", "A red box, 2 m away!"]


def picture(height, width):
    y, x, c = np.indices((height, width, 3))
    return ((x // 8 * 37 + y // 5 * 23 + c * (x + 60)) % 256).astype(np.uint8)


model, processor = AutoModel.from_pretrained(NAME), AutoProcessor.from_pretrained(NAME)
images = [picture(*size) for size in SIZES]
with torch.no_grad():
    output = model(**processor(text=TEXTS, images=images, padding="max_length", return_tensors="pt"))
reference = {
    "sizes": SIZES,
    "texts": TEXTS,
    "image_embeds": output.image_embeds.double().round(decimals=7).tolist(),
    "text_embeds": output.text_embeds.double().round(decimals=7).tolist(),
    "logits_less_bias": (output.logits_per_image - model.logit_bias).tolist(),
}
(Path(__file__).parents[1] / "cli/siglip.json").write_text(json.dumps(reference) + "\n")
