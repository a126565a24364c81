"""What names mean at one point of a spec."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tlcheck import ir, limits
from tlcheck.diagnostics import Mistake, Source, Span, did_you_mean
from tlcheck.syntax import tree

# A signature that ends in "…" takes one argument or more.
SIGNATURES = {
    **dict.fromkeys((*ir.UNARY_BUILTINS, "total"), ("a",)),
    **dict.fromkeys(("maximum", "minimum", "dot"), ("a", "b")),
    **dict.fromkeys(("distinct", "pattern"), ("x", "y", "…")),
    "concat": ("a", "b", "…"),
    "component": ("a", "i"),
    "bell": ("n",),
    "distance": ("x", "y"),
    "inverse": ("M", "x", "y"),
    "eigmax": ("M",),
    "spectral": ("f", "M", "x", "y"),
}
BUILTINS = frozenset(SIGNATURES)


class AlreadyReported(Exception):
    """A statement uses a name whose own statement had an error."""


class Value(NamedTuple):
    """A constant, the variable of a loop or range, or a parameter of a `def`."""

    expr: ir.Expr
    constants: frozenset[str]
    """The declared constants that it rests on."""
    text: str
    """How to write it as a subscript of the enclosing definition."""
    builtins: frozenset[str] = frozenset()


@dataclass
class Instances:
    """The definitions that share a name."""

    instances: dict[tuple[ir.Subscript, ...], ir.Definition] = field(default_factory=dict)


class Global(NamedTuple):
    meaning: Value | ir.Declared | tree.Function | Instances
    span: Span
    serial: int


@dataclass
class Trace:
    """What the elaboration of an expression rested on; see `ir.Origin`."""

    folded: set[str] = field(default_factory=set)
    spellings: dict[ir.Instance, set[ir.Spelling]] = field(default_factory=dict)
    builtins: set[str] = field(default_factory=set)
    named: set[ir.Definition] = field(default_factory=set)

    def include(self, other: Trace) -> None:
        self.folded |= other.folded
        self.builtins |= other.builtins
        self.named |= other.named
        for instance, spellings in other.spellings.items():
            self.spellings.setdefault(instance, set()).update(spellings)


class Scope(NamedTuple):
    """Indices and values are separate name spaces: the position of a name says which is meant."""

    values: Mapping[str, Value]
    indices: frozenset[str]
    trace: Trace
    repeats: int = 1
    """How often the enclosing loops and ranges repeat this place."""
    horizon: int | None = None
    """Inside a `def`, the serial of the first global that it cannot see."""
    binders: Mapping[tuple[str, bool], Span] = {}
    """Where each local name is bound, by its text and whether it is a vertex index."""

    def with_value(self, name: str, value: Value) -> Scope:
        return self._replace(values={**self.values, name: value})


@dataclass
class Environment:
    """The state of one elaboration."""

    source: Source
    directed: bool
    globals: dict[str, Global] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)
    constant_uses: dict[Span, str] = field(default_factory=dict)
    bindings: ir.Bindings = field(default_factory=ir.Bindings)
    shaping: set[str] = field(default_factory=set)
    ending: set[str] = field(default_factory=set)
    first_inputs: dict[ir.Learnable, tuple[int, Span]] = field(default_factory=dict)
    default_dim: ir.Expr = field(default_factory=lambda: ir.Const(8))
    default_dim_read: bool = False
    steps: int = 0

    def find(
        self, name: str, scope: Scope
    ) -> Value | ir.Declared | tree.Function | Instances | None:
        if name in scope.values:
            return scope.values[name]
        found = self.globals.get(name)
        if found and (scope.horizon is None or found.serial < scope.horizon):
            return found.meaning
        if name in self.broken:
            raise AlreadyReported
        if name == "dim":
            self.default_dim_read = True
            return Value(self.default_dim, frozenset({"dim"}), "dim")
        return None

    def bind(self, names: Iterable[tree.Name], scope: Scope, *, as_indices: bool) -> Scope:
        """The scope in which these names are local. Values come with `Scope.with_value`."""
        binders = dict(scope.binders)
        for name in names:
            if outer := binders.get((name.text, as_indices)):
                self.bindings.hidden[name] = outer
            binders[name.text, as_indices] = name.span
        indices = frozenset([text for text, is_index in binders if is_index])
        return scope._replace(indices=indices, binders=binders)

    def note_use(self, name: tree.Name, scope: Scope, *, as_index: bool) -> None:
        if binder := scope.binders.get((name.text, as_index)):
            (self.bindings.indices if as_index else self.bindings.values)[name.span] = binder

    def declare(
        self, name: tree.Name, meaning: Value | ir.Declared | tree.Function | Instances
    ) -> None:
        self.check_unused(name)
        self.globals[name.text] = Global(meaning, name.span, len(self.globals))

    def check_unused(self, name: tree.Name) -> None:
        check_not_reserved(name)
        if name.text in self.globals:
            raise defined_twice(name.text, name.span, self.globals[name.text].span)

    def spend(self, steps: int, span: Span) -> None:
        self.steps += steps
        if self.steps > limits.EXPRESSIONS:
            message = f"With its loops run, the spec has over {limits.EXPRESSIONS:,} expressions."
            raise Mistake("TL003", span, message, "Use fewer layers or shorter ranges.")

    def unknown(self, name: tree.Name, scope: Scope) -> Mistake:
        if name.text in scope.indices:
            hint = f"Use a feature such as `P({name.text})`, or compare it: `[{name.text} = y]`."
            return Mistake("TL007", name.span, f"`{name.text}` is an index, not a value.", hint)
        if name.text == "N":
            message = "`N(x)` is only the range of an aggregation."
            return Mistake("TL007", name.span, message, "Write `sum y in N(x): …`, or `E(x, y)`.")
        if name.text in tree.AGGREGATORS:
            pairwise = {"max": "`maximum(a, b)`", "min": "`minimum(a, b)`", "sum": "`total(a)`"}
            hint = f"Write `{name.text} y in N(x): …`"
            hint += f", or {pairwise[name.text]}." if name.text in pairwise else "."
            return Mistake("TL007", name.span, f"`{name.text}` needs an index to range over.", hint)
        known = [*scope.values, *self.globals, *sorted(BUILTINS), *tree.AGGREGATORS]
        close = did_you_mean(name.text, (other for other in known if other != name.text))
        hint = close or "Declare or define it above this line; a name cannot refer to itself."
        return Mistake("TL004", name.span, f"`{name.text}` is not defined.", hint)


def check_not_reserved(name: tree.Name) -> None:
    if name.text in tree.RESERVED:
        raise Mistake("TL005", name.span, f"`{name.text}` is reserved.", "Choose another name.")


def check_distinct(names: list[tree.Name]) -> None:
    seen: set[str] = set()
    for name in names:
        check_not_reserved(name)
        if name.text in seen:
            message = f"`{name.text}` is listed twice."
            raise Mistake("TL006", name.span, message, "Give each position a name of its own.")
        seen.add(name.text)


def defined_twice(spelled: str, span: Span, first: Span) -> Mistake:
    message = f"`{spelled}` is already defined."
    if span == first:
        hint = "Give a definition the loop's variable as a subscript; move anything else out."
        return Mistake("TL005", span, message, hint)
    hint = "A name is defined once. Choose another name or subscript."
    return Mistake("TL005", span, message, hint, (first, "first defined here"))
