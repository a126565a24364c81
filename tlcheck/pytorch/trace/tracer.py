"""Run a model on a real graph while building the terms of everything that it computes.

Two torch modes share the work. The outer one sees Python calls, hands out `Count` objects for
sizes and stops data from leaving as plain numbers. The inner one sees ATen operators and applies
their rules. Under `inference_mode` these arrive whole, as `linear` or `einsum`.
"""

from __future__ import annotations

import random
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from tlcheck.pytorch import internals
from tlcheck.pytorch.algebra import holds_ids
from tlcheck.pytorch.internals import storage_of
from tlcheck.pytorch.refusals import (
    Code,
    Refusal,
    Site,
    calling_user,
    describe,
    model_frames,
    site_of,
    unknown,
)
from tlcheck.pytorch.rules import (
    copies,
    creation,
    indexing,
    libraries,  # noqa: F401 (their substitutes)
    pointwise,
    searching,  # noqa: F401 (their rules)
    shapes,
    sparse,
)
from tlcheck.pytorch.rules.decompositions import DECOMPOSITIONS
from tlcheck.pytorch.terms import Aggregate, Node, Size, Term, digest_of, postorder
from tlcheck.pytorch.trace import ids
from tlcheck.pytorch.trace.ambiguity import SIZE_ARGUMENTS, InHand
from tlcheck.pytorch.trace.calls import RULES, Assumptions, Call, Rule
from tlcheck.pytorch.trace.caveats import Caveats
from tlcheck.pytorch.trace.checks import is_caught, only_checks, tests_precision, when_finite
from tlcheck.pytorch.trace.counts import Count, Quantity
from tlcheck.pytorch.trace.extensions import profiled_by, watching
from tlcheck.pytorch.trace.memory import Memory
from tlcheck.pytorch.trace.observations import Observations
from tlcheck.pytorch.trace.precision import widened
from tlcheck.pytorch.trace.sizes import size_of
from tlcheck.pytorch.trace.substitutes import substituting
from tlcheck.pytorch.trace.trees import leaves, mapped
from tlcheck.pytorch.trace.values import Axis, Listing, Operand, Static, Value, is_graph, length

# In-place operators that change a tensor's shape and not its entries.
RESHAPES_IN_PLACE = {"squeeze", "unsqueeze", "t", "transpose", "detach", "_coalesced"}
# Whether these fail depends on no graph and no weight, so to catch their errors is no branch.
TOTAL = {
    *shapes.IDENTITIES.split(),
    *("to", "_to_copy", "t", "transpose", "permute", "unsqueeze", "linear", "sum", "mean"),
}
# These are made of the same steps however short a list is.
WITHOUT_SHORTCUTS = {
    *TOTAL,
    *("reshape", "flatten", "unflatten", "contiguous", "type_as", "expand_as", "view_as", "where"),
    *("numpy_T", "mT", "movedim", "square", "concat", "hstack", "vstack", "nonzero_numpy", "max"),
    *("broadcast_to", "broadcast_tensors", "__and__", "__or__", "__iand__", "__ior__", "min"),
    *("sparse_coo_tensor", "coalesce", "to_dense", "result_type", "item", "is_nonzero", "relu6"),
}
SPARSE_METADATA = {"is_coalesced", "sparse_dim", "dense_dim"}
STORED = {*sparse.STORED.split(), "ccol_indices", "row_indices"}
ERROR_CHECKS = {"_assert_async", "_assert_tensor_metadata", "_linalg_check_errors"}
# A batch norm's own counter only weighs its running statistics, which are learnable in a spec.
HARMLESS = "num_batches_tracked"
VIEWS = {*shapes.RESHAPES.split(), "permute", "transpose", "t", "expand", "select", "slice"}
# These only read their argument's type, not its entries.
LITERAL_FACTORIES = re.compile(r"new_(zeros|ones|full|empty)|(zeros|ones|full|empty)_like")

FINDS_NO_NAN = "the model finds no NaN or infinity where it looks for one"


class Retry(Refusal):
    """The cause may be one of `builtins`, which can be shadowed in `namespace` for another try."""

    def __init__(
        self, reason: str, hint: str, builtins: Sequence[str], namespace: dict[str, Any]
    ) -> None:
        super().__init__(Code.BRANCH, reason, hint)
        self.builtins, self.namespace = builtins, namespace


