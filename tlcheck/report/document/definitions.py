"""The section that says what the inputs, the tests and the claims are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tlcheck import ir
from tlcheck.report.document import sources
from tlcheck.report.document.context import Context, Shared
from tlcheck.report.document.model import Block, Emphasis, Heading, Paragraph, Text, joined, prose
from tlcheck.report.document.names import Names
from tlcheck.report.document.sorts import Sorts
from tlcheck.schemes.scheme import Given
from tlcheck.schemes.tests import CR, NAMED, Test, folklore


def section(contexts: Sequence[Context], shared: Shared) -> Iterator[Block]:
    programs = [context.analysis.program for context in contexts]
    directed = any(program.directed for program in programs)
    yield Heading(("Definitions",))
    yield Paragraph(joined(_inputs(programs, directed)))
    yield Paragraph(prose(_SCHEMES))
    used = _tests_used(contexts)
    names = Names(())
    sorts = Sorts(Given(("P",), (), directed), lambda name: (names.symbol(name),))
    for test in used:
        yield Paragraph(joined([_credit(test, shared.sources), sorts.definition(test)]))
    if not all(test.is_folklore for test in used):
        yield Paragraph(prose(_ALL_VERTICES))
    yield Paragraph(joined(_claims(contexts, max(test.k for test in used))))
    if shared.rules.cited:
        yield Paragraph((_LEMMAS,))


def _tests_used(contexts: Sequence[Context]) -> list[Test]:
    found = {CR}
    for context in contexts:
        subject = context.subject
        for output in subject.outputs:
            placement = output.placement
            found |= {
                *placement.at_most,
                *placement.at_least,
                *filter(None, [placement.member().test]),
            }
            found |= {folklore(output.bound.k)} if output.bound else set()
            found |= {witness.test for witness in subject.witnesses(output)}
            found |= {folklore(1)} if not output.free else set()
    # Beyond the named tests, the pattern of 3-FWL goes on.
    found = {folklore(min(test.k, 3)) if test.is_folklore else test for test in found}
    return [test for test in NAMED if test in found]


def _inputs(programs: Sequence[ir.Program], directed: bool) -> Iterator[Text]:
    kinds = {declared.kind for program in programs for declared in program.declared.values()}
    direction = "directed" if directed else "undirected"
    if directed and not all(program.directed for program in programs):
        direction = "directed or undirected, as each architecture says"
    yield prose(
        "Graphs are finite and {direction}, without loops. We write $V$ for the vertices, $E$ for "
        "the adjacency matrix, and $x∼y$ if there is an edge between $x$ and $y${either}. An "
        "*input* is a graph with a vertex for each index of the output. Arithmetic is exact. A "
        "*turn* of a loop is one value of its variable.",
        direction=direction,
        either=", in either direction; an arrow between two vertices gives the directions"
        * directed,
    )
    if nouns := [noun for kind, noun in (("label", "vertex"), ("edge", "edge")) if kind in kinds]:
        yield prose(
            "The {nouns} features that an architecture declares are part of the graph, and the "
            "tests see them too. So whatever they hold, such as a positional encoding, does not "
            "count towards a bound.",
            nouns=" and ".join(nouns),
        )
    yield prose(
        r"An *atom* is an equality, an edge or a feature, and the *atomic type* $\atp$ of a tuple "
        "consists of all the atoms on its vertices."
    )


_SCHEMES = (
    "A *scheme* is a finite set of *sorts*. A sort colours tuples of vertices; we write its "
    "arguments in angle brackets. Each round adds to a colour its *parts*: atoms, colours of the "
    "round before, and multisets of lists of these. Braces denote multisets. The *hidden* "
    "variables of a multiset are those in its subscript or, without one, those said to lie in "
    "$V$. They range over all vertices that meet the conditions. Colours are compared across "
    "graphs, and on finitely many graphs the classes stop splitting after finitely many rounds: "
    "the colours are then *stable*. Each test is a scheme."
)
_LEMMAS = (
    "The proofs cite general lemmas, which are proved at the end. Each other word of the proofs is "
    "defined there, before the first lemma that needs it."
)
_ALL_VERTICES = (
    "Where a paper has connected graphs in mind, its test may lack the multisets over all of $V$ "
    "for the places that move along edges. All claims here are about the tests as defined above."
)


def _credit(test: Test, cited: sources.Sources) -> Text:
    if test == CR:
        words = "*CR* is colour refinement, which many papers call 1-WL; see {paper}."
        return prose(words, paper=cited.cite(sources.GEERTS_REUTTER))
    name = (Emphasis(test.name),)
    if test.is_folklore:
        return prose(
            "{name} is the folklore Weisfeiler–Leman test of {cfi}{other}{more}.",
            name=name,
            cfi=cited.cite(sources.CAI_FURER_IMMERMAN),
            other=f", which is as strong as the {test.k + 1}-WL of {cited.cite(sources.MORRIS)}"
            if test.k > 1
            else " in dimension 1",
            more=prose("; $k$-FWL is the same on $k$-tuples"),
        )
    words = "{name} follows {paper}."
    words += " The distance between components is a value of its own." * (test.arity == 1)
    return prose(words, name=name, paper=cited.cite(sources.of_test(test)))


def _claims(contexts: Sequence[Context], k: int) -> Iterator[Text]:
    yield prose(
        "The colour of a graph is the multiset of its vertices' colours. A test *separates* two "
        "graphs if their colours differ, and two tuples, of one graph or of two, if they differ "
        "in atomic type or in the colour of a tuple drawn from the same places in each. Where no "
        "rounds are named, the colours are stable."
    )
    if k > 1:
        yield prose(
            "A round of $k$-FWL moves each place over all vertices, so the stable colour of a "
            "vertex gives the multiset of the colours of all $k$-tuples. Taking that multiset for "
            "the graph therefore separates the same graphs."
        )
    yield prose(
        "An output is *at most as powerful* as a test if it is equal on any two inputs that the "
        "test does not separate, for all values of the parameters, arbitrary functions included. "
        "Constants that count turns range over the whole numbers from 0 up for which the "
        "equations define each value once."
    )
    families = [o.family for context in contexts for o in context.outputs if o.family]
    if any(family.at_least for family in families):
        yield prose(
            "It is *at least as powerful* if, for any finite set of inputs, some values of those "
            "constants and of the parameters make it differ on every two that the test separates. "
            "The values may depend on the set. It is *exactly* as powerful if both hold."
        )
    if any(family.connected for family in families):
        yield prose("*On connected graphs*, the set has only connected graphs.")
    if any(family.wide for family in families):
        yield prose(
            "*When wide enough*, the hidden dimension may also grow with the set, while that of "
            "the features stays as it is."
        )
