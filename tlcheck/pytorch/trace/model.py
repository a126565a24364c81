"""A private copy of the user's module, which can be run or traced on sample graphs."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from tlcheck.pytorch.inputs.feeding import Feed
from tlcheck.pytorch.inputs.interface import Interface
from tlcheck.pytorch.inputs.samples import Sample
from tlcheck.pytorch.refusals import Code, Refusal, Site, describe, misused_id
from tlcheck.pytorch.terms import ASKED, EDGE, Node
from tlcheck.pytorch.trace import counters
from tlcheck.pytorch.trace.calls import Assumptions
from tlcheck.pytorch.trace.interception import Interception
from tlcheck.pytorch.trace.observations import Observations
from tlcheck.pytorch.trace.precision import Widening, attribute_tensors, double_copy
from tlcheck.pytorch.trace.stand_ins import Shadow, shadowing, shadows_for
from tlcheck.pytorch.trace.tracer import ModuleCall, Retry, Tracer
from tlcheck.pytorch.trace.values import Value, lift


@dataclass(frozen=True)
class Trace:
    """`outputs` are by their place in what `forward` returned; `sites` in order of creation."""

    outputs: Mapping[str, Value]
    sites: Mapping[Node, Site | None]
    module_calls: tuple[ModuleCall, ...]
    assumptions: Assumptions
    observations: Observations
    # The tensors that were read, but are no inputs, not the module's, and not made by operators.
    strangers: Sequence[Tensor]
    # The operators whose sizes this graph leaves open to two readings.
    ambiguous: Sequence[tuple[Site | None, str]]


def returned_tensors(returned: object, name: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(returned, Tensor):
        yield name, returned
        return
    if dataclasses.is_dataclass(returned):
        returned = vars(returned)
    for method in ("_asdict", "to_dict"):
        returned = getattr(returned, method)() if hasattr(returned, method) else returned
    if isinstance(returned, list | tuple):
        returned = dict(enumerate(returned))
    if isinstance(returned, Mapping):
        for key, item in returned.items():
            yield from returned_tensors(item, f"{name}_{key}")
    # In a trace, a number that depends on the graph is no plain one.
    elif not isinstance(returned, int | float | None):
        kind = type(returned).__name__
        hint = "Return tensors, alone or in tuples, lists and dictionaries."
        raise Refusal(Code.INTERFACE, f"`forward` returns a value of type `{kind}`", hint)


class Model:
    """One copy serves every run, so that state kept from one graph to the next shows."""

    def __init__(self, module: nn.Module, *, train: bool) -> None:
        try:
            self.module = double_copy(module).train(train)
        except Exception as error:
            reason = f"The module cannot be copied: {describe(error)}"
            raise Refusal(Code.INTERFACE, reason, "Make it work with `copy.deepcopy`.") from error
        self._shadows: list[Shadow] = []
        self._counters: list[str] = []
        lazy = dict([*self.module.named_parameters(), *self.module.named_buffers()])
        self._at_first = {*self.tensors(), *lazy, *counters.numbers(self.module)}

    def tensors(self) -> dict[str, Tensor]:
        named = [*self.module.named_parameters(), *self.module.named_buffers()]
        named += [(path, tensor) for _, _, path, tensor in attribute_tensors(self.module)]
        return {name: t for name, t in named if not nn.parameter.is_lazy(t)}

    def perturb(self) -> None:
        """Move every parameter off its initial value: a gate at zero would hide what it gates."""
        generator = torch.Generator().manual_seed(0)
        with torch.no_grad():
            for parameter in self.module.parameters():
                if parameter.is_floating_point() and not nn.parameter.is_lazy(parameter):
                    noise = 0.05 + 0.1 * torch.rand(parameter.shape, generator=generator)
                    parameter.copy_(torch.where(parameter == 0, noise, parameter * (1 - noise)))

    @contextmanager
    def _changed(self, change: Callable[[Tensor, Tensor], Tensor]) -> Iterator[None]:
        """For a while, map each tensor of reals, given as many uniform draws from -1 to 1."""
        generator = torch.Generator().manual_seed(1)
        own = [t for name, t in self.tensors().items() if name in self._at_first]
        dense = {id(t): t for t in own if t.layout == torch.strided and not t.is_inference()}
        tensors = [tensor for tensor in dense.values() if tensor.is_floating_point()]
        before = [tensor.data for tensor in tensors]
        for tensor in tensors:
            draws = 2 * torch.rand(tensor.shape, generator=generator, dtype=tensor.dtype) - 1
            tensor.data = change(tensor, draws).detach()
        try:
            yield
        finally:
            for tensor, data in zip(tensors, before, strict=True):
                tensor.data = data

    def redrawn(self, wanted: bool = True) -> AbstractContextManager[None]:
        """Other weights, none of them small. Buffers only shrink, as befits a probability."""

        def drawn(tensor: Tensor, draws: Tensor) -> Tensor:
            if not isinstance(tensor, nn.Parameter):
                return torch.where(tensor.abs() < 1e-3, 0.2, tensor) * (1 - draws.abs() / 2)
            inputs = tensor[0].numel() if tensor.dim() > 1 and len(tensor) else 1
            return (draws + draws.sign() / 2) / math.sqrt(max(inputs, 2))

        return self._changed(drawn) if wanted else nullcontext()

    @contextmanager
    def jiggled(self, sample: Sample, share: float) -> Iterator[Sample]:
        """The weights and the sample's real numbers, moved by at most this share."""
        # Equal numbers stay equal, or else a model's treatment of ties would pass for round-off.
        draws = np.sin(1e6 * sample.features)
        real = sample.features != sample.features.round()
        with self._changed(lambda tensor, draws: tensor * (1 + share * draws)):
            yield dataclasses.replace(sample, features=sample.features * (1 + share * draws * real))

    def run_jiggled(self, interface: Interface, sample: Sample, share: float) -> dict[str, Tensor]:
        with self.jiggled(sample, share) as moved:
            return self.run(interface, moved)

    def find_counters(self, interface: Interface, sample: Sample) -> None:
        """Given the graph of the last run, so that what a model notes about it stays the same."""
        before = counters.readings(self.module)
        self.run(interface, sample)
        after = counters.readings(self.module)
        self._counters = [path for path, held in after.items() if before.get(path) != held]

    def run(self, interface: Interface, sample: Sample, *, grad: bool = False) -> dict[str, Tensor]:
        """The outputs of an ordinary eager call."""
        return self.call(Feed(interface, sample), grad=grad)

    def call(self, given: Feed, *, grad: bool = False) -> dict[str, Tensor]:
        torch.default_generator.manual_seed(given.sample.n)
        try:
            with torch.set_grad_enabled(grad), Widening():
                returned = given.call(self.module)
        except Refusal:
            raise
        except (Exception, SystemExit) as error:
            raise given.failure(error) from error
        return dict(returned_tensors(returned))

    def trace(self, interface: Interface, sample: Sample, *, observed: bool = False) -> Trace:
        while True:
            try:
                with torch.inference_mode(), shadowing(self._shadows):
                    return self._trace(interface, sample, observed=observed)
            except Retry as retry:
                known = {(id(shadow.namespace), shadow.name) for shadow in self._shadows}
                offered = shadows_for(retry.builtins, retry.namespace)
                fresh = [s for s in offered if (id(s.namespace), s.name) not in known]
                if not fresh:
                    raise
                self._shadows += fresh

    def _trace(self, interface: Interface, sample: Sample, *, observed: bool) -> Trace:
        given = Feed(interface, sample, traced=True)
        tensors = self.tensors()
        names = {id(tensor): name for name, tensor in tensors.items()}
        tracer = Tracer(names, given.vertices, directed=sample.directed)
        tracer.assumptions.connected = interface.connected
        tracer.observations = Observations() if observed else None
        for tensor, value in given.contents:
            tracer.memory.bind(tensor, value)
        inputs = {id(tensor): tracer.memory.read(tensor) for tensor, _ in given.contents}
        torch.default_generator.manual_seed(sample.n)
        try:
            with (
                counters.unknown_to(tracer, self.module, self._counters),
                self._reporting_calls(tracer),
                Interception(tracer),
            ):
                returned = tracer.run(lambda: given.call(self.module))
        except Refusal as refusal:
            refusal.in_transform = given.transforming
            raise
        except (Exception, SystemExit) as error:
            raise given.failure(error) from error
        outputs = {}
        for name, tensor in returned_tensors(returned):
            value = lift(tracer.memory.read(tensor))
            if not value.holds_ids:
                outputs[name] = value
            elif value is not inputs.get(id(tensor)) and not _lists_edges(value):
                raise misused_id("`forward` returns vertex ids")
        if not any(value.blocks for value in outputs.values()):
            raise Refusal(Code.INTERFACE, "`forward` returns no values", "Return a tensor.")
        for name in self._kept_from_calls(tracer):
            tracer.assumptions.add(f"`{name}`, which a call sets, does not depend on its graph")
        tracer.memory.release()
        noted = tracer.assumptions, tracer.observations or Observations(), tracer.memory.strangers
        return Trace(outputs, tracer.sites, tuple(tracer.module_calls), *noted, tracer.ambiguous)

    def _kept_from_calls(self, tracer: Tracer) -> list[str]:
        """What a call has cached: tensors that the trace read, and numbers that it may have."""
        own = {name for name, _ in self.module.named_parameters()} | self._at_first
        numbers = [path for path in counters.numbers(self.module) if path not in self._counters]
        return [name.lstrip(".") for name in (*tracer.memory.named, *numbers) if name not in own]

    @contextmanager
    def _reporting_calls(self, tracer: Tracer) -> Iterator[None]:
        def enter(path: str, _: nn.Module, args: object, kwargs: object) -> None:
            tracer.enter_module(path, (args, kwargs))

        def leave(module: nn.Module, _: object, outputs: object) -> None:
            tracer.leave_module(module, outputs)

        with ExitStack() as hooks:
            for path, module in self.module.named_modules():
                if not isinstance(module, torch.jit.ScriptModule):
                    before = partial(enter, path)
                    hooks.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
                    hooks.enter_context(module.register_forward_hook(leave, always_call=True))
            yield


def _lists_edges(value: Value) -> bool:
    """Whether ids only list the input's edges, loops or pairs, and so say nothing of their own."""
    plain = all(p.is_vertices or p.condition in (EDGE(0, 1), ASKED(0, 1)) for p in value.parts)
    return plain and len(value.listings) == 1 and value.dimension == 2
