"""Set partitions of indices."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from tlcheck.budget import Budget

T = TypeVar("T", bound=Hashable)


def groups(members: Iterable[T], links: Iterable[Iterable[T]]) -> dict[T, T]:
    """Each member's representative: the first member that a chain of links joins it to."""
    group = {member: [member] for member in members}
    for link in links:
        joined: list[T] | None = None
        for member in link:
            own = group.get(member)
            if joined is None or own is None or own is joined:
                joined = joined or own
                continue
            if len(own) > len(joined):
                own, joined = joined, own
            joined += own
            for other in own:
                group[other] = joined
    firsts: dict[int, T] = {}
    return {member: firsts.setdefault(id(own), member) for member, own in group.items()}


def inclusion_exclusion(
    size: int, unequal: Sequence[tuple[int, int]], apart: Sequence[tuple[int, int]], budget: Budget
) -> dict[tuple[int, ...], int]:
    """Multiply out the product of `1 - [x = y]` over `unequal`, on the members 0 to size - 1.

    The result maps a partition, as each member's least partner, to its coefficient. Products that
    force the same partition are added as they arise, so the work grows with the partitions and
    not with the subsets. Partitions that join a pair of `apart` are left out. No coefficient is 0
    (they are the Möbius function of a geometric lattice), so the keys are also all the ways to
    make some of the pairs equal.
    """
    weights = {tuple(range(size)): 1}
    for x, y in unequal:
        budget.spend(len(weights) * (1 + size // 16))
        weights = {blocks: weight for blocks, weight in weights.items() if blocks[x] != blocks[y]}
        for blocks, weight in list(weights.items()):
            low, high = sorted((blocks[x], blocks[y]))
            merged = tuple([low if block == high else block for block in blocks])
            if all(merged[a] != merged[b] for a, b in apart):
                weights[merged] = weights.get(merged, 0) - weight
    return weights
