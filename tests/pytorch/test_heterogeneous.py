"""Models on graphs with types of vertices and relations."""

import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
import torch_geometric.transforms as T
from pytorch.models import bounds
from torch import nn
from torch_geometric.data import HeteroData

import tlcheck

pytestmark = pytest.mark.filterwarnings("ignore:Assumed")

WRITES, READS = ("author", "writes", "paper"), ("author", "reads", "paper")
BY, CITES = ("paper", "by", "author"), ("paper", "cites", "paper")
RELATIONS = [WRITES, READS, BY, CITES]


def example():
    data = HeteroData()
    data["author"].x, data["paper"].x = torch.randn(3, 5), torch.randn(4, 6)
    for relation in RELATIONS:
        data[relation].edge_index = torch.tensor([[0, 1, 2], [1, 2, 0]])
    return data


class Dictionaries(nn.Module):
    def __init__(self, layers=2, widths=None):
        super().__init__()
        self.convs = nn.ModuleList()
        for _ in range(layers):
            sizes = {r: (widths[r[0]], widths[r[2]]) if widths else (-1, -1) for r in RELATIONS}
            self.convs.append(pyg.HeteroConv({r: pyg.SAGEConv(sizes[r], 4) for r in RELATIONS}))

    def forward(self, x_dict, edge_index_dict):
        for conv in self.convs:
            x_dict = {key: x.tanh() for key, x in conv(x_dict, edge_index_dict).items()}
        return x_dict


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.encoder = function, Dictionaries(1)

    def forward(self, data):
        return self.function(self.encoder(data.x_dict, data.edge_index_dict), data)


def test_relations_are_read_from_the_layers_and_widths_inferred():
    text = tlcheck.from_torch(Dictionaries(1, {"author": 5, "paper": 6}))
    assert bounds(text) == [("CR", 1)] * 2
    assert "label Author_x : 5" in text
    assert "label Paper_x : 6" in text


@pytest.mark.parametrize(
    "form", [lambda d: d, lambda d: (d.x_dict, d.edge_index_dict)], ids=["data", "arguments"]
)
def test_an_example(form):
    assert bounds(tlcheck.from_torch(Dictionaries(), example=form(example()))) == [("CR", 2)] * 2


def test_to_hetero():
    model = pyg.to_hetero(pyg.GraphSAGE(-1, 4, 2), example().metadata())
    assert bounds(tlcheck.from_torch(model)) == [("CR", 2)] * 2


def test_attention_between_relations_reads_the_whole_graph():
    text = tlcheck.from_torch(pyg.HANConv(-1, 4, example().metadata()))
    assert {test for test, _ in bounds(text)} == {"1-WL"}


def test_a_readout_and_a_transform():
    model = Function(lambda h, data: pyg.global_add_pool(h["paper"], data["paper"].batch))
    data = example()
    del data[BY]
    assert bounds(tlcheck.from_torch(model, example=data, transform=T.Constant())) == [("CR", 1)]


def test_links_between_two_types():
    def score(h, data):
        authors, papers = data[READS].edge_label_index
        return (h["author"][authors] * h["paper"][papers]).sum(1)

    data = example()
    data[READS].edge_label_index = torch.tensor([[0], [3]])
    output = tlcheck.analyze(Function(score), example=data)["Out"]
    assert (len(output.free), output.bound.test) == (2, "CR")


def test_the_spec_counts_what_the_model_does():
    class Coauthors(nn.Module):
        def forward(self, x_dict, edge_index_dict):
            authors, papers = edge_index_dict[WRITES]
            sizes = torch.zeros(x_dict["paper"].size(0)).index_add(
                0, papers, torch.ones_like(papers * 1.0)
            )
            return torch.zeros(x_dict["author"].size(0)).index_add(0, authors, sizes[papers] - 1)

    spec = tlcheck.parse(tlcheck.from_torch(Coauthors(), example=example()))
    graph = nx.DiGraph()
    graph.add_nodes_from((name, {"Is_author": name < "p"}) for name in "abcpq")
    graph.add_edges_from(["ap", "bp", "cp", "aq", "bq"], Author_writes_paper=1)
    graph.add_edge("c", "q", Author_writes_paper=0)
    (outputs,) = tlcheck.compute(spec, graph)
    assert np.ravel(outputs["Out"]).tolist() == [3, 3, 2, 0, 0]


@pytest.mark.parametrize(
    ("function", "code"),
    [
        (lambda h, data: h["paper"][data[WRITES].edge_index[0]], "TL603"),
        (lambda h, data: h["paper"][0], "TL602"),
        (lambda h, data: h["paper"] * (2 if h["author"].size(0) > 500 else 1), "TL605"),
        (lambda h, data: h["paper"] + (1 if data[CITES].edge_index.numel() else 0), "TL607"),
    ],
)
def test_refusals(function, code):
    with pytest.raises(tlcheck.SpecError, match=code):
        tlcheck.from_torch(Function(function), example=example())


def test_an_absent_attribute_of_a_type_is_reported():
    model = Function(lambda h, data: h["paper"] + data["paper"].get("pe", 0))
    with pytest.warns(UserWarning, match="asked for `paper.pe`"):
        tlcheck.from_torch(model, example=example())
    assert "Paper_pe" in tlcheck.from_torch(
        model, example=example(), inputs={"paper.pe": "vertex:4"}
    )


def test_unknown_relations_and_types_are_named():
    with pytest.raises(tlcheck.SpecError, match="nothing lists the relations"):
        tlcheck.from_torch(Dictionaries(0))
    with pytest.raises(tlcheck.SpecError, match=r"`book\.x=vertex` is no input"):
        tlcheck.from_torch(Dictionaries(), inputs={"book.x": "vertex"})
