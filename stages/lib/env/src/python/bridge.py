"""The Python side of the bridge. `lsi` runs it with a socket as standard input.

Each request is a line of JSON. Each reply is a line of JSON, followed by the bytes of an RGB
frame if it has a `size`. Standard output is not used, so the environment may print freely.
Requests and replies take turns.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import math
import os
import select
import signal
import socket
import sys
import time
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

Message = dict[str, Any]

PR_SET_CHILD_SUBREAPER = 36
# MineDojo takes several seconds to stop Minecraft.
SECONDS_TO_CLOSE = 10.0
SECONDS_AWAKE = 0.0002


class Sent(MetaPathFinder, Loader):
    """Imports the modules whose sources came in the first request."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], f"{module.__name__}.py", "exec"), vars(module))


def serve(channel: socket.socket) -> None:
    arrivals = select.poll()
    arrivals.register(channel, select.POLLIN)

    def reply(header: Message, payload: bytes = b"") -> None:
        channel.sendall(json.dumps(header).encode() + b"\n" + payload)
        # Waking a process takes longer than a quick answer does. Yielding lets other copies run.
        deadline = time.monotonic() + SECONDS_AWAKE
        while not arrivals.poll(0) and time.monotonic() < deadline:
            os.sched_yield()

    requests = map(json.loads, channel.makefile("rb"))
    params = next(requests)
    sys.meta_path.insert(0, Sent(params["modules"]))
    from lsi_adapter import Refusal
    from lsi_player import Player

    try:
        with contextlib.closing(Player(params)) as player:
            reply(player.greeting())
            for request in requests:
                reply(*player.answer(request))
    except Refusal as refusal:
        reply({"refusal": str(refusal)})


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def supervise(channel: socket.socket, worker: int) -> None:
    """Waits until the worker ends or `lsi` hangs up, and then kills all that the worker started."""
    hang_up = select.poll()
    hang_up.register(channel, select.POLLRDHUP)
    deadline = math.inf
    while os.waitpid(worker, os.WNOHANG)[0] == 0 and time.monotonic() < deadline:
        if hang_up.poll(50):
            deadline = min(deadline, time.monotonic() + SECONDS_TO_CLOSE)
            time.sleep(0.01)
    while orphans := children():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Orphans then become this process's children, even those that detach themselves.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if worker := os.fork():
        supervise(channel, worker)
    else:
        serve(channel)


if __name__ == "__main__":
    main()
