"""What the outputs can count: a table of patterns, and the homomorphism basis of a polynomial."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from tlcheck.analysis import DerivedOutput
from tlcheck.diagnostics import counted
from tlcheck.elaborate.printer import number_text
from tlcheck.report import verdicts
from tlcheck.report.document import pictures
from tlcheck.report.document.context import Context
from tlcheck.report.document.formula import number
from tlcheck.report.document.model import (
    Block,
    Code,
    Figure,
    Heading,
    Math,
    Paragraph,
    Table,
    Text,
    Theorem,
    joined,
    prose,
    series,
)
from tlcheck.report.document.proofs import name_of
from tlcheck.report.document.sources import DELL_GROHE_RATTAN, NEUEN
from tlcheck.report.document.witnesses import graph_data
from tlcheck.schemes.tests import folklore

if TYPE_CHECKING:
    from tlcheck.graphs import Graph
    from tlcheck.separation import InputPair
    from tlcheck.separation.counting import PatternCount

_MOST_PATTERNS = 5
_MOST_DRAWN = 32


def counts(context: Context) -> Iterator[Block]:
    blocks = [block for output in context.outputs for block in _basis(context, output)]
    blocks += _table(context)
    if blocks:
        yield Heading(("What it counts",), is_minor=True)
    yield from blocks


def _table(context: Context) -> Iterator[Block]:
    found = context.subject.counts
    if not (outputs := [output for output in context.outputs if output.name in found]):
        return
    label, cells = context.labels.next("Table"), [c for each in found.values() for c in each]
    sentences = [
        prose(
            "{table} says which patterns an output counts, as subgraphs that need not be induced. "
            "For an output with indices, the pattern's first vertices lie at those. The table was "
            "found by computer; no theorem rests on it, and `tlcheck count` repeats it.",
            table=label,
        )
    ]
    if any(cell.counted for cell in cells):
        sentences.append(
            prose(
                "*Yes* means that on any finite set of inputs, for some constants and parameters, "
                "the output determines the count. By inclusion and exclusion over the vertices "
                "that coincide, the count is a combination of numbers of homomorphisms from the "
                "pattern's quotients. For each of these the checker replayed a simulation, which "
                "is not printed here."
            )
        )
    if any(cell.counted is False for cell in cells):
        sentences.append(
            prose(
                "*No* means that two inputs have different counts, as shown, although a "
                "scheme that bounds the output gives them the same stable colour. So the output "
                "is equal on them at every depth and for all parameters. The inputs follow the "
                "table, with vertices counted from 0."
            )
        )
    if any(cell.counted is None for cell in cells):
        sentences.append(prose("*Open* means that neither was found."))
    yield Paragraph(joined(sentences))
    header = (("Pattern",), *(name_of(context.notation, output) for output in outputs))
    rows = zip(*(found[output.name] for output in outputs), strict=True)
    pairs: dict[Text, str] = {}

    def tag(pair: InputPair) -> str:
        if (text := _inputs(pair)) not in pairs:
            pairs[text] = context.shared.tags.next("W")
        return pairs[text]

    body = tuple([((row[0].pattern.name,), *(_cell(each, tag) for each in row)) for row in rows])
    yield Table(label, prose("What {it} counts.", it=context.title), header, body)
    yield from (Paragraph((f"{tag} ", *text)) for text, tag in pairs.items())


def _inputs(pair: InputPair) -> Text:
    def described(graph: Graph, vertices: tuple[int, ...]) -> Text:
        parts = [(f"{noun} ", Code(text)) for noun, text in graph_data(graph).items()]
        return (*series(parts), *[f", at {', '.join(map(str, vertices))}"] * bool(vertices))

    left, right = map(described, pair.graphs, pair.tuples)
    return prose("One input has {left}; the other has {right}.", left=left, right=right)


def _cell(count: PatternCount, tag: Callable[[InputPair], str]) -> Text:
    if count.counted:
        return ("yes" + verdicts.conditions(count),)
    if count.witness is None:
        return ("open" + " (cut short)" * count.cut_short,)
    numbers = ", {:,} against {:,}".format(*count.counts) if count.counts else ""
    return (f"no{numbers} {tag(count.witness)}",)


def _basis(context: Context, output: DerivedOutput) -> Iterator[Block]:
    counts, bound = output.derivation.basis, output.bound
    if not counts or bound is None or not any(count.edges for count in counts):
        return
    name, shown = context.name(output), counts[:_MOST_PATTERNS]
    is_drawn = all(0 < count.vertices <= _MOST_DRAWN for count in shown)
    label = context.labels.next("Figure") if is_drawn else None
    yield Paragraph(
        prose(
            r"Multiplied out, {name} is $∑_F c_F\hom(F,G)$, a combination of the numbers of "
            "homomorphisms into the input $G$ from {graphs}, with non-zero coefficients{figure}. "
            "The largest treewidth is {width}.",
            name=name,
            graphs=prose("{n} $F$", n=counted(len(counts), "graph", "non-isomorphic graphs")),
            figure=(" (", label, ")") if label else (),
            width=counts[0].treewidth,
        )
    )
    if label:
        drawings = tuple(
            pictures.plain_graph(
                count.vertices,
                count.edges,
                Math(number(number_text(count.coefficient))),
                numbered=False,
            )
            for count in shown
        )
        which = "graphs" if shown == counts else f"{len(shown)} hardest graphs"
        words = "The {which} whose homomorphism counts make up {name}, with their coefficients."
        yield Figure(label, prose(words, which=which, name=name), drawings)
    if output.derivation.basis_shows_least and bound.k > 1:
        yield _least_by_basis(context, name, bound.k)


def _least_by_basis(context: Context, name: Math, k: int) -> Theorem:
    weaker = folklore(k - 1).name
    statement = f"{{weaker}} does not bound {{name}}, so $k={k}$ is the least possible."
    proof = prose(
        "Suppose that it does, and let $G$ and $G′$ be any graphs that {weaker} does not separate. "
        "This means that they have equally many homomorphisms from every graph of treewidth at "
        r"most {width}, by {dell}. Since $\hom(F,G×H)=\hom(F,G)\hom(F,H)$, the same holds for "
        r"$G×H$ and $G′×H$, whatever $H$ is. So $∑_F c_F(\hom(F,G)−\hom(F,G′))\hom(F,H)=0$ for "
        "all $H$. Homomorphism counts from non-isomorphic graphs are linearly independent, and "
        r"hence $\hom(F,G)=\hom(F,G′)$ for each $F$ in the sum. By {neuen}, only graphs of "
        "treewidth at most {width} have this property, but one $F$ has treewidth {k}.",
        weaker=weaker,
        width=k - 1,
        k=k,
        dell=context.sources.cite(DELL_GROHE_RATTAN),
        neuen=context.sources.cite(NEUEN),
    )
    text = prose(statement, weaker=weaker, name=name)
    return Theorem(context.labels.next("Proposition"), None, text, (proof,))
