"""What stable colours give outright: the rules Read and Walk of docs/theory.md."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations

from tlcheck.schemes.scheme import (
    ADJACENT,
    ARC,
    EQUAL,
    STATES,
    Guard,
    Leaf,
    Part,
    Sort,
    flipped,
    identified,
    meet,
    move,
    moved,
    relation,
    renamed,
    sorts_below,
)

Context = frozenset[Leaf]

# A sort on k places can have k^k reads, and a move for each partition of its variables. So past
# a few places, the work of finding them is limited.
_FEW_PLACES, _MOST_WORK = 3, 10**7


class Colours:
    """The reads and moves of every sort below `root`, closed under the rules.

    With `connected`, they hold on connected graphs only.
    """

    def __init__(self, root: Sort, connected: bool = False) -> None:
        self.root = root
        self.reads: dict[Sort, Context] = {}
        self.moves: dict[Sort, list[Part]] = {}
        self.walks: set[tuple[Sort, Part]] = set()
        """The moves that the walk rule gave."""
        self._work_left, self.cut_short = _MOST_WORK, False
        """Whether some reads or moves are left out. Those that are found hold all the same."""
        sorts = sorts_below(root)[::-1]
        for sort in sorts:
            (parts,) = sort.ways
            self.reads[sort] = frozenset([sort(*range(sort.arity))])
            self.moves[sort] = []
            for part in parts:
                self._add(sort, part)
        size = 0
        while size < (size := sum(map(len, [*self.reads.values(), *self.moves.values()]))):
            for sort in sorts:
                if self._affords(sort.arity, 10 * self.reach(self.reads[sort])):
                    self.reads[sort] |= self.closure(self.reads[sort])
                for part in [*self._picked(sort), *(self._walked(sort) if connected else ())]:
                    self._add(sort, part)

    def closure(self, leaves: frozenset[Leaf]) -> Context:
        """The leaves, with all that they read."""
        found = (_reads_at(self.reads[s], at) for s, at in leaves if s in self.reads)
        return leaves.union(*found)

    def reach(self, leaves: frozenset[Leaf]) -> int:
        """How many leaves `closure` looks at."""
        return len(leaves) + sum(len(self.reads.get(leaf.sort, ())) for leaf in leaves)

    def shown(self, part: Part) -> Context:
        """What a move shows of each tuple that it takes in."""
        return self.closure(part.leaves) | assumed(part.guards)

    def _affords(self, places: int, work: int) -> bool:
        if places <= _FEW_PLACES:
            return True
        if work > self._work_left:
            self.cut_short = True
            return False
        self._work_left -= work
        return True

    def _add(self, sort: Sort, part: Part) -> None:
        if part.hidden:
            if part not in self.moves[sort]:
                self.moves[sort].append(part)
        elif not part.guards:
            self.reads[sort] |= part.leaves
        elif len(part.guards) == 1:
            # It is empty unless the guard is met. That shows the guard, and the atoms of its pair
            # that are constant elsewhere.
            ((x, y, mask),) = part.guards
            self.reads[sort] |= {relation(x, y, mask)}
            arcs = {(x, y): ARC, (y, x): flipped(ARC)}
            for atom, at in self.closure(part.leaves):
                if atom.kind == "relation" and at == (x, y):
                    self.reads[sort] |= {relation(x, y, atom & mask)}
                elif atom.kind == "feature" and at in arcs and not arcs[at] & ~mask:
                    self.reads[sort] |= {atom(*at)}

    def _picked(self, sort: Sort) -> Iterator[Part]:
        """From a move that shows whether w is z, the tuples in which it is."""
        for part in self.moves[sort]:
            size = sort.arity + len(part.hidden)
            work = self.reach(part.leaves) + 3 * len(part.guards) + len(self.moves[sort])
            if not self._affords(size - 1, (10 + len(part.hidden) * size) * work):
                continue
            shown = self.shown(part)
            for w in part.hidden:
                for z in (*range(sort.arity), *part.hidden):
                    if z < w and decides(shown, relation(z, w, EQUAL)):
                        yield from filter(None, [identified(part, w, z)])

    def _walked(self, sort: Sort) -> Iterator[Part]:
        """A row that is refined along edges, and in which one vertex is marked, gives its sizes."""
        own, places, w = self.reads[sort], range(sort.arity), sort.arity
        for u, v in permutations(places, 2):
            row = sort(*(w if place == v else place for place in places))
            if decides(own, relation(u, v, EQUAL)) and move([w], [], [row]) not in self.moves[sort]:
                parts = (
                    instance(leaf, part, (w,))
                    for leaf in own
                    for part in self.moves.get(leaf.sort, ())
                    if len(part.hidden) == 1
                )
                near = meet([(v, w, ADJACENT)])
                if any(part and part.guards == near and row in self.shown(part) for part in parts):
                    self.walks.add((sort, move([w], [], [row])))
                    yield move([w], [], [row])


_reads_at = lru_cache(maxsize=1 << 14)(moved)


@lru_cache(maxsize=1 << 14)
def instance(colour: Leaf, part: Part, hidden: tuple[int, ...]) -> Part | None:
    """A part of a sort, at the variables of one of its colours."""
    to = dict(enumerate(colour.at)) | dict(zip(part.hidden, hidden, strict=True))
    return renamed(part, to, hidden)


@lru_cache(maxsize=4096)
def assumed(guards: frozenset[Guard]) -> Context:
    """Where the guards hold, the states that they rule out are known not to occur."""
    return frozenset(
        [relation(x, y, state) for x, y, mask in guards for state in STATES if not mask & state]
    )


def decides(context: Context, atom: Leaf) -> bool:
    """Whether the context has the atom, or relations on its pair of which it is a function."""
    if atom in context or atom.sort.kind != "relation":
        return atom in context
    known = [sort for sort, at in context if at == atom.at and sort.kind == "relation"]
    return _is_function_of(atom.sort, frozenset(known))


@lru_cache(maxsize=4096)
def _is_function_of(mask: int, known: frozenset[int]) -> bool:
    inside, outside = ([s for s in STATES if bool(mask & s) == side] for side in (True, False))
    return all(any(bool(k & a) != bool(k & b) for k in known) for a in inside for b in outside)
