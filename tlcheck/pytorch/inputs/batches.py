"""A PyG batch of one graph, which notes what a model looks for on it and does not find."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping
from typing import Any

import torch
from torch_geometric.data import Batch, Data, HeteroData

from tlcheck.pytorch.inputs.interface import Interface
from tlcheck.pytorch.inputs.kinds import key_of
from tlcheck.pytorch.inputs.transforms import runnable
from tlcheck.pytorch.refusals import Code, Refusal

# Code that probes any `Data` for what it might have.
PROBERS = ("torch_geometric.data", "torch.", "tlcheck.", "copy", "dataclasses", "collections")
OF_A_BATCH = ("batch", "ptr")


def transformed(store: Mapping[str, Any], interface: Interface, *, traced: bool = False) -> Any:
    """One graph as a data set would give it."""
    data = Data()
    # A subclass may need arguments, and only its methods matter here.
    object.__setattr__(data, "__class__", interface.data_class or Data)
    for key, value in store.items():
        if key not in OF_A_BATCH:
            data._store[key] = value
    if interface.transform is None:
        return data
    data = runnable(interface.transform, traced=traced)(data)
    if not isinstance(data, Data):
        reason = f"The transform returns a value of type `{type(data).__name__}`"
        raise Refusal(Code.INTERFACE, reason, "A transform takes a PyG `Data` and returns one.")
    for key, held in data.to_dict().items():
        # A loader makes a tensor of a graph's number.
        if isinstance(held, int | float | torch.SymInt) and key not in (*store, "num_nodes"):
            data[key] = torch.tensor([held])
    return data


def batch_of(
    store: Mapping[str, Any], interface: Interface, asked: list[str], *, traced: bool
) -> Any:
    """The graph as a loader would give it, without the collation, which reads sizes as numbers."""
    data = copy.copy(transformed(store, interface, traced=traced))
    if interface.transform:
        size = data.num_nodes
        data.batch, data.ptr = torch.zeros(size, dtype=torch.long), torch.tensor([0, size])
    else:
        data.batch, data.ptr = store["batch"], store["ptr"]
    data._num_graphs = 1
    object.__setattr__(data, "__class__", _watched(_batch_class(type(data)), asked))
    return data


def typed_batch_of(
    store: Mapping[str, Any], interface: Interface, asked: list[str], *, traced: bool
) -> dict[str | None, Any]:
    """A `HeteroData` under the key None, with its attributes alone and as dictionaries."""
    data = HeteroData()
    for key, kind in interface.kinds.items():
        if not kind.marks and kind.role != "batch":
            group = kind.group if kind.group[1:] else kind.group[0]
            data[group][key.rpartition(".")[2]] = store[key]
    if interface.transform:
        data = runnable(interface.transform, traced=traced)(data)
        if not isinstance(data, HeteroData):
            raise Refusal(Code.INTERFACE, "The transform does not return a PyG `HeteroData`")
    for vertices in data.node_stores:
        size = vertices.num_nodes
        vertices.batch, vertices.ptr = torch.zeros(size, dtype=torch.long), torch.tensor([0, size])
    found: dict[str | None, Any] = {None: data}
    for group, held in [*data.node_items(), *data.edge_items()]:
        prefix = key_of((group,) if isinstance(group, str) else group)
        for name, value in held.items():
            found[f"{prefix}.{name}"] = found.setdefault(f"{name}_dict", {})[group] = value
        object.__setattr__(held, "__class__", _watched(type(held), asked, f"{prefix}."))
    data._num_graphs = 1
    object.__setattr__(data, "__class__", _watched(_batch_class(HeteroData), asked))
    return found


def _watched(base: type, asked: list[str], prefix: str = "") -> type:
    def note(key: object) -> None:
        asker = str(sys._getframe(2).f_globals.get("__name__"))
        if isinstance(key, str) and key[:1] != "_" and not asker.startswith(PROBERS):
            asked.append(prefix + key)

    class Keys(list[str]):
        def __contains__(self, key: object) -> bool:
            if not (found := super().__contains__(key)):
                note(key)
            return found

    class Watched(base):  # type: ignore[misc]
        def __getattribute__(self, key: str) -> Any:
            if (found := super().__getattribute__(key)) is None:
                note(key)
            return found

        def __getattr__(self, key: str) -> Any:
            try:
                return super().__getattr__(key)
            except (AttributeError, KeyError):
                stem = key.removesuffix("_batch")
                if stem != key and issubclass(base, Data) and stem in self:
                    # As a loader gives it with `follow_batch`.
                    size = self[stem].size(self.__cat_dim__(stem, self[stem]))
                    return torch.zeros(size, dtype=torch.long)
                note(key)
                raise

        def __contains__(self, key: str) -> bool:
            if not (found := super().__contains__(key)):
                note(key)
            return bool(found)

        def __getitem__(self, key: Any) -> Any:
            try:
                return super().__getitem__(key)
            except KeyError:
                note(key)
                raise

        def get(self, key: str, default: Any = None) -> Any:
            if key in self:
                return self[key]
            note(key)
            return default

        def keys(self) -> list[str]:
            return Keys(super().keys())

        def get_example(self, index: int) -> Any:
            return [self][index]

    Watched.__name__ = base.__name__
    return Watched


def _batch_class(base: type) -> type:
    if issubclass(base, Batch):
        return base

    class Both(type(Batch), type(base)):  # type: ignore[misc]
        pass

    return Both(f"{base.__name__}Batch", (Batch, base), {})
