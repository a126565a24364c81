"""The memo that keeps every pass linear in the number of layers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from tlcheck import ir

Fact = TypeVar("Fact")


class Facts(ABC, Generic[Fact]):
    """One fact for each expression. Python's stack does not grow with a chain of definitions."""

    def __init__(self) -> None:
        self._of_expression: dict[ir.Expr, Fact] = {}
        self._of_definition: dict[ir.Definition, Fact] = {}

    @abstractmethod
    def _derive(self, expr: ir.Expr) -> Fact: ...

    def _derive_definition(self, definition: ir.Definition) -> Fact:
        return self.fact(definition.body)

    def fact(self, expr: ir.Expr) -> Fact:
        found = self._of_expression.get(expr, ...)
        if found is ...:
            found = self._of_expression[expr] = self._derive(expr)
        return found

    def of_definition(self, definition: ir.Definition) -> Fact:
        """The fact of a definition's body, with its own indices distinct."""
        known = self._of_definition
        if definition in known:
            return known[definition]
        stack = [definition]
        while stack:
            top = stack.pop()
            if top in known:
                continue
            if missing := [used for used in top.uses if used not in known]:
                stack += [top, *reversed(missing)]
            else:
                known[top] = self._derive_definition(top)
        return known[definition]
