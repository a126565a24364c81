"""Calls of the built-in functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tlcheck import ir, limits
from tlcheck.diagnostics import Mistake
from tlcheck.elaborate import arithmetic
from tlcheck.elaborate.functions import reads_graph
from tlcheck.elaborate.scope import SIGNATURES, Instances, Scope
from tlcheck.syntax import tree

if TYPE_CHECKING:
    from tlcheck.elaborate.expressions import Expressions


def builtin_call(expressions: Expressions, use: tree.Use, scope: Scope) -> ir.Expr:
    name, arguments = use.name.text, use.arguments or ()
    signature = SIGNATURES[name]
    fits = bool(arguments) if signature[-1] == "…" else len(arguments) == len(signature)
    if not fits or len(use.subscripts) != (name == "pattern"):
        usage = f"{name}{'[p]' if name == 'pattern' else ''}({', '.join(signature)})"
        raise Mistake("TL007", use.span, f"This call does not fit `{name}`.", f"Write `{usage}`.")
    match name:
        case "concat":
            return ir.concat([expressions.value(argument, scope) for argument in arguments])
        case "dot" | "total":
            return ir.Linear(
                "total", arithmetic.mul(expressions.operands(arguments, scope), use.span)
            )
        case "component":
            operand = expressions.value(arguments[0], scope)
            position = _within(expressions, arguments[1], scope, "The component", 1, operand.dim)
            return ir.Linear(position - 1, operand)
        case "bell":
            size = _within(expressions, arguments[0], scope, "Its size", 0, limits.PATTERN_INDICES)
            return ir.Const(arithmetic.completions(size))
        case "distinct" | "pattern":
            return _equalities(expressions, use, scope)
        case "distance" | "inverse" | "eigmax" | "spectral":
            roles = dict(zip(signature, arguments, strict=True))
            matrix = _matrix(expressions, roles["M"], scope) if "M" in roles else None
            function = _filter(expressions, roles["f"], scope) if "f" in roles else None
            indices = tuple(expressions.index(roles[role], scope) for role in "xy" if role in roles)
            return ir.MatrixOp(name, matrix, function, indices, use.span)
        case _:
            return arithmetic.builtin(name, expressions.operands(arguments, scope), use.span)


def _within(
    expressions: Expressions, node: tree.Expr, scope: Scope, role: str, least: int, most: int
) -> int:
    number = expressions.whole(node, scope, role)
    if not least <= number <= most:
        hint = f"Use a number from {least} to {most}."
        raise Mistake("TL009", node.span, f"{role}, {number}, is out of range.", hint)
    return number


def _equalities(expressions: Expressions, use: tree.Use, scope: Scope) -> ir.Expr:
    indices = tuple(expressions.index(argument, scope) for argument in use.arguments or ())
    if len(indices) > limits.PATTERN_INDICES:
        message = f"`{use.name.text}` takes at most {limits.PATTERN_INDICES} indices."
        raise Mistake("TL003", use.span, message, "Write the inequalities that matter: `[x != y]`.")
    if not use.subscripts:
        return ir.Distinct(indices)
    count = arithmetic.completions(len(indices))
    number = _within(expressions, use.subscripts[0], scope, "The pattern's number", 1, count)
    return arithmetic.equality_pattern(number - 1, indices)


def _matrix(expressions: Expressions, node: tree.Expr, scope: Scope) -> ir.Definition | None:
    if isinstance(node, tree.Use) and node.arguments is None:
        if node.name.text == "E" and not node.subscripts:
            return None
        meaning = expressions.environment.find(node.name.text, scope)
        if meaning is None:
            raise expressions.environment.unknown(node.name, scope)
        if isinstance(meaning, Instances):
            definition = expressions.definition(node, meaning, scope)
            if len(definition.indices) == 2 and definition.body.dim == 1:
                return definition
    message = "Expected `E`, or the name of a definition with two indices and dimension 1."
    raise Mistake("TL007", node.span, message, "Define `M(x, y) = …` and pass `M`.")


def _filter(expressions: Expressions, node: tree.Expr, scope: Scope) -> ir.Expr:
    """`spectral`'s function, applied to an eigenvalue."""
    eigenvalue = (ir.Argument(0, 1),)
    if instance := expressions.learnable(node, scope, "fn"):
        expressions.check_input(instance, 1, node.span)
        return ir.Apply(instance, eigenvalue)
    if isinstance(node, tree.Use) and node.arguments is None:
        meaning = expressions.environment.find(node.name.text, scope)
        if isinstance(meaning, tree.Function):
            applied = expressions.functions.call(node, meaning, eigenvalue, scope)
            if not reads_graph(applied):
                return applied
        elif meaning is None and node.name.text in ir.UNARY_BUILTINS and not node.subscripts:
            scope.trace.builtins.add(node.name.text)
            return ir.Builtin(node.name.text, eigenvalue)
    message = "Expected the name of a function of one number, which does not read the graph."
    raise Mistake("TL007", node.span, message, "Pass a `fn`, a `def`, or a built-in such as `exp`.")
