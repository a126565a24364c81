"""Lower bounds: the tests that an output provably beats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from tlcheck.schemes.tests import FINER, Test, folklore
from tlcheck.search.hierarchy import highest, is_within
from tlcheck.separation.candidates import Base, signature_of
from tlcheck.separation.ceilings import Refinement, UpperReading, bound_of, tests_above
from tlcheck.separation.members import Members, varies
from tlcheck.separation.probes import Raised
from tlcheck.separation.search import BUDGET, InputPair, Search

if TYPE_CHECKING:
    from tlcheck.analysis import Analysis, DerivedOutput

_BASIS_PATTERNS = 4
# Without a witness at one round below the bound, this many rounds are tried from 0 up.
_ROUNDS_FROM_BELOW = 8
_ROUNDS_BUDGET = BUDGET // 5


@dataclass(frozen=True)
class Witness(InputPair):
    """Two inputs that `test` cannot separate in `rounds` rounds, or ever for None.

    For some real weights, `output` has different values at the two `tuples`.
    """

    output: str
    test: Test
    rounds: int | None
    constants: Raised = ()
    """Those that were raised for that."""


@dataclass(frozen=True)
class Contest:
    """One output against one test."""

    output: DerivedOutput
    test: Test
    witness: Witness | None
    is_within: bool
    """Whether the output's bounds prove that there is no witness as it is set."""
    cut_short: bool


@dataclass(frozen=True)
class LowerBound:
    """What the search proved about one output. A missing witness proves nothing."""

    output: DerivedOutput
    beats: Witness | None
    """Against the strongest test that was beaten however long it runs."""
    beats_rounds: Witness | None
    """Against the test of the bound, in the most rounds that were beaten."""
    cut_short: bool

    @property
    def k_is_least(self) -> bool:
        """No weaker test bounds the output. Nothing is below CR, which on graphs is 1-WL."""
        bound = self.output.bound
        if bound is None:
            return False
        return bound.k <= _weakest(self.output) or bool(
            self.beats and self.beats.test.k == bound.k - 1
        )

    @property
    def rounds_are_least(self) -> bool:
        """The test of the bound does not bound the output in fewer rounds."""
        bound = self.output.bound
        if bound is None or bound.rounds is None:
            return False
        beaten = self.beats_rounds.rounds if self.beats_rounds else -1
        return beaten == bound.rounds - 1


def find_witness(
    analysis: Analysis,
    output_name: str,
    test: Test,
    rounds: int | None = None,
    seed: int = 0,
    *,
    connected: bool = False,
) -> Witness | None:
    """Two inputs that the test cannot separate and that the output, as set, provably does.

    `rounds=None` is the test run until stable. None says only that no witness was found.
    """
    search = OutputSearch(analysis, analysis.output(output_name), seed)
    return search.against(test, rounds, connected=connected)


def lower_bound(analysis: Analysis, output: DerivedOutput, seed: int = 0) -> LowerBound:
    """The strongest folklore test, and the most rounds of its bound's test, that it beats."""
    bound = output.bound
    if bound is None:
        return LowerBound(output, None, None, False)
    search = OutputSearch(analysis, output, seed)

    def against(k: int, rounds: int | None) -> Witness | None:
        return search.against(folklore(k), rounds, BUDGET if rounds is None else _ROUNDS_BUDGET)

    weaker = reversed(range(_weakest(output), bound.k))
    beats = next(filter(None, (against(k, None) for k in weaker)), None)
    beats_rounds = against(bound.k, bound.rounds - 1) if bound.rounds else None
    if bound.rounds and not beats_rounds:
        for rounds in range(min(bound.rounds - 1, _ROUNDS_FROM_BELOW)):
            if not (found := against(bound.k, rounds)):
                break
            beats_rounds = found
    return LowerBound(output, beats, beats_rounds, search.cut_short)


def finer_tests_beaten(analysis: Analysis, found: LowerBound, seed: int = 0) -> list[Witness]:
    """Witnesses against the highest finer tests above those that `found` has beaten."""
    output, arity = found.output, len(found.output.free)
    search = OutputSearch(analysis, output, seed)
    beaten: dict[Test, Witness] = {}
    unbeaten: list[Test] = []
    for test in (test for test in FINER if found.beats and test.k == found.beats.test.k + 1):
        is_hopeless = any(is_within(lower, test, arity) for lower in unbeaten)
        if not is_hopeless and (witness := search.against(test, None, _ROUNDS_BUDGET)):
            beaten[test] = witness
        else:
            unbeaten.append(test)
    return [beaten[test] for test in highest(beaten, arity)]


def against_test(analysis: Analysis, output: DerivedOutput, test: Test, seed: int = 0) -> Contest:
    """At any depth, though a witness for the output as it is set is preferred."""
    search = OutputSearch(analysis, output, seed)
    witness = search.against(test, None, deepens=varies(analysis))
    return Contest(output, test, witness, is_bounded_by(output, Refinement(test)), search.cut_short)


def is_bounded_by(output: DerivedOutput, rival: Refinement, as_set: bool = True) -> bool:
    """Whether the analysis has shown that the output is within a test, as set or at every depth."""
    bound = bound_of(output) if as_set else None
    known = [*([bound] if bound else []), *map(Refinement, tests_above(output))]
    return any(each.within(rival, len(output.free)) for each in known)


class OutputSearch(Search):
    """Searches for one output. They share its values."""

    def __init__(self, analysis: Analysis, output: DerivedOutput, seed: int) -> None:
        super().__init__(patterns_of(output), signature_of(analysis.program), seed)
        self.output, self.analysis, self.members = output, analysis, Members(analysis, seed)

    def against(
        self,
        test: Test,
        rounds: int | None,
        budget: int = BUDGET,
        deepens: bool = False,
        connected: bool = False,
    ) -> Witness | None:
        output, rival = self.output, Refinement(test, rounds)
        if output.bound is None or is_bounded_by(output, rival, as_set=not deepens):
            return None
        probes = partial(self.members.probes, [[output]], deepens)
        screen = UpperReading(self.analysis, [output]) if deepens else None
        found = self.find(
            probes, rival, len(output.free), budget, screen=screen, connected=connected
        )
        if not found:
            return None
        (name,), raised = found.probe.outputs, found.probe.raised
        return Witness(**vars(found.pair), output=name, test=test, rounds=rounds, constants=raised)


def _weakest(output: DerivedOutput) -> int:
    return 0 if output.free else 1


def patterns_of(output: DerivedOutput) -> list[Base]:
    """The index graphs of the hardest terms, with numbers for vertices."""
    derivation = output.derivation
    listed: list[Sequence[tuple[object, object]]] = []
    listed += [derivation.hardest.pattern] if derivation.hardest else []
    widest_first = sorted(derivation.basis or (), key=lambda t: (-t.treewidth, len(t.edges)))
    listed += [term.edges for term in widest_first[:_BASIS_PATTERNS] if term.treewidth >= 2]
    patterns: list[Base] = []
    for edges in listed:
        numbers = {end: i for i, end in enumerate(dict.fromkeys(v for e in edges for v in e))}
        patterns.append(tuple((numbers[u], numbers[v]) for u, v in edges if u != v))
    return [pattern for pattern in dict.fromkeys(patterns) if pattern]
