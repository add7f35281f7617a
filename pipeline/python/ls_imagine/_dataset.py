"""An artifact's tables and arrays."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Union

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from . import _native
from ._arguments import Place, reference_of
from ._native import Error

Rows = Union[int, slice, Sequence[int], NDArray[Any], pa.Array, pa.ChunkedArray, None]
# Ctrl-C is heard between reads.
MOST_VALUES_IN_READ = 1 << 24


class Dataset:
    """The tables and arrays of any artifact. An agent's rounds lie end to end, as one set of pairs.

    `artifact` is an id or a name, a folder, or a file from `lsi export`.
    """

    def __init__(self, artifact: Place, *, store: Place | None = None) -> None:
        self._dataset = _native.Dataset(reference_of(artifact), store)
        self._opened: dict[str, _native.Array] = {}
        self._episodes: dict[str, NDArray[Any]] = {}
        self.id = self._dataset.id
        self.stage = self._dataset.stage
        self.tables = list(self._dataset.tables)
        """The names that `table` takes."""
        self.arrays = list(self._dataset.arrays)
        """The names that `array` takes."""

    def table(self, name: str) -> pa.Table:
        """A whole table. Its `row` column, if it has one, counts over all rounds, as the arrays do."""
        tables = [pq.read_table(path) for path in self._parts(self._dataset.tables, "table", name)]
        if "row" in tables[0].column_names and len(tables) > 1:
            steps = [pq.read_metadata(path).num_rows for path in self._dataset.tables["steps"]]
            tables = [shifted(table, first) for table, first in zip(tables, np.cumsum([0, *steps]))]
        return pa.concat_tables(tables, promote_options="default")

    def array(self, name: str, rows: Rows = None, *, episode: int | None = None) -> NDArray[Any]:
        """Rows of an array: all, one, a slice, or several, such as a table's `row` column.

        With `episode`, a value of the tables' `episode` column, they are counted within that episode.
        """
        if name not in self._opened:
            self._opened[name] = _native.Array(self._parts(self._dataset.arrays, "array", name))
        array = self._opened[name]
        among = np.arange(array.shape[0]) if episode is None else self._rows_of(episode, name)
        chosen = among[as_index(rows)]
        row_shape = array.shape[1:]
        values = np.empty((chosen.size, *row_shape), array.dtype)
        for place, start, count in runs(chosen.ravel(), max(MOST_VALUES_IN_READ // math.prod(row_shape), 1)):
            read = np.frombuffer(array.read(start, start + count), array.dtype)
            values[place : place + count] = read.reshape(count, *row_shape)
        return values.reshape(*chosen.shape, *row_shape)

    def frames(self, rows: Rows = None, *, episode: int | None = None) -> NDArray[np.uint8]:
        """[row, height, width, RGB]"""
        return self.array("frames", rows, episode=episode)

    def maps(self, rows: Rows = None, *, episode: int | None = None) -> NDArray[np.uint8]:
        """The U-Net's maps that the agent saw: [row, side, side], with 255 for 1."""
        return self.array("maps", rows, episode=episode)

    def labels(self, rows: Rows = None, *, episode: int | None = None) -> NDArray[np.float32]:
        """Of a `fuse` artifact: [row, height, width], from 0 to 1."""
        return self.array("labels", rows, episode=episode)

    def __repr__(self) -> str:
        return f"<ls_imagine.Dataset {self.stage} {self.id[:12]}: tables {self.tables}, arrays {self.arrays}>"

    def _parts(self, parts: dict[str, list[Path]], kind: str, name: str) -> list[Path]:
        if name not in parts:
            hint = '\nhint: `Dataset(run.stages["fuse"])` has the labels' if name == "labels" else ""
            raise Error(f"{self.stage} {self.id[:12]} has no {kind} `{name}`. It has {list(parts)}{hint}")
        return parts[name]

    def _rows_of(self, episode: int, array: str) -> NDArray[Any]:
        by_frame = "samples" if "samples" in self.tables else "steps"
        name = "jump_pairs" if array.startswith("zoomed_") else by_frame
        if name not in self._episodes:
            self._episodes[name] = self.table(name)["episode"].to_numpy()
        rows = np.flatnonzero(self._episodes[name] == int(episode))
        if rows.size == 0:
            raise Error(f"`{name}` has no episode {episode}\nhint: its `episode` column lists them")
        return rows


def as_index(rows: Rows) -> Any:
    if rows is None or isinstance(rows, slice):
        return rows or slice(None)
    index = np.asarray(rows)
    return index.astype(int) if index.size == 0 else index


def shifted(table: pa.Table, first_row: int) -> pa.Table:
    field = table.field("row")
    rows = pa.array(table["row"].to_numpy() + first_row, field.type)
    return table.set_column(table.column_names.index("row"), field, rows)


def runs(rows: NDArray[Any], longest: int) -> Iterator[tuple[int, int, int]]:
    """Of each stretch of consecutive rows: its place among them, its first row and its length."""
    edges = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist(), rows.size]
    for first, end in zip(edges, edges[1:]):
        for place in range(first, end, longest):
            yield place, int(rows[place]), min(longest, end - place)
