"""Opens every table and array of a store with plain pyarrow and zarr, and checks a few against others."""

import collections
import json
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import zarr

store, collect, relabel = map(Path, sys.argv[1:])
opened = collections.Counter()
for artifact in (store / "artifacts").iterdir():
    name = json.loads((artifact / "artifact.json").read_text())["name"]
    for path in artifact.rglob("*.parquet"):
        pq.read_table(path).validate(full=True)
        opened[name] += 1
    for path in artifact.rglob("*.zarr"):
        array = zarr.open_array(path, mode="r")
        assert array.metadata.zarr_format == 3 and array.shards is not None, path
        assert np.isfinite(array[:]).all(), path
        opened[name] += 1

steps = pq.read_table(collect / "steps.parquet").to_pydict()
frames = zarr.open_array(collect / "frames.zarr", mode="r")
assert frames.shape == (len(steps["step"]), 64, 64, 3)
assert steps["is_first"] == [True, *steps["is_last"][:-1]]
assert steps["is_first"] == [action is None for action in steps["action"]]

steps = pq.read_table(relabel / "steps.parquet").to_pylist()
short_pairs = pq.read_table(relabel / "short_pairs.parquet").to_pylist()
assert len(short_pairs) == sum(not step["is_last"] for step in steps)
assert all(steps[pair["row"] + 1]["action"] == pair["action"] for pair in short_pairs)
jump_pairs = pq.read_table(relabel / "jump_pairs.parquet").num_rows
assert zarr.open_array(relabel / "zoomed_frames.zarr", mode="r").shape[0] == jump_pairs

print(json.dumps({"opened": opened, "pixel_sum": int(frames[:].sum()), "jump_pairs": jump_pairs}))
