"""A fixed number of copies of a list, which is either one long list or an axis of features.

Code moves between the two without saying so, and a rule that refuses one form is given the other.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tlcheck.pytorch.rules.shapes import concatenated, replaced, take_parts, unfolded, unsqueezed
from tlcheck.pytorch.trace.calls import Call
from tlcheck.pytorch.trace.trees import mapped
from tlcheck.pytorch.trace.values import Listing, Value

MAX_COPIES = 64


def other_forms(call: Call) -> Iterator[Call]:
    for change in (_unfolded, _folded):
        arguments = mapped(dict(call.arguments), Value, change)
        other = replace(call, arguments=arguments)
        if any(a is not b for a, b in zip(call.operands, other.operands, strict=True)):
            yield other


def _unfolded(value: Value) -> Value:
    for dim, axis in enumerate(value.axes):
        match axis:
            case (int(copies), Listing()) if copies <= MAX_COPIES:
                value = replace(unfolded(value, dim), dtype=value.dtype)
    return value


def _folded(value: Value) -> Value:
    for dim, axis in enumerate(value.axes):
        parts = axis[0].parts if len(axis) == 1 and isinstance(axis[0], Listing) else ()
        total = len(parts)
        period = next((p for p in range(1, total) if parts[:p] * (total // p) == parts), None)
        if period is None or not any(part.arity for part in parts):
            continue
        pieces = [take_parts(value, dim, range(at, at + period)) for at in range(0, total, period)]
        rows = [unsqueezed(piece, dim) for piece in pieces]
        axes = replaced(value.axes, dim, (len(rows), Listing(parts[:period])))
        value = Value(axes, concatenated(rows, dim).blocks, value.dtype)
    return value
