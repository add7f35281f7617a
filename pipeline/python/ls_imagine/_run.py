"""Runs of the pipeline.

A run has a process of its own. In this one it would share libtorch's generator and threads with the caller's
`torch`, so that each could change the other's results, and those of a run are cached for good.
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._arguments import Id, Place
from ._native import Error

FAILURE = "error: "


@dataclass(frozen=True)
class Run:
    """What `run` made or found."""

    stages: dict[str, Id]
    """Each stage's id, in running order."""
    summary: dict[str, Any]
    """The figures of the last stage."""
    ran: list[str]
    """The stages that were not cached."""

    @property
    def agent(self) -> Id:
        """The id of `train-agent`."""
        return self._id_of("train-agent")

    @property
    def evaluation(self) -> Id:
        """The id of `evaluate`."""
        return self._id_of("evaluate")

    def _id_of(self, stage: str) -> Id:
        if stage not in self.stages:
            raise Error(f"this run has no {stage}, but only {', '.join(self.stages)}\nhint: see `stage`")
        return self.stages[stage]


def run(
    *settings: Place,
    store: Place | None = None,
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    remote: str | None = None,
) -> Run:
    """Does what `lsi run` does with these manifests, `KEY=VALUE` overrides and options.

    Progress goes to `sys.stderr`. Ctrl-C stops the run, and all that it had finished is kept. Outside
    environments run in this interpreter's Python, unless `LSI_PYTHON` or `env.python` names another.
    """
    options = {"store": store, "device": device, "precision": precision, "threads": threads, "remote": remote}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    words = [os.fspath(setting) for setting in settings]
    outcomes = call_lsi(["run", "--json", *flags, "--", *words])["stages"]
    stages = {outcome["name"]: id_of(outcome) for outcome in outcomes}
    summary = Path(outcomes[-1]["path"], "summary.json")
    return Run(
        stages=stages,
        summary=json.loads(summary.read_bytes()) if summary.exists() else {},
        ran=[outcome["name"] for outcome in outcomes if outcome["state"] == "ran"],
    )


def id_of(outcome: dict[str, Any]) -> Id:
    artifact = Id(outcome["id"])
    artifact.path = Path(outcome["path"]) if outcome["path"] else None
    return artifact


def call_lsi(words: list[str]) -> Any:
    binary = next(file for file in importlib.metadata.files("ls-imagine") or [] if file.name == "lsi")
    with tempfile.TemporaryFile() as result:
        process = subprocess.Popen(
            [str(binary.locate()), *words],
            env={"LSI_PYTHON": sys.executable, **os.environ},
            stdout=result,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        with process:
            try:
                message = show_progress(process.stderr or [])
            except BaseException:
                process.terminate()
                process.wait()
                raise
        if process.returncode != 0:
            raise Error(message or f"lsi ended with status {process.returncode}")
        result.seek(0)
        return json.load(result)


def show_progress(lines: Iterable[str]) -> str:
    """Returns the error that ends them, if there is one."""
    rest = iter(lines)
    for line in rest:
        if line.startswith(FAILURE):
            return "".join([line.removeprefix(FAILURE), *rest]).rstrip()
        sys.stderr.write(line)
    return ""
