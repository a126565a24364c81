"""`analyze --explain`: the checked proofs, in the user's names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from tlcheck import ir
from tlcheck.analysis import Analysis, Derivation, DerivedOutput, complexity
from tlcheck.diagnostics import Source, Span, listed
from tlcheck.elaborate.printer import Printer, number_text
from tlcheck.report import phrases
from tlcheck.report.document import model
from tlcheck.report.document.formula import plain
from tlcheck.report.document.notation import Notation, Tags
from tlcheck.report.document.proofs import Proofs
from tlcheck.report.document.rules import Rules
from tlcheck.report.phrases import bound_json, complexity_cells
from tlcheck.report.terminal import printable, styled, table, wrapped
from tlcheck.search.rewrite import Rewrite

_MOST_ROWS = 40
_MOST_OUTPUTS = 12
_MOST_PASSAGES = 200
_LONGEST_FORMULA = 240
_Each = TypeVar("_Each")


def explanations(analysis: Analysis) -> list[str]:
    """What the outputs share is said once, so each proof refers to the items of earlier ones."""
    rules = Rules()
    proofs = Proofs(Notation(analysis.program, rules, Tags()))
    outputs, left_out = _ends(analysis.outputs, _MOST_OUTPUTS)
    sections = [*_layers(analysis), ("Rewrites", _rewrites(analysis))]
    defined = set()
    for output in outputs:
        for proof in (*proofs.upper(output), *proofs.lower(output)):
            passages = list(proof.passages)
            if proof.kind in ("at most", "at least") and proof.test not in defined:
                defined.add(proof.test)
                passages.insert(0, proofs.simulations.sorts.definition(proof.test))
            sections.append((_text(proof.statement), _passages(passages)))
        sections.append((f"Homomorphism basis of `{output.name}`", _basis(output)))
    if left_out:
        words = "`tlcheck report --only NAME` has the proof of any one."
        sections.append((f"{left_out:,} more outputs", [wrapped(words, "    ")]))
    advice = dict.fromkeys(filter(None, map(phrases.way_up, outputs)))
    longest = [
        text for text in advice if not any(text in other for other in advice.keys() - {text})
    ]
    sections += [
        ("Rules applied", list(_rules(rules, outputs))),
        ("Going higher", [wrapped(text, "    ") for text in longest]),
    ]
    return [
        "\n".join([styled(wrapped(title, "  "), "bold"), *parts])
        for title, parts in sections
        if parts
    ]


def _ends(items: Sequence[_Each], most: int) -> tuple[list[_Each], int]:
    """The first few and the last few, and how many lie between."""
    if len(items) <= most:
        return list(items), 0
    return [*items[: most // 2], *items[-(most // 2) :]], len(items) - most // 2 * 2


def _abridged(parts: list[str], left_out: int, where: str = "--format json") -> list[str]:
    half = len(parts) // 2
    gap = [f"    ... {left_out:,} more; {where} has all"] * bool(left_out)
    return [*parts[:half], *gap, *parts[half:]]


def _text(text: model.Text) -> str:
    def inline(item: model.Inline) -> str:
        if isinstance(item, model.Math):
            return f"`{plain(item.formula)}`"
        if isinstance(item, model.Label):
            return item.name
        return item if isinstance(item, str) else item.text

    return printable("".join(map(inline, text)).replace("` = `", " = "))


def _passages(passages: list[model.Passage]) -> list[str]:
    shown, left_out = _ends(passages, _MOST_PASSAGES)
    lines = [
        wrapped(_text(each.text), f"      {each.tag} ")
        if isinstance(each, model.Item)
        else wrapped(_text(each), "    ")
        for each in shown
    ]
    return _abridged(lines, left_out, "`tlcheck report`")


def _rules(rules: Rules, outputs: Sequence[DerivedOutput]) -> Iterator[str]:
    if rules.cited:
        names = "; ".join(rule.name for rule in rules.cited)
        yield wrapped(f"{names}. `tlcheck report` states and proves each.", "    ")
    by_theorem: dict[str, list[str]] = {}
    for output in outputs:
        if theorem := output.derivation.theorem:
            by_theorem.setdefault(theorem, []).append(output.name)
    for theorem, names_ in by_theorem.items():
        yield wrapped(
            f"As set, the folklore bound on {phrases.quoted(names_)} also follows from the indices "
            f"and the depth, by Theorem {theorem} of Geerts and Reutter (ICLR 2022).",
            "    ",
        )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], left_out: int) -> list[str]:
    first, *rest = table([header, *rows], "    ").split("\n")
    return [first, *_abridged(rest, left_out)]


def _layers(analysis: Analysis) -> Iterator[tuple[str, list[str]]]:
    """One table for each form of the spec that a bound, as set, is proved on."""
    reduction = analysis.reduction
    for form, program in (("as written", reduction.original), ("reduced", reduction.program)):
        owners: dict[ir.Definition, Derivation] = {
            output.derivation.proved: output.derivation
            for output in analysis.outputs
            if output.derivation.rests_on_reduction == (form == "reduced")
        }
        for definition in reversed(program.definitions):
            for used in definition.uses if definition in owners else ():
                owners.setdefault(used, owners[definition])
        shown, left_out = _ends([d for d in program.definitions if d in owners], _MOST_ROWS)
        rows = [
            (str(layer.definition), *complexity_cells(layer.complexity), phrases.short(layer.bound))
            for layer in (owners[definition].layer(definition) for definition in shown)
        ]
        if rows:
            header = ("definition", *phrases.MEASURES, "at most")
            yield f"Layers, {form}", _table(header, rows, left_out)


def _rewrites(analysis: Analysis) -> list[str]:
    """The turns of a loop repeat one statement, and its last turn stands for them all."""
    program = analysis.program
    origins = {definition.origin for definition in program.needed_by(program.outputs)}
    rewrites = {each.span: each for each in analysis.reduction.rewrites if each.origin in origins}
    shown, left_out = _ends(list(rewrites.values()), _MOST_ROWS)
    if not shown:
        return []
    resting = [output.name for output in analysis.outputs if output.derivation.rests_on_reduction]
    note = "`tlcheck reduce` makes these. No bound rests on them."
    if resting:
        note = f"The bound on {phrases.quoted(resting)}, as set, rests on these. They are trusted."
    return [wrapped(note, "    "), *_abridged([_rewrite(program, r) for r in shown], left_out)]


def _clipped(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_FORMULA else text[:_LONGEST_FORMULA] + " ...")


def _line(source: Source, span: Span) -> int:
    return source.position(span.start)[0]


def _rewrite(program: ir.Program, rewrite: Rewrite) -> str:
    printer, old, new = Printer(program.directed), rewrite.old, rewrite.new
    changes = [f"{old.indices} indices become {new.indices}"] if new.indices < old.indices else []
    if new.guarded and not old.guarded:
        changes.append("it becomes guarded")
    if new.depth != old.depth:
        changes.append(f"depth {complexity_cells(complexity(old))[1]} becomes {new.depth:.0f}")
    rules = [phrases.REWRITE_RULES[rule] for rule in rewrite.rules] or ["simplify"]
    summary = f"{'; '.join(rules)}. Then {listed(changes or ['it is cheaper to compute'])}."
    return "\n".join(
        [
            wrapped(f"Line {_line(program.source, rewrite.span)}: {summary}", "    "),
            wrapped(_clipped(printer.text(rewrite.before)), "        "),
            wrapped(_clipped(printer.text(rewrite.after)), "      = "),
        ]
    )


def _basis(output: DerivedOutput) -> list[str]:
    rows = [
        (
            number_text(count.coefficient),
            str(count.vertices),
            str(count.treewidth),
            " ".join(f"{a}-{b}" for a, b in count.edges) or "none",
        )
        for count in output.derivation.basis or ()
    ]
    header = ("coefficient", "vertices", "treewidth", "edges")
    return _table(header, *_ends(rows, _MOST_ROWS)) if rows else []


def derivation_json(analysis: Analysis, output: DerivedOutput) -> dict[str, Any]:
    derivation, source = output.derivation, analysis.program.source
    return {
        "form": "reduced" if derivation.rests_on_reduction else "written",
        "theorem": derivation.theorem,
        "forced_by_line": _line(source, derivation.hardest.span) if derivation.hardest else None,
        "layers": [
            {
                "name": str(layer.definition),
                **asdict(layer.complexity),
                "bound": bound_json(layer.bound),
            }
            for layer in derivation.layers
        ],
        "rewrites": [
            {"line": _line(source, rewrite.span), "rules": rewrite.rules}
            for rewrite in derivation.rewrites
        ],
        "orders": [
            {
                "line": _line(source, step.span),
                "definition": str(step.definition),
                "order": [removal.removed for removal in step.graph.order],
                "width": step.graph.width,
            }
            for step in derivation.steps
            if isinstance(step.expr, ir.Aggregate)
        ],
    }
