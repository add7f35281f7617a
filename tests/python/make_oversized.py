"""Writes small files whose headers claim more than the limits allow."""

import io
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


for name, side, bits in [("wide.png", 100_000, 8), ("heavy.png", 16_000, 16)]:
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, bits, 6, 0, 0, 0))
    Path(name).write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b"")
    )

Path("episodes").mkdir()
array = io.BytesIO()
np.lib.format.write_array_header_1_0(
    array, {"descr": "|u1", "fortran_order": False, "shape": (10**7, 64, 64, 3)}
)
with zipfile.ZipFile("episodes/huge.npz", "w") as archive:
    for name in ["image", "reward", "action"]:
        archive.writestr(f"{name}.npy", array.getvalue())
print("{}")