@dataclass(frozen=True)
class ModuleCall:
    """A finished call of a submodule, with the nodes that went in and came out."""

    path: str
    has_children: bool
    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]


def _python_randomness() -> object:
    _, keys, position, *_ = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), position


class Tracer(internals.OperatorMode):  # type: ignore[no-untyped-call]
    def __init__(self, names: Mapping[int, str], vertices: Listing, *, directed: bool) -> None:
        super().__init__()
        self.vertices, self._directed = vertices, directed
        self.memory = Memory(names, lambda call: self._translate(call)[0])
        self.sites: dict[Node, Site | None] = {}
        self.module_calls: list[ModuleCall] = []
        self.in_hand = InHand()
        # Whether the current call was given a list that holds a number of the graph's, or a weight.
        self.listed = False
        # The operators whose sizes this graph leaves open to two readings.
        self.ambiguous: list[tuple[Site | None, str]] = []
        self.assumptions = Assumptions()
        self.observations: Observations | None = None
        self.paused = False
        self.inside_call = False
        self.refusal: Refusal | None = None
        self.boundary: FrameType | None = None
        self._modules: list[tuple[str, tuple[Node, ...]]] = []
        self._samples = 0
        self._caveats = Caveats(directed=directed)
        self._axes: dict[Size, Axis] = {size_of(vertices.size): (vertices,)}
        self._randomness = _python_randomness()

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Let the tracer's own tensor arithmetic run unobserved."""
        before, self.paused = self.paused, True
        try:
            with internals.without_function_modes():
                yield
        finally:
            self.paused = before

    def site(self) -> Site | None:
        return site_of(model_frames(self.boundary), self._modules[-1][0] if self._modules else "")

    def refuse(self, refusal: Refusal, operator: str | None = None) -> NoReturn:
        """Remember the refusal too, in case the model catches it."""
        self.refusal = self.refusal or refusal
        raise refusal.at(self.site(), operator)

    def refuse_branch(self, subject: str, *builtins: str) -> None:
        """Raise, unless the branch cannot affect the output."""
        if not only_checks(self._frames()):
            reason = f"{subject} lets Python code branch on the graph, a weight or a counter"
            hint = "A spec has one formula for every graph. Use `torch.where`, or drop the branch."
            self.refuse(Retry(reason, hint, builtins, self._namespace()))

    def _frames(self) -> list[FrameType]:
        return [frame for frame, _ in model_frames(self.boundary)]

    def refuse_if_caught(self, operator: str) -> None:
        if is_caught(self._frames()):
            reason = "runs where its errors are caught, so another graph may take another branch"
            hint = "A spec has one formula for every graph. Drop the `try`, or raise again."
            self.refuse(Refusal(Code.BRANCH, reason, hint), operator)

    def note_text(self) -> None:
        """A number is written as text, from which code could read it back."""
        if not self.paused and (frames := self._frames()) and not only_checks(frames):
            where = f"`{frames[0].f_code.co_name}`"
            self.assumptions.add(f"the numbers that {where} writes as text are not read back")

    def note_gradients(self) -> None:
        """Code asks whether there are gradients. A trace has none, and training has."""
        if (frame := calling_user()) and not only_checks(self._frames()):
            where = f"`{frame.f_code.co_name}`"
            self.assumptions.add(f"{where}, which asks about gradients, gives the same with them")

    def note_precision(self) -> None:
        """Code reads a type, which is float64 here whatever it is in training."""
        frame = calling_user()
        if frame and tests_precision(frame) and not only_checks(self._frames()):
            where = f"`{frame.f_code.co_name}`"
            self.assumptions.add(f"{where}, which tests a type, gives the same in float64")

    def size(self, axis: Axis) -> Any:
        with self.pause():
            return self.count(Quantity.of_axis(axis))

    def count(self, quantity: Quantity) -> Any:
        size = size_of(quantity.term)
        if not any(factors for factors, _ in size):
            return quantity.value
        if quantity.axis is not None:
            self._axes.setdefault(size, quantity.axis)
        elif size in self._axes and isinstance(quantity.value, int):
            quantity = Quantity.of_axis(self._axes[size])
        return Count(quantity, self)

    def as_size(self, term: Term) -> Any:
        """The `Count` or the `int` that a term is, if it is the length of a list or a constant."""
        if term.constant is not None:
            return int(term.constant)
        axis = self._axes.get(size_of(term))
        return axis and self.size(axis)

    def refuse_comparison(self) -> None:
        self.refuse_branch("A comparison", "max", "min")

    def refuse_conversion(self, *builtins: str) -> NoReturn:
        reason = "A number that depends on the graph is turned into a plain Python number"
        hint = "Keep it in arithmetic and torch calls; do not loop over it."
        self.refuse(Retry(reason, hint, builtins, self._namespace()))

    def _namespace(self) -> dict[str, Any]:
        return next((frame.f_globals for frame, _ in model_frames(self.boundary)), {})

    def check_randomness(self) -> None:
        if _python_randomness() != self._randomness:
            reason = (
                "The model draws from Python's or numpy's random numbers at or before this line"
            )
            hint = "Draw with torch instead: the spec then declares the draw `random`."
            self.refuse(Refusal(Code.UNSTABLE, reason, hint))

    def nodes_in(self, tree: object) -> tuple[Node, ...]:
        with self.pause():
            values = [self.memory.known(t) for t in leaves(tree) if isinstance(t, Tensor)]
        return tuple(term.node for value in values if value for term in value.blocks.values())

    def enter_module(self, path: str, inputs: object) -> None:
        self._modules.append((path, self.nodes_in(inputs)))

    def leave_module(self, module: torch.nn.Module, outputs: object) -> None:
        path, inputs = self._modules.pop()
        has_children = next(module.children(), None) is not None
        self.module_calls.append(ModuleCall(path, has_children, inputs, self.nodes_in(outputs)))

    def on_operator(self, operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if self.paused:
            return operator(*args, **kwargs)
        with internals.without_function_modes():
            try:
                return self._dispatch(operator, args, kwargs)
            except Refusal as refusal:
                self.refuse(refusal, str(operator.overloadpacket))

    def _dispatch(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        call, written = self._call(func, args, kwargs)
        args, kwargs = widened((args, kwargs))
        if call.name in ("_local_scalar_dense", "equal"):
            return self._scalar(call.operands, func(*args))
        if call.name in SPARSE_METADATA:
            return func(*args)
        # `Variable(x)` detaches without passing through the outer mode.
        if not self.inside_call and call.name != "detach" and _is_symbolic(call):
            raise unknown("is run by TorchScript or other compiled code, whose branches are hidden")
        if call.name not in TOTAL and torch.Tag.pointwise not in func.tags and _varies(call):
            self.refuse_if_caught(str(func.overloadpacket))
        for sentence in self._caveats.of(call) if _is_symbolic(call) else ():
            if not only_checks(self._frames()):
                self.assumptions.add(sentence)
        sampled = call.name in creation.RANDOM.split()
        if not sampled and (result := self._decomposed(call, args, kwargs, written)) is not None:
            return result[0]
        singular = self.observations is not None and not _all_finite(call)
        try:
            call = replace(call, result=func(*args, **kwargs))
        except (RuntimeError, IndexError):
            self._explain_failure(call)
            raise
        self._samples += sampled
        if not call.results and call.result != [] and _varies(call):
            if call.result is not None:
                self.refuse_branch(f"`{call.name}`")
            elif call.name not in ERROR_CHECKS:
                raise unknown()
            return call.result
        contents = self._translate(call)
        self._store(call, contents, written)
        if any(isinstance(c, Value) and self.in_hand.is_ambiguous(call, c) for c in contents[:1]):
            self.ambiguous.append((self.site(), str(func.overloadpacket)))
        fresh = self.record([content for content in contents if isinstance(content, Value)])
        if self.observations is not None:
            is_view = call.name in VIEWS
            telling = singular or any(isinstance(node, Aggregate) for node in fresh)
            for content, tensor in zip(contents, call.results, strict=True):
                if isinstance(content, Value):
                    self.observations.count(content, tensor.numel() * (not is_view))
                    if telling:
                        self.observations.stages.append((content, tensor.to_dense().clone()))
        return call.result

    def _call(
        self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Call, Tensor | None]:
        """The call with its arguments by name, and the tensor that it writes to."""
        tensors, written = {}, None
        for place, parameter in enumerate(internals.formals(func)):
            default = parameter.default
            given = args[place] if place < len(args) else kwargs.get(parameter.name, default)
            if parameter.is_written:
                if written is not None or not isinstance(given, Tensor):
                    raise unknown("writes to several tensors")
                written = given
            if not parameter.is_out:
                tensors[parameter.name] = given
        name = func.overloadpacket.__name__
        if name == "lift_fresh":
            if self.listed:
                raise unknown("reads numbers that depend on the graph or a weight from a list")
            literal = widened(args[0]).clone()
            self.memory.bind(
                args[0], Static(digest_of(literal.tolist(), literal.dtype), (), literal)
            )
        if written is not None and not name.endswith("__"):
            name = name.removesuffix("_")
        arguments = mapped(tensors, Tensor, self.memory.read)
        lengths = self.in_hand.lengths
        for operand in leaves(arguments):
            if isinstance(operand, Value):
                lengths = {length(axis): axis for axis in operand.axes if is_graph(axis)} | lengths
        name = name if func.namespace == "aten" else str(func.overloadpacket)
        context = lengths, self.vertices, self._samples, self.assumptions
        return Call(func, name, arguments, widened(tensors), *context), written

    def _scalar(self, contents: Sequence[Operand], number: Any) -> Any:
        """Let a number out only if it is the same for every graph and every weight."""
        first, last = contents[0], contents[-1]
        if isinstance(first, Value) and isinstance(last, Value):
            if len(contents) == 2 and (first.axes, first.blocks) == (last.axes, last.blocks):
                if all(map(holds_ids, first.blocks.values())):
                    return number
            elif len(contents) == 1 and () in first.blocks:
                term = first.blocks[()]
                if term.constant is None and when_finite(term) == number:
                    self.assumptions.add(FINDS_NO_NAN)
                    return number
        if not all(c.is_fixed if isinstance(c, Value) else not c.learned for c in contents):
            self.refuse_branch("`item`")
        return number

    def _decomposed(
        self, call: Call, args: Sequence[Any], kwargs: Mapping[str, Any], written: Tensor | None
    ) -> tuple[Any] | None:
        """The result of tracing simpler operators in this one's place, if it has no rule."""
        symbolic = _is_symbolic(call)
        result: Any = NotImplemented
        with self:
            if symbolic and call.name in DECOMPOSITIONS:
                result = DECOMPOSITIONS[call.name](call)
                if result is not NotImplemented and written is not None and result is not written:
                    result = written.copy_(result)
            # A static call is taken apart too: it may hide a view or a random draw.
            composite = internals.is_composite(call.function)
            if result is NotImplemented and composite and not (symbolic and call.name in RULES):
                idle = call.name == "dropout" and not call["train"]
                plain = idle or call.name in WITHOUT_SHORTCUTS
                if not plain and any(map(_is_short, call.operands)):
                    raise unknown("is given a list that is too short on the samples to be traced")
                result = internals.run_composite(call.function, args, kwargs)
        return None if result is NotImplemented else (result,)

    def _explain_failure(self, call: Call) -> None:
        """Refuse a call that torch rejects, if the cause is a tensor tied to another graph."""
        if _is_symbolic(call):
            try:
                self._translate(replace(call, result=torch.empty(0)))
            except Refusal as refusal:
                if refusal.code == Code.FIXED_GRAPH:
                    raise

    def _translate(self, call: Call) -> Sequence[Operand]:
        tags = call.function.tags
        if call.name not in creation.RANDOM.split():
            if torch.Tag.nondeterministic_seeded in tags and call.name not in RULES:
                raise unknown("draws random numbers in a way that cannot be translated")
            if not _is_symbolic(call):
                if _shape_is_learned(call):
                    self.refuse_branch("The shape of a selection from the weights")
                return _static_results(call)
        if call.function.namespace != "aten" and call.name not in RULES:
            raise unknown("is a custom or compiled operator that has no translation")
        rule = RULES.get(call.name, pointwise.opaque if torch.Tag.pointwise in tags else None)
        if rule is None:
            raise unknown()
        try:
            translated = _in_some_form(rule, call)
        except Refusal:
            raise
        except Exception as error:
            reason = f"cannot be translated with these arguments ({describe(error)})"
            raise unknown(reason) from error
        return [translated] if isinstance(translated, Value) else translated

    def _store(self, call: Call, contents: Sequence[Operand], written: Tensor | None) -> None:
        base = next(iter(call.tensors.values()), None)
        for tensor, content in zip(call.results, contents, strict=True):
            if tuple(map(length, content.axes)) != tuple(tensor.shape):
                raise unknown("gives a result of a shape that cannot be accounted for")
            if isinstance(content, Value) and (content.storage or tensor.layout != torch.strided):
                is_sparse = tensor.layout != torch.strided
                storage = sparse.storage_after(call, content) if is_sparse else None
                content = replace(content, storage=storage)
            if written is not None and call.name not in RESHAPES_IN_PLACE:
                self.memory.write(written, content)
            elif tensor is base and call.name not in RESHAPES_IN_PLACE:
                continue
            elif isinstance(base, Tensor) and (
                call.name in STORED or storage_of(base) == storage_of(tensor) is not None
            ):
                self.memory.bind_view(tensor, content, base, call)
            else:
                self.memory.bind(tensor, content)

    def record(self, values: Sequence[Value]) -> list[Node]:
        """Note the site of every node that is new, and return those."""

        def unseen(node: Node) -> Iterator[Node]:
            return (child.node for child in node.children if child.node not in self.sites)

        roots = [t.node for value in values for t in value.blocks.values()]
        roots += [part.condition.node for value in values for part in value.parts]
        if fresh := postorder([node for node in roots if node not in self.sites], unseen):
            self.sites.update(dict.fromkeys(fresh, self.site()))
        return fresh

    def run(self, forward: Callable[[], Any]) -> Any:
        self.boundary = sys._getframe()

        def note_unseen(name: str, reason: str) -> None:
            self.refusal = self.refusal or unknown(reason).at(self.site(), name)

        vertices = partial(self.size, (self.vertices,))
        with (
            self,
            ids.on_graphs(directed=self._directed),
            substituting(vertices),
            internals.unscripted(),
        ):
            try:
                with profiled_by(watching(note_unseen, self.note_gradients)):
                    outputs = forward()
            except Exception:
                if self.refusal is None:
                    raise
        if self.refusal is not None:
            raise self.refusal
        self.check_randomness()
        # Real numbers are weights, but whole ones may have chosen branches, shapes or positions.
        whole = [name for name, t in self.memory.named.items() if not t.is_floating_point()]
        if fixed := [f"`{name}`" for name in whole if not name.endswith(HARMLESS)]:
            self.assumptions.add(f"{', '.join(fixed)} can be taken as fixed, unlike a weight")
        return outputs


def _in_some_form(rule: Rule, call: Call) -> Value | Sequence[Value]:
    try:
        return rule(call)
    except Refusal:
        for other in copies.other_forms(call):
            with suppress(Refusal):
                return rule(other)
        raise


def _is_short(operand: Operand) -> bool:
    """Whether torch may leave out steps for it, which a longer list would have shown."""
    listings = operand.listings if isinstance(operand, Value) else []
    return any(listing.length < 2 and any(p.arity for p in listing.parts) for listing in listings)


def _is_symbolic(call: Call) -> bool:
    names = (*SIZE_ARGUMENTS, "end") if call.name == "arange" else SIZE_ARGUMENTS
    sizes = leaves([call.get(name) for name in names])
    if any(isinstance(size, int) and is_graph(call.axis(size)) for size in sizes):
        return True
    return any(isinstance(operand, Value) for operand in call.operands)


def _all_finite(call: Call) -> bool:
    pairs = zip(leaves(dict(call.arguments)), leaves(dict(call.tensors)), strict=True)
    tensors = [tensor for operand, tensor in pairs if isinstance(operand, Value)]
    return all(bool(tensor.to_dense().sum().isfinite()) for tensor in tensors)


def _varies(call: Call) -> bool:
    return _is_symbolic(call) or any(isinstance(o, Static) and o.learned for o in call.operands)


def _shape_is_learned(call: Call) -> bool:
    """Whether other weights could give a result of another shape."""
    if call.name == "index":
        deciding = [index for index in call["indices"] if index and indexing.is_mask(index)]
    elif call.name == "masked_select":
        deciding = [call["mask"]]
    elif torch.Tag.dynamic_output_shape in call.function.tags or call.name in STORED:
        deciding = call.operands
    else:
        return False
    return any(operand.learned for operand in deciding)


def _static_results(call: Call) -> list[Static]:
    sources = () if LITERAL_FACTORIES.fullmatch(call.name) else call.sources
    key = call.key(id)
    learned = bool(sources) and any(isinstance(o, Static) and o.learned for o in call.operands)
    if "empty" in call.name:
        call.result.zero_()
    return [
        Static(digest_of(key, n), sources, t.clone(), learned) for n, t in enumerate(call.results)
    ]
