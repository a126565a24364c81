"""The search for a simulation: the greatest set of judgements that follow from each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from tlcheck.budget import Budget, OutOfSteps
from tlcheck.kernel import simulation as kernel
from tlcheck.kernel.colours import Colours, Context, instance
from tlcheck.kernel.simulation import Inference, Judgement, Move, Simulation, Split, Unfold, Weaken
from tlcheck.schemes.scheme import APART, FORGOTTEN, Part, Sort, variables

STEPS_FOR_A_SIMULATION = 20_000
# A step is a rule that is tried. Its work, in leaves and guards looked at, grows with the goal.
_WORK_FOR_A_STEP = 1000
_DEEPEST = 700
_SMALL_CONTEXT = 60


def simulate(
    lower: Sort,
    upper: Sort,
    connected: bool = False,
    budget: Budget | None = None,
    memory: list[Simulator] | None = None,
) -> Simulation | None:
    """A checked proof that `upper` determines `lower`, or None if the rules give none.

    Calls with the same `memory` share what they learn, so they must agree on `connected`. Raises
    OutOfSteps when the search is cut short, and Rejected when it has a bug.
    """
    colours = colours_of(upper, connected)
    if memory is None or colours.cut_short:
        # What was learnt from other colours may use a move that these lack.
        memory = []
    memory += [] if memory else [Simulator(colours)]
    memory[0].colours = colours
    certificate = memory[0].certificate(lower, budget or Budget(STEPS_FOR_A_SIMULATION))
    return None if certificate is None else kernel.check(lower, colours, certificate)


@lru_cache(maxsize=256)
def colours_of(root: Sort, connected: bool = False) -> Colours:
    return Colours(root, connected)


class Simulator:
    """Depth first, assuming each judgement while it is tried. What it learns serves later goals."""

    def __init__(self, colours: Colours) -> None:
        self.colours = colours
        self._rules: dict[Judgement, Inference] = {}
        self._held: dict[Part, list[Context]] = {}
        """The contexts in which a goal is proved or assumed, in the order of `_trail`."""
        self._failed: dict[Part, list[Context]] = {}
        self._trail: list[Judgement] = []
        self._open: dict[Judgement, bool] = {}
        """The judgements that are being tried, and whether anything has leaned on each."""
        self._moves: dict[Context, list[tuple[Move, Part]]] = {}
        self._width = 0
        self._budget = self._work = Budget(0)

    def certificate(self, lower: Sort, budget: Budget) -> dict[Judgement, Inference] | None:
        needed = kernel.claim(lower, self.colours)
        if needed is not None and self.proves(needed, budget):
            return self._rules
        if self.colours.cut_short:
            raise OutOfSteps
        return None

    def rule_of(self, judgement: Judgement) -> Inference | None:
        return self._rules.get(judgement)

    def proves(self, judgements: list[Judgement], budget: Budget) -> bool:
        self._budget, mark = budget, len(self._trail)
        # Colours that were cut short are large, and so is the work of looking at each.
        self._work = Budget(budget.left * _WORK_FOR_A_STEP // (10 if self.colours.cut_short else 1))
        self._width = max(sort.arity for sort in self.colours.moves)
        try:
            return self._all_hold(judgements)
        except OutOfSteps:
            self._take_back(mark)
            self._open.clear()
            raise

    def _all_hold(self, judgements: list[Judgement]) -> bool:
        if any(map(self._has_failed, judgements)):
            return False
        # One failure settles it, so the goals that have failed before, and the widest, go first.
        judgements = sorted(judgements, key=lambda j: (j.goal not in self._failed, -_size(j.goal)))
        for judgement in judgements:  # noqa: SIM110 (`all` would recurse on the C stack)
            if not self._holds(judgement):
                return False
        return True

    def _has_failed(self, judgement: Judgement) -> bool:
        return any(map(judgement.context.issubset, self._failed.get(judgement.goal, ())))

    def _holds(self, judgement: Judgement) -> bool:
        context, goal = judgement
        if judgement in self._open or judgement in self._rules:
            self._lean_on(judgement)
            return True
        if self._has_failed(judgement):
            return False
        weaker = next(filter(context.issuperset, self._held.get(goal, ())), None)
        mark = len(self._trail)
        self._trail.append(judgement)
        self._held.setdefault(goal, []).append(context)
        if weaker is not None:
            self._lean_on(Judgement(weaker, goal))
            self._rules[judgement] = Weaken(weaker)
            return True
        if len(self._open) > _DEEPEST:
            raise OutOfSteps
        self._open[judgement] = False
        work = (len(goal.leaves) + len(goal.guards)) * (10 + len(goal.hidden)) + len(context)
        self._work.spend(work)
        for rule in self.candidates(judgement):
            self._work.spend(work)
            self._budget.spend(1 + max(0, len(context) - _SMALL_CONTEXT) // 20)
            premises = kernel.premises(self.colours, judgement, rule)
            if premises is not None and self._all_hold(premises):
                del self._open[judgement]
                self._rules[judgement] = rule
                return True
        # It failed although all that is open was assumed, so it fails for good.
        self._failed.setdefault(goal, []).append(context)
        if self._open.pop(judgement):
            self._take_back(mark)
        else:
            self._held[goal].remove(self._trail.pop(mark).context)
        return False

    def _lean_on(self, judgement: Judgement) -> None:
        if judgement in self._open:
            self._open[judgement] = True

    def _take_back(self, mark: int) -> None:
        for judgement in self._trail[mark:]:
            self._rules.pop(judgement, None)
            self._held[judgement.goal].remove(judgement.context)
        del self._trail[mark:]

    def candidates(self, judgement: Judgement) -> Iterator[Inference]:
        context, goal = judgement
        if not goal.hidden:
            yield from (Unfold(way) for leaf in goal.leaves for way in range(len(leaf.sort.ways)))
            return
        moves, ties = self._moves_of(context), _ties(goal)
        for move, _ in moves:
            for placed in permutations(goal.hidden, len(move.placed)):
                self._work.spend(len(placed))
                fits = len(placed) > 1 or ties.widths[placed[0]] <= self._width
                if fits and all(ties.ends[w].issubset(move.colour.at) for w in placed):
                    self._work.spend(10 + 2 * len(goal.guards) + len(move.part.leaves))
                    part = instance(move.colour, move.part, placed)
                    if part and kernel.implies(goal, part):
                        yield Move(move.colour, move.part, placed)
        held = [move.colour.at for move, _ in moves]
        if not all(any(map(ends.issubset, held)) for ends in ties.ends.values()):
            return
        # The cases of a split are, as a rule, no harder than the goal. So one pair is tried.
        close = {guard[:2] for guard in goal.guards if not guard.mask & APART}
        pairs = {guard[:2] for guard in goal.guards}
        pairs |= {(min(at), max(at)) for sort, at in goal.leaves if sort.kind in _SPLITTABLE}
        if loose := [pair for pair in pairs - close if pair[1] in goal.hidden]:
            yield Split(*max(loose))

    def _moves_of(self, context: Context) -> list[tuple[Move, Part]]:
        """The moves of a context, with what each shows, but for those that another outdoes."""
        if context not in self._moves:
            first = 1 + max((v for leaf in context for v in leaf.at), default=0)
            found: list[tuple[Move, Part]] = []
            for colour in sorted(context):
                for own in self.colours.moves.get(colour.sort, ()):
                    hidden = tuple(range(first, first + len(own.hidden)))
                    part = instance(colour, own, hidden)
                    if part and all(guard.x != FORGOTTEN for guard in part.guards):
                        self._work.spend(20 + self.colours.reach(part.leaves) + len(found) // 2)
                        shown = part._replace(leaves=self.colours.shown(part) - context)
                        found.append((Move(colour, own, hidden), shown))
            found.sort(key=lambda each: (-len(each[1].leaves), len(each[1].guards)))
            kept: list[tuple[Move, Part]] = []
            for move, shown in found:
                if not any(_outdoes(other, shown) for _, other in kept):
                    kept.append((move, shown))
            self._moves[context] = kept
        return self._moves[context]


@lru_cache(maxsize=1 << 16)
def _size(goal: Part) -> int:
    return len(variables(goal))


_SPLITTABLE = ("relation", "feature")


class _Ties(NamedTuple):
    """A *tie* is an atom on two variables that no split removes.

    A move shows atoms only on its own variables. So hidden variables that are tied together can
    only be placed by a colour that holds all the visible ones that they are tied to.
    """

    ends: dict[int, frozenset[int]]
    """For each hidden variable, those visible ones."""
    widths: dict[int, int]
    """The most variables that a colour must hold once it is placed."""


@lru_cache(maxsize=1 << 16)
def _ties(goal: Part) -> _Ties:
    pairs = [(x, y) for x, y, mask in goal.guards if not mask & APART]
    pairs += [(at[i], at[j]) for sort, at in goal.leaves for i, j in _tied_places(sort)]
    near: dict[int, set[int]] = defaultdict(set)
    for x, y in pairs:
        near[x].add(y)
        near[y].add(x)

    def groups(hidden: set[int]) -> Iterator[tuple[set[int], set[int]]]:
        while hidden:
            members = [hidden.pop()]
            reached: set[int] = set()
            for w in members:
                reached |= near[w]
                members += hidden & near[w]
                hidden -= near[w]
            yield set(members), reached.difference(members)

    ties = _Ties({}, {})
    for members, ends in groups(set(goal.hidden)):
        for w in members:
            ties.ends[w] = frozenset(ends)
            ties.widths[w] = max([len(more) for _, more in groups(members - {w})], default=0)
    return ties


@lru_cache(maxsize=1 << 12)
def _tied_places(sort: Sort) -> set[tuple[int, ...]]:
    """The pairs of places whose atoms a sort reads, whichever way it is unfolded."""
    reads = ([part for part in way if not part.hidden and not part.guards] for way in sort.ways)
    each = [
        {at for part in parts for atom, at in part.leaves if atom.kind in _SPLITTABLE}
        for parts in reads
    ]
    return set.intersection(*each) if each else set()


def _outdoes(one: Part, other: Part) -> bool:
    return one.hidden == other.hidden and one.guards <= other.guards and one.leaves >= other.leaves
