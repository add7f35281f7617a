"""What several calls take."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Union

Place = Union[str, "os.PathLike[str]"]


class Id(str):
    """An artifact's id, which also knows its folder. So it can be loaded whichever store it is in."""

    path: Path | None = None


def reference_of(artifact: Place) -> str:
    """A path object is never taken for a name or an id."""
    if isinstance(artifact, Id):
        return str(artifact.path or artifact)
    return artifact if isinstance(artifact, str) else str(Path(artifact).absolute())
