"""What is read from a step's `info`: success, and the entries of `env.info`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from lsi_adapter import Message, Outcome, Refusal

MOST_ENTRIES = 1024


def success(rule: str | None, outcome: Outcome) -> bool | None:
    """None if neither the manifest nor the environment says."""
    if rule is None:
        said = outcome.info.get("success", outcome.info.get("is_success"))
        return None if said is None else bool(said)
    if rule.startswith("info."):
        return bool(entry(outcome.info, rule.removeprefix("info.")))
    rules = {
        "paid_end": outcome.terminated and outcome.reward > 0,
        "end": outcome.terminated,
        "time_out": outcome.truncated and not outcome.terminated,
    }
    return rules[rule]


def entry(info: Any, path: str) -> Any:
    """None if it is absent. Dots lead into dictionaries and lists."""
    if isinstance(info, Mapping) and path in info:
        return info[path]
    name, _, rest = path.partition(".")
    inner = dict(parts(info)).get(name)
    return entry(inner, rest) if rest and inner is not None else inner


def parts(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return [(str(name), part) for name, part in value.items()]
    if isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) > 0:
        return [(str(index), part) for index, part in enumerate(value)]
    return []


def columns(wanted: list[str], example: Message) -> list[str]:
    """The path of each number in the wanted entries."""

    def expand(path: str, value: Any) -> Iterator[str]:
        inner = parts(value)
        if not inner:
            yield path
        for name, part in inner:
            yield from expand(f"{path}.{name}", part)

    paths = [path for name in wanted for path in expand(name, entry(example, name))]
    if len(paths) > MOST_ENTRIES:
        raise Refusal(f"`env.info` holds {len(paths)} numbers, and the limit is {MOST_ENTRIES}")
    return paths


def number(info: Message, path: str) -> float | None:
    value = entry(info, path)
    if inner := parts(value):
        raise Refusal(
            f"`env.info`: {path} holds several values\nhint: list each, such as {path}.{inner[0][0]}"
        )
    if value is None:
        return None
    if not hasattr(value, "__float__") or isinstance(value, str):
        raise Refusal(f"`env.info`: {path} is {value!r}, and only numbers can be stored")
    return float(value) if math.isfinite(value) else None
