"""What the Python code around an operator does with it, read from the model's source.

A test that can only stop the model or print something leaves it one formula wherever it returns.
An operator whose failure is caught is a branch, although no test is written.
"""

from __future__ import annotations

import ast
import dis
import linecache
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType

import torch

from tlcheck.pytorch.terms import Aggregate, Apply, Term

REPORTERS = {
    *("print", "warn", "warning", "info", "debug", "error", "log", "write"),
    *("exit", "quit", "set_trace", "breakpoint"),
}
PRECISION = re.compile(r"torch\.(float(32|64)?|double)\b")
COMPARISON = re.compile(r"dtype *([=!]=|is |in |not in )|([=!]=| is( not)?) *[\w.]+\.dtype")
ON_FINITE = {"isnan": 0.0, "isinf": 0.0, "isfinite": 1.0}
# No operator raises these because of the numbers that it is given.
UNRELATED = {
    *("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError"),
    *("KeyError", "StopIteration", "KeyboardInterrupt", "OSError", "FileNotFoundError"),
}


def when_finite(term: Term, depth: int = 8) -> float | None:
    """The value of a test for NaN or infinity on numbers that are neither."""
    node = term.node
    if isinstance(node, Aggregate) and node.aggregator in ("sum", "max") and depth:
        return 0.0 if when_finite(node.body, depth - 1) == 0 else None
    if not isinstance(node, Apply) or not depth:
        return term.constant
    if node.operation.name in ON_FINITE:
        return ON_FINITE[node.operation.name]
    numbers = [when_finite(argument, depth - 1) for argument in term.arguments]
    if None in numbers or not (node.operation.spelled or node.operation.name == "sum"):
        return None
    pairs = zip(numbers, term.arguments, strict=True)
    results = set(
        node.operation.run(*(torch.full([a.dimension], n or 0.0) for n, a in pairs)).tolist()
    )
    return float(results.pop()) if len(results) == 1 else None


def is_caught(frames: Sequence[FrameType]) -> bool:
    """Whether one of these frames would carry on after an error in the current operator."""
    return any(_catches(frame.f_code, frame.f_lasti) for frame in frames)


def tests_precision(frame: FrameType) -> bool:
    """Whether the frame's line compares something with float32 or float64."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return bool(PRECISION.search(line) and COMPARISON.search(line))


def only_checks(frames: Sequence[FrameType]) -> bool:
    """Whether the first of these nested frames is in a check whose failure none can catch."""
    stacks = [_around(frame.f_code, frame.f_lasti) for frame in frames]
    catchers = (n for stack in stacks for n in stack if isinstance(n, ast.Try | ast.TryStar))
    if not stacks or not stacks[0] or is_caught(frames):
        return False
    if any(not _raises(handler) for statement in catchers for handler in statement.handlers):
        return False
    statement = stacks[0][-1]
    if isinstance(statement, ast.If):
        if statement.orelse or not all(map(_only_reports, statement.body)):
            return False
    elif not (isinstance(statement, ast.Assert) or _only_reports(statement)):
        return False
    return not any(isinstance(node, ast.NamedExpr) for node in ast.walk(statement))


def _only_reports(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function)):
            return _last_name(function) in REPORTERS
    return isinstance(statement, ast.Raise)


def _last_name(node: ast.AST | None) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _leaves_early(statements: Sequence[ast.AST]) -> bool:
    exits = ast.Return | ast.Break | ast.Continue
    return any(isinstance(node, exits) for inner in statements for node in ast.walk(inner))


def _raises(handler: ast.ExceptHandler) -> bool:
    return isinstance(handler.body[-1], ast.Raise) and not _leaves_early(handler.body)


def _swallows(statement: ast.stmt, inner: ast.stmt) -> bool:
    if isinstance(statement, ast.With):
        managers = (getattr(item.context_expr, "func", None) for item in statement.items)
        return "suppress" in map(_last_name, managers)
    if not isinstance(statement, ast.Try | ast.TryStar):
        return False
    for handler in statement.handlers if inner in statement.body else ():
        kinds = getattr(handler.type, "elts", [handler.type])
        if not _raises(handler) and not set(map(_last_name, kinds)) <= UNRELATED:
            return True
    return _leaves_early(statement.finalbody)


@lru_cache(maxsize=4096)
def _catches(code: CodeType, offset: int) -> bool:
    if not code.co_exceptiontable:
        return False
    if stack := _around(code, offset):
        return any(map(_swallows, stack, stack[1:]))
    # Without source, any handler but that of a `with` is taken to catch everything.
    names = {step.offset: step.opname for step in dis.get_instructions(code)}
    return any(
        entry.start <= offset < entry.end
        and names[entry.target] == "PUSH_EXC_INFO"
        and names.get(entry.target + 2) != "WITH_EXCEPT_START"
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    )


@lru_cache(maxsize=4096)
def _around(code: CodeType, offset: int) -> list[ast.stmt]:
    """The statements of this function that hold an instruction, outermost first."""
    if code.co_name == "<lambda>":
        return []
    line, _, column, _ = next(islice(code.co_positions(), offset // 2, None))
    found: list[ast.stmt] = []
    for statement in _statements("".join(linecache.getlines(code.co_filename))):
        end = statement.end_lineno or 0, statement.end_col_offset or 0
        if (statement.lineno, statement.col_offset) <= (line or 0, column or 0) < end:
            found = [] if isinstance(statement, ast.FunctionDef) else [*found, statement]
    return found


@lru_cache(maxsize=32)
def _statements(source: str) -> list[ast.stmt]:
    try:
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except SyntaxError:
        # The file was edited after it was loaded.
        return []
