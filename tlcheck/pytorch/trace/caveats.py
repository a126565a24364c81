"""Operators whose rule is right except on rare graphs, which no sample need show."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tlcheck.pytorch import algebra
from tlcheck.pytorch.rules.pointwise import WRAPPING
from tlcheck.pytorch.terms import EDGE, ONE, ZERO, Apply, Node, postorder
from tlcheck.pytorch.trace.ambiguity import squeezed_lists
from tlcheck.pytorch.trace.calls import Call, as_operand
from tlcheck.pytorch.trace.values import Listing, lift

SQUEEZED = "no list that the model squeezes has exactly one entry"
ZERO_IS_ZERO = "the model, which looks for NaN, gives the same with 0 for `0 * inf` and `0 / 0`"
NO_OVERFLOW = "whole numbers of 8 or 16 bits do not overflow"
NAN_TESTS = {"isnan", "isfinite", "nan_to_num", "nanmedian", "fmax", "fmin"}
# Operations that can give infinity or NaN for finite numbers, other than by overflow.
SINGULAR = {
    *("/", "^", "sqrt", "pow", "div", "floor_divide", "remainder", "fmod", "lgamma", "digamma"),
    *("log", "log2", "log10", "log1p", "logit", "xlogy", "asin", "acos", "acosh", "atanh"),
}
# The rules of these compute in the reals, whatever the type.
UNWRAPPED = {"neg", "abs", "pow", "einsum", "index_add", "scatter_add"}
GROWING = {"sum", "add", "prod", "multiply"}


class Caveats:
    def __init__(self, *, directed: bool) -> None:
        self._directed = directed
        # The other factors of products with a matrix or a masked term, whose 0 wins in a spec.
        self._beside_zero: set[Node] = set()

    def of(self, call: Call) -> Iterator[str]:
        """What the spec assumes for a call on the graph."""
        if call.name in ("mul", "div") and not call.get("rounding_mode"):
            self._note_product(call)
        if call.name in NAN_TESTS and any(map(_is_singular, postorder(self._beside_zero, _below))):
            yield ZERO_IS_ZERO
        if call.name == "squeeze" and any(map(self._may_be_single, squeezed_lists(call))):
            yield SQUEEZED
        accumulates = call.get("accumulate") or call.get("reduce") in GROWING
        if (accumulates or call.name in UNWRAPPED) and call.operands[0].dtype in WRAPPING:
            yield NO_OVERFLOW
        if call.name in ("sum", "prod") and call.get("dtype") in WRAPPING:
            yield NO_OVERFLOW

    def _may_be_single(self, listing: Listing) -> bool:
        """On a graph with several vertices. Verification runs the graph that has one."""
        if listing.is_prefix or any(part.is_vertices for part in listing.parts):
            return False
        return self._directed or any(part.condition.node != EDGE for part in listing.parts)

    def _note_product(self, call: Call) -> None:
        left, right = (lift(as_operand(call[name])) for name in ("self", "other"))
        for factor, other in [(left, right), (right, left)][: 1 + (call.name == "mul")]:
            has_zero = any(ZERO in (term, *term.arguments) for term in factor.blocks.values())
            if has_zero or len(factor.listings) > 1:
                for term in other.blocks.values():
                    divisor = call.name == "div"
                    self._beside_zero.add((algebra.divide(ONE, term) if divisor else term).node)


def _below(node: Node) -> list[Node]:
    mends = isinstance(node, Apply) and node.operation.name in ("finite", "nan_to_num")
    return [] if mends else [child.node for child in node.children]


def _is_singular(node: Node) -> bool:
    if not isinstance(node, Apply):
        return not math.isfinite(node().constant or 0)
    name, number = node.operation.name, node.operation.number
    return name in SINGULAR and not (name == "^" and number >= 0 and number % 1 == 0)
