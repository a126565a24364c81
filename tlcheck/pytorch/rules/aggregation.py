"""Aggregating over a list that has several parts, such as edges followed by loops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from tlcheck.pytorch import algebra
from tlcheck.pytorch.terms import ONE, ZERO, Term, aggregate, constant

# The value that an aggregator ignores. A mask that fills with it is a condition.
NEUTRAL = {"max": constant(-math.inf), "min": constant(math.inf)}


@dataclass(frozen=True)
class Multiset:
    """The values of `body` over the `bound` indices, wherever the 0-or-1 `condition` holds."""

    bound: tuple[int, ...]
    condition: Term
    body: Term


def count(multisets: Sequence[Multiset]) -> Term:
    return combine("sum", [replace(multiset, body=ONE) for multiset in multisets])


def inhabited(multisets: Sequence[Multiset]) -> Term:
    """1 where the multisets hold anything. Graphs have at least one vertex."""
    if any(multiset.condition == ONE for multiset in multisets):
        return ONE
    if len(multisets) == 1 and not multisets[0].bound:
        return multisets[0].condition
    return algebra.compare(">", count(multisets), ZERO)


def combine(aggregator: str, multisets: Sequence[Multiset]) -> Term:
    """`sum`, `prod`, `mean`, `max` or `min` over the union: on nothing 0, or 1 for `prod`."""
    multisets = [multiset for multiset in multisets if multiset.condition != ZERO]
    algebra.refuse_ids([multiset.body for multiset in multisets])
    if not multisets:
        return ONE if aggregator == "prod" else ZERO
    merged = _with_loops(multisets)
    if merged and (aggregator != "sum" or merged.body.constant is None):
        return aggregate(aggregator, merged.bound, merged.condition, merged.body)
    if len(multisets) == 1:
        return _single(aggregator, multisets[0])
    if aggregator == "mean":
        return algebra.divide(combine("sum", multisets), count(multisets))
    if aggregator in ("sum", "prod"):
        join = algebra.add if aggregator == "sum" else algebra.multiply
        return reduce(join, [_single(aggregator, multiset) for multiset in multisets])
    head, rest = multisets[:1], multisets[1:]
    first, others = combine(aggregator, head), combine(aggregator, rest)
    both = algebra.function(f"{aggregator}imum", first, others)
    return algebra.choose(inhabited(head), algebra.choose(inhabited(rest), both, first), others)


def unmasked(term: Term, filler: Term) -> tuple[Term, Term]:
    """The condition and the value of a term that is `filler` outside that condition."""
    if term.operation == "where":
        condition, then, otherwise = term.arguments
        if otherwise == filler:
            return condition, then
        if then == filler:
            return algebra.negation(condition), otherwise
    return ONE, term


def _single(aggregator: str, multiset: Multiset) -> Term:
    bound, condition, body = multiset.bound, multiset.condition, multiset.body
    if aggregator == "prod":
        if not bound:
            return algebra.choose(condition, body, ONE)
        return aggregate(aggregator, bound, condition, body)
    if not bound:
        return algebra.choose(condition, body, ZERO)
    if body == ZERO or algebra.multiply(condition, body) == ZERO:
        return ZERO
    if aggregator in NEUTRAL:
        mask, value = unmasked(body, NEUTRAL[aggregator])
        if mask != ONE and mask.dimension == 1:
            kept = Multiset(bound, algebra.multiply(condition, mask), value)
            empty = algebra.choose(inhabited([multiset]), NEUTRAL[aggregator], ZERO)
            return algebra.choose(inhabited([kept]), _single(aggregator, kept), empty)
        kept, filler = _beside_filler(multiset)
        if filler is not None:
            both = algebra.function(f"{aggregator}imum", _single(aggregator, kept), filler)
            return both if filler == ZERO else algebra.choose(inhabited([kept]), both, filler)
    if condition == ONE and body != ONE and not set(bound) & set(body.indices):
        return algebra.multiply(count([multiset]), body) if aggregator == "sum" else body
    return aggregate(aggregator, bound, condition, body)


def _beside_filler(multiset: Multiset) -> tuple[Multiset, Term | None]:
    """The masked entries of a row of a matrix, and the constant that fills the rest of it.

    The rest is never empty if the mask is 0 on the diagonal, so an extremum need not look at it.
    """
    body = multiset.body
    readings = []
    if multiset.condition == ONE and len(multiset.bound) == 1:
        if body.operation == "where":
            readings = [body.arguments]
        elif body.operation == "*":
            readings = [(*body.arguments, ZERO), (*reversed(body.arguments), ZERO)]
    for mask, value, filler in readings:
        row = len(set(mask.indices)) == len(mask.indices) == 2 and multiset.bound[0] in mask.indices
        plain = mask.node.boolean and mask.dimension == 1 and filler.constant is not None
        if row and plain and algebra.vanishes_on_diagonal(mask, *mask.indices):
            return Multiset(multiset.bound, mask, value), filler
    return multiset, None


def _with_loops(multisets: Sequence[Multiset]) -> Multiset | None:
    """Neighbours and a loop as one multiset, when the loop carries the same message."""
    if len(multisets) != 2:
        return None
    loop, edges = sorted(multisets, key=lambda multiset: len(multiset.bound))
    if loop.bound or loop.condition != ONE or len(edges.bound) != 1:
        return None
    (neighbour,) = edges.bound
    for centre in edges.condition.indices:
        if centre == neighbour:
            continue
        at_centre = edges.body.renamed({neighbour: centre})
        apart = algebra.vanishes_on_diagonal(edges.condition, centre, neighbour)
        if apart and algebra.same_formula(at_centre, loop.body):
            condition = algebra.add(edges.condition, algebra.equal(centre, neighbour))
            return replace(edges, condition=condition)
    return None
