"""Constructors that keep sums and products flat and fold their constants.

None of them drops an operand that has an index, so measures are those of the text as written.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from tlcheck.ir.nodes import ONE, ZERO, Add, Concat, Const, Expr, Linear, Mul, Power


def terms_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.children if isinstance(expr, Add) else (expr,)


def factors_of(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, Mul):
        return expr.children
    return () if isinstance(expr, Const) and expr == ONE else (expr,)


def add(operands: Iterable[Expr]) -> Expr:
    """The sum. Its constants become one, in the place of the first."""
    terms: list[Expr] = []
    constant: Fraction | int = 0
    place = None
    for operand in operands:
        for term in terms_of(operand):
            if isinstance(term, Const):
                constant += term.value
                place = len(terms) if place is None else place
            else:
                terms.append(term)
    if constant and place is not None:
        terms.insert(place, Const(constant))
    if len(terms) < 2:
        return terms[0] if terms else ZERO
    return Add(tuple(terms))


def mul(operands: Iterable[Expr]) -> Expr:
    """The product. Its constants become one, which comes first."""
    factors: list[Expr] = []
    constant: Fraction | int = 1
    for operand in operands:
        for factor in operand.children if isinstance(operand, Mul) else (operand,):
            if isinstance(factor, Const):
                constant *= factor.value
            else:
                factors.append(factor)
    if constant != 1:
        factors.insert(0, Const(constant))
    if len(factors) < 2:
        return factors[0] if factors else ONE
    return Mul(tuple(factors))


def scale(coefficient: Fraction | int, expr: Expr) -> Expr:
    return expr if coefficient == 1 else mul((Const(coefficient), expr))


def reciprocal(expr: Expr) -> Expr:
    if isinstance(expr, Const):
        return Const(1 / expr.value) if expr.value else ZERO
    return Power(expr, Fraction(-1))


def broadcast(expr: Expr, dim: int) -> Expr:
    if expr.dim == dim:
        return expr
    assert expr.dim == 1
    return Linear("broadcast", expr, dim)


def concat(parts: Iterable[Expr]) -> Expr:
    pieces = tuple(parts)
    return pieces[0] if len(pieces) == 1 else Concat(pieces)
