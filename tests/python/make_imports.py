"""Writes screenshots of every kind to `shots`, and variations of the authors' episode to `episodes`."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

for folder in ["shots", "episodes", "misshapen"]:
    Path(folder).mkdir()


def grey(height, width, *channels, value=100, dtype=np.uint8):
    return Image.fromarray(np.full((height, width, *channels), value, dtype))


grey(1080, 1920, 3).save("shots/a wide one.JPG")
grey(17, 23).save("shots/b.PNG")
grey(64, 64, 4).save("shots/c.png")
grey(90, 40, value=100 * 257, dtype=np.uint16).save("shots/d.png")
grey(50, 50, 3).convert("P", palette=Image.Palette.ADAPTIVE).save("shots/e.png")
for stray in ["notes.txt", "Thumbs.db", "._b.PNG"]:
    Path("shots", stray).write_text("not a picture")

# With no jump closed their arrays have other types. This one also runs on after success at row 16.
episode = dict(np.load(sys.argv[1]))
episode["success"][16:] = 1
episode["reward"][16] = 2
episode["jumping_steps"] = episode["jumping_steps"].astype(np.int32)
episode["zoomed_image"] = episode["zoomed_image"].astype(np.uint8)
np.savez("episodes/won.npz", **episode)
np.savez("misshapen/short.npz", **{**episode, "heatmap": episode["heatmap"][:5]})
print("{}")
