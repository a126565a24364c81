"""What each real tensor holds during a trace, through views and in-place writes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tlcheck.pytorch.internals import storage_of
from tlcheck.pytorch.refusals import unknown
from tlcheck.pytorch.rules.shapes import written_back
from tlcheck.pytorch.terms import digest_of
from tlcheck.pytorch.trace.calls import Call
from tlcheck.pytorch.trace.precision import widened
from tlcheck.pytorch.trace.values import Operand, Static, Value


@dataclass
class Cell:
    """A tensor's content. A view is `call` applied to its `parent`, as that was last seen."""

    tensor: Tensor
    content: Operand
    parent: Cell | None = None
    call: Call | None = None


class Memory:
    def __init__(self, names: Mapping[int, str], replay: Callable[[Call], Operand]) -> None:
        self._names, self._replay = names, replay
        self._cells: dict[int, Cell] = {}
        self._graph_storages: set[int | None] = set()
        # The tensors that were read and came from outside, by their names in the module, or not.
        self.named: dict[str, Tensor] = {}
        self.strangers: list[Tensor] = []

    def known(self, tensor: Tensor) -> Value | None:
        """The tensor's content, if it depends on the graph."""
        content = self.read(tensor) if id(tensor) in self._cells else None
        return content if isinstance(content, Value) else None

    def read(self, tensor: Tensor) -> Operand:
        return self._current(self._cell(tensor))

    def release(self) -> None:
        """Free the tensors now: the tracer is in cycles, which are collected late."""
        self._cells.clear()

    def bind(self, tensor: Tensor, content: Operand) -> None:
        self._cells[id(tensor)] = Cell(tensor, self._typed(tensor, content))

    def bind_view(self, tensor: Tensor, content: Operand, base: Tensor, call: Call) -> None:
        self._cells[id(tensor)] = Cell(tensor, self._typed(tensor, content), self._cell(base), call)

    def write(self, tensor: Tensor, content: Operand) -> None:
        varies = isinstance(content, Value) or content.learned
        if varies and tensor.layout == torch.strided and not tensor.untyped_storage().resizable():
            raise unknown("writes to memory that numpy can read, where it cannot be traced")
        cell = self._cell(tensor)
        while cell.parent is not None and cell.call is not None:
            before = self._current(cell.parent)
            if isinstance(before, Static) and isinstance(content, Static):
                key = digest_of("write", cell.call.with_first(before).key(id), content.key)
                sources = tuple(dict.fromkeys(before.sources + content.sources))
                learned = before.learned or content.learned
                content = Static(key, sources, cell.parent.tensor.clone(), learned)
            else:
                content = written_back(cell.call.with_first(before), before, content)
            cell = cell.parent
        cell.content = self._typed(cell.tensor, content)

    def _typed(self, tensor: Tensor, content: Operand) -> Operand:
        if isinstance(content, Static):
            return content
        self._graph_storages.add(storage_of(tensor))
        return content if content.dtype == tensor.dtype else replace(content, dtype=tensor.dtype)

    def _cell(self, tensor: Tensor) -> Cell:
        if id(tensor) not in self._cells:
            if storage_of(tensor) in self._graph_storages - {None}:
                raise unknown("is given a tensor that was made out of the tracer's sight")
            name = self._names.get(id(tensor))
            if name is None:
                self.strangers.append(tensor)
            else:
                self.named[name] = tensor
            key = name or f"constant {len(self.strangers)}"
            copy, learned = widened(tensor).clone(), tensor.is_floating_point()
            self.bind(tensor, Static(key, (name or "constant",), copy, learned))
        return self._cells[id(tensor)]

    def _current(self, cell: Cell) -> Operand:
        views = []
        while cell.parent is not None:
            views.append(cell)
            cell = cell.parent
        content = cell.content
        for view in reversed(views):
            assert view.call is not None
            if view.call.first is not content:
                view.call = view.call.with_first(content)
                view.content = self._typed(view.tensor, self._replay(view.call))
            content = view.content
        return content
