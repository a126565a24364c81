"""What `count` found: a table for each output, and the witnesses that it refers to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tlcheck.diagnostics import counted
from tlcheck.report.terminal import styled, table, wrapped
from tlcheck.report.verdicts import conditions
from tlcheck.report.witnesses import inputs_json, witness_text

if TYPE_CHECKING:
    from tlcheck.separation import InputPair
    from tlcheck.separation.counting import PatternCount

HEADER = "pattern", "counted", "why"


def counts_json(found: Sequence[Sequence[PatternCount]]) -> dict[str, Any]:
    return {"counts": [_count_json(count) for counts in found for count in counts]}


def _count_json(count: PatternCount) -> dict[str, Any]:
    witness, proofs = count.witness, count.certificates
    return {
        "output": count.subject,
        "pattern": count.graph.graph6(),
        "roots": count.pattern.roots,
        "counted": count.counted,
        "connected": count.connected,
        "wide": count.wide,
        "certificate": {"terms": len(proofs), "steps": count.steps} if proofs else None,
        "witness": {**inputs_json(witness), "counts": count.counts} if witness else None,
        "search_complete": not count.cut_short,
    }


def counts_text(found: Sequence[Sequence[PatternCount]], is_spec: bool) -> str:
    witnesses: dict[InputPair, int] = {}
    blocks = [
        styled(wrapped(headline(counts, is_spec)), "bold")
        + "\n"
        + table([HEADER, *(row(count, witnesses) for count in counts)], "  ")
        for counts in found
    ]
    blocks += map(wrapped, notes([count for counts in found for count in counts], is_spec))
    blocks += [f"Witness {n}\n{witness_text(pair, '  ')}" for pair, n in witnesses.items()]
    return "\n\n".join(blocks)


def headline(counts: Sequence[PatternCount], is_spec: bool) -> str:
    first = counts[0]
    name, roots = f"`{first.subject}`" if is_spec else first.subject, first.pattern.roots
    where = {0: "in a graph", 1: "at a vertex", 2: "at a pair"}.get(roots, f"at {roots} vertices")
    kind = "by homomorphisms" if first.homomorphisms else "as subgraphs"
    yes, unknown = (sum(count.counted is answer for count in counts) for answer in (True, None))
    share = f"{'at least ' * bool(unknown)}{yes:,} of {counted(len(counts), 'pattern')}"
    return f"{name} counts {share} {where}, {kind}."


def row(count: PatternCount, witnesses: dict[InputPair, int]) -> tuple[str, str, str]:
    """It numbers the witnesses as they come."""
    name = count.pattern.name or count.graph.graph6()
    if count.certificates:
        proof = f"proved in {counted(count.steps, 'step')}" if count.steps else "read outright"
        return name, "yes", proof + conditions(count)
    if count.witness:
        number, counts = witnesses.setdefault(count.witness, len(witnesses) + 1), count.counts
        shown = f"{counts[0]:,} and {counts[1]:,}" if counts else "different numbers"
        return name, "no", f"witness {number} has {shown}"
    if count.pattern.n < count.pattern.roots:
        return name, "open", "it has fewer vertices than roots"
    return name, "open", "the search was cut short" if count.cut_short else "no proof or witness"


def notes(counts: Sequence[PatternCount], is_spec: bool) -> Iterator[str]:
    answers = {count.counted for count in counts}
    sentences = []
    if is_spec and True in answers:
        sentences.append(
            "Yes means that on any finite set of graphs, some depth and weights give an output "
            "that determines the count."
        )
    if False in answers:
        blind = "get equal values at every depth, for all weights" if is_spec else "get one colour"
        sentences.append(f"The two inputs of a witness {blind}.")
    if None in answers:
        sentences.append("Open is neither yes nor no.")
    if any(count.pattern.roots for count in counts):
        sentences.append("The roots are a pattern's first vertices, so a path starts at them.")
    if sentences:
        yield " ".join(sentences)
