"""Builds the wheel's two commands and its native module, with the libtorch in LIBTORCH or torch's wheel."""

from __future__ import annotations

import json
import os
import subprocess
from importlib.metadata import distribution
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMMANDS = ["lsi", "lsi-audit"]


class Cargo(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if "LIBTORCH" in os.environ else ["torch==2.16.0"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        libtorch = os.environ.get("LIBTORCH") or str(distribution("torch").locate_file("torch"))
        # With the whole workspace selected, all three share their dependencies' builds.
        messages = subprocess.check_output(
            [
                "cargo",
                "build",
                "--release",
                "--workspace",
                "--locked",
                "--message-format=json-render-diagnostics",
            ],
            cwd=self.root,
            # libtorch stays in torch's own wheel. LSI_WHEEL makes `lsi` look for it there.
            env={**os.environ, "LIBTORCH": libtorch, "LSI_WHEEL": "1"},
        )
        artifacts = [message for message in map(json.loads, messages.splitlines()) if "filenames" in message]
        built = {artifact["target"]["name"]: artifact["filenames"][0] for artifact in artifacts}
        build_data["shared_scripts"] = {built[command]: command for command in COMMANDS}
        build_data["force_include"] = {built["lsi_python"]: "ls_imagine/_native.abi3.so"}
        build_data["tag"] = f"cp311-abi3-linux_{os.uname().machine}"
        build_data["pure_python"] = False
