"""The inputs of a model that takes a dictionary for each attribute, or a PyG `HeteroData`.

The spec has one directed graph, with a 0-or-1 label for each type of vertex and a 0-or-1 edge
feature for each relation. An input's key is its group and attribute, such as `author.x` or
`author__writes__paper.edge_index`.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from tlcheck.pytorch.inputs import names
from tlcheck.pytorch.inputs.examples import HAS_LOOPS, REPEATS_EDGES, listed_kind
from tlcheck.pytorch.inputs.interface import Interface, Slot
from tlcheck.pytorch.inputs.kinds import Group, Kind, key_of, structure
from tlcheck.pytorch.inputs.request import Request
from tlcheck.pytorch.inputs.signatures import (
    Guess,
    bound_example,
    completed,
    entry_name,
    parameters_of,
    takes_data,
    unknown_input,
)
from tlcheck.pytorch.refusals import Code, Refusal

# What an example has for each type and relation, by attribute.
Stores = dict[Group, dict[str, Any]]


def _is_relation(value: object) -> bool:
    return type(value) is tuple and len(value) == 3 and all(type(part) is str for part in value)


def _is_hetero_data(value: object) -> bool:
    geometric = sys.modules.get("torch_geometric.data")
    return geometric is not None and isinstance(value, geometric.HeteroData)


def _relations_in(value: object, depth: int = 2) -> Iterator[Any]:
    if _is_relation(value):
        yield value
    elif depth and isinstance(value, list | tuple | set | dict):
        for item in sorted(value, key=str) if isinstance(value, set) else value:
            yield from _relations_in(item, depth - 1)


def relations_of(module: nn.Module) -> list[Group]:
    """Those that the layers have weights for, or keep in a list."""
    found: list[Group] = []
    for part in module.modules():
        keys: list[Any] = list(part.keys()) if isinstance(part, nn.ModuleDict) else []
        # That is how `to_hetero` names a relation's copy of a layer.
        keys = [tuple(key.split("__")) if isinstance(key, str) else key for key in keys]
        for held in [keys, *vars(part).values()]:
            found += _relations_in(held) if not _is_relation(held) else ()
    return list(dict.fromkeys(found))


def is_heterogeneous(module: nn.Module, request: Request) -> bool:
    parameters = parameters_of(module, request)
    if request.example is None:
        wants_dictionary = any(
            p.name.endswith("_dict") and p.default is p.empty for p in parameters
        )
        return wants_dictionary or (hasattr(module, "graph") and bool(relations_of(module)))
    if type(request.example) not in (tuple, list, dict):
        return _is_hetero_data(request.example)
    arguments = bound_example(request, parameters).values()
    return any(
        _is_hetero_data(a) or (type(a) is dict and any(map(_is_relation, a))) for a in arguments
    )


def first_guess(module: nn.Module, request: Request) -> Guess:
    parameters = parameters_of(module, request)
    stores, templates = _example(request, bound_example(request, parameters))
    if not templates and takes_data(parameters, request):
        templates[parameters[0].name] = Slot(None)
    relations = [group for group in stores if len(group) == 3] or relations_of(module)
    if not relations:
        reason = f"{entry_name(request)} takes dictionaries, and nothing lists the relations"
        hint = "Give a PyG `HeteroData`, or the arguments, with --example."
        raise Refusal(Code.INTERFACE, reason, hint)
    ends = [(name,) for source, _, target in relations for name in (source, target)]
    types: list[Group] = list(
        dict.fromkeys([*(group for group in stores if len(group) == 1), *ends])
    )
    said, unknown = _learnt(stores, request)
    for group in types:
        said[key_of(group)] = Kind("vertex", ("n",), "bool", group=group, marks=True)
        said[key_of(group, "batch")] = replace(structure("batch"), group=group)
        said[key_of(group, "num_nodes")] = replace(structure("count"), group=group)
    for group in relations:
        said[key_of(group)] = Kind("edge", ("m",), "bool", group=group, marks=True)
        said[key_of(group, "edge_index")] = replace(structure("edge_list"), group=group)
    said |= _given(request, [*types, *relations], said, {p.name for p in parameters})
    kinds = dict(said)

    def offer(attribute: str) -> None:
        """Without an example, every type or relation has what the model takes."""
        kind = names.guess(attribute) if request.example is None else None
        if kind and kind.role in ("vertex", "edge"):
            for group in types if kind.role == "vertex" else relations:
                kinds.setdefault(key_of(group, attribute), replace(kind, group=group))

    for attribute in ["x", *["edge_attr"] * bool(request.edge_features)]:
        offer(attribute)
    args: dict[str, Any] = {}
    kwargs: dict[str, Any] = {}
    omitted = []
    for parameter in parameters:
        name, required = parameter.name, parameter.default is parameter.empty
        stem = name.removesuffix("_dict")
        attribute = names.attribute_for(stem) or ("x" if parameter is parameters[0] else stem)
        if required and name not in templates:
            offer(attribute)
        holders = [key for key in kinds if key.endswith(f".{attribute}")]
        if isinstance(source := request.inputs.get(name), str):
            templates[name] = Slot(source)
        elif source == structure("none"):
            templates[name] = None
        elif name not in templates and holders:
            is_single = name == "edge_label_index" and len(holders) == 1
            templates[name] = Slot(holders[0] if is_single else f"{attribute}_dict")
        if name in templates:
            by_place = required and not kwargs and parameter.kind != parameter.KEYWORD_ONLY
            (args if by_place else kwargs)[name] = templates[name]
        elif required:
            refusal = unknown_input(name, {}, entry_name(request))
            refusal.hint = f"Give an --example, or say --input {key_of(types[0], stem)}=KIND."
            raise refusal
        else:
            omitted.append(name)
    kinds = {key: completed(key, kind, request) for key, kind in kinds.items()}
    entry = request.call or request.method
    interface = Interface(kinds, args, kwargs, entry, directed=True, transform=request.transform)
    return Guess(interface, said, tuple(omitted), unknown, _remarks(stores))


def _example(request: Request, arguments: Mapping[str, Any]) -> tuple[Stores, dict[str, Any]]:
    """The example's attributes, and the template of each argument that it gives."""
    stores: Stores = {}
    templates: dict[str, Any] = {}
    for name, argument in arguments.items():
        if _is_hetero_data(argument):
            for key, store in [*argument.node_items(), *argument.edge_items()]:
                size = {"num_nodes": store.num_nodes} if isinstance(key, str) else {}
                stores[_group(key)] = {**store, **size}
            templates |= {} if argument is request.example else {name: Slot(None)}
        elif type(argument) is dict and all(isinstance(t, Tensor) for t in argument.values()):
            stem = name.removesuffix("_dict")
            lists = all(_is_relation(key) and len(t) == 2 for key, t in argument.items())
            is_first_list = lists and not any("edge_index" in store for store in stores.values())
            attribute = names.attribute_for(stem) or ("edge_index" if is_first_list else stem)
            for key, tensor in argument.items():
                stores.setdefault(_group(key), {})[attribute] = tensor
            templates[name] = Slot(f"{attribute}_dict")
        elif isinstance(argument, Tensor):
            reason = f"`{name}` is a tensor, and nothing says which type or relation it is about"
            raise Refusal(Code.INTERFACE, reason, "Give a PyG `HeteroData` as the example.")
        else:
            templates[name] = argument
    return stores, templates


def _group(key: Any) -> Group:
    return key if _is_relation(key) else (str(key),)


def _learnt(stores: Stores, request: Request) -> tuple[dict[str, Kind], dict[str, tuple[int, ...]]]:
    """The kinds of the example's tensors, and the shapes of those that are of none."""
    kinds, unknown = {}, {}
    for group, store in stores.items():
        tensors = {name: t.detach().cpu() for name, t in store.items() if isinstance(t, Tensor)}
        if len(group) == 3:
            role, size = "edge", tensors.get("edge_index", torch.zeros(2, 0)).size(-1)
        else:
            role, size = "vertex", store.get("num_nodes") or len(next(iter(tensors.values()), ()))
        for name, tensor in tensors.items():
            key = key_of(group, name)
            if kind := listed_kind(name, tensor, role, size, is_given=key in request.inputs):
                kinds[key] = replace(kind, group=group)
            else:
                unknown[key] = tuple(tensor.shape)
    return kinds, unknown


def _given(
    request: Request, groups: list[Group], learnt: Mapping[str, Kind], parameters: set[str]
) -> dict[str, Kind]:
    by_name = {key_of(group): group for group in groups}
    kinds = {}
    for key, kind in request.inputs.items():
        if isinstance(kind, str) or (key in parameters and kind.role in ("none", "data")):
            continue
        group = by_name.get(key.rpartition(".")[0], ())
        roles = {1: ["vertex"], 3: ["edge", "queries"]}.get(len(group), [])
        if kind.role not in roles or kind.graph_axes == "nn":
            hint = (
                "Write TYPE.NAME=vertex, RELATION.NAME=edge or RELATION.NAME=queries. The types "
                f"and relations are {', '.join(by_name)}."
            )
            raise Refusal(Code.INTERFACE, f"`{key}={kind}` is no input of this graph", hint)
        if kind.axes or key not in learnt:
            kinds[key] = replace(kind, group=group)
    return kinds


def _remarks(stores: Stores) -> tuple[str, ...]:
    lists = {g: store["edge_index"] for g, store in stores.items() if "edge_index" in store}
    loops = any(g[0] == g[-1] and bool((arcs[0] == arcs[1]).any()) for g, arcs in lists.items())
    repeats = any(
        arcs.numel() and arcs.unique(dim=1).shape != arcs.shape for arcs in lists.values()
    )
    return (HAS_LOOPS,) * loops + (REPEATS_EDGES,) * repeats
