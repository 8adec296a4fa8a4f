import numpy as np
import pytest

import tensorbn as tb
from tensorbn.formats import load, save
from tensorbn.model.interop import from_pgmpy, from_pyagrum
from tests.formats.samples import GARDEN
from tests.oracle import joint, marginal


def assert_same_distribution(net):
    assert {n.name: n.states for n in net.nodes} == {n.name: n.states for n in GARDEN.nodes}
    np.testing.assert_allclose(marginal(net, joint(net), GARDEN.names), joint(GARDEN), atol=1e-7)


@pytest.fixture
def gum():
    return pytest.importorskip("pyagrum")


@pytest.fixture
def agrum_garden(gum):
    bn = gum.fastBN("rain{no|yes};hose{off|low|high};rain->grass{dry|wet};hose->grass")
    for node in GARDEN.nodes:
        for row in np.ndindex(node.table.shape[:-1]):
            bn.cpt(node.name)[dict(zip(node.parents, row, strict=True))] = node.table[row].tolist()
    return bn


def test_from_pyagrum(agrum_garden):
    assert from_pyagrum(agrum_garden) == GARDEN


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net"])
def test_files_pass_to_and_from_pyagrum(gum, agrum_garden, tmp_path, extension):
    path = str(tmp_path / f"a.{extension}")
    save(GARDEN, path)
    assert_same_distribution(from_pyagrum(gum.loadBN(path)))
    gum.saveBN(agrum_garden, path)
    assert_same_distribution(load(path))


@pytest.mark.parametrize("extension", ["xdsl", "uai"])
def test_pyagrum_opens_the_formats_whose_parents_it_reverses(gum, tmp_path, extension):
    save(GARDEN, tmp_path / f"a.{extension}")
    assert gum.loadBN(str(tmp_path / f"a.{extension}")).sizeArcs() == 2


def pgmpy_garden(rain=("no", "yes"), arcs=(("rain", "grass"), ("hose", "grass"))):
    """The garden, with the states of `rain` listed as given in the table of its child."""
    models = pytest.importorskip("pgmpy.models")
    tabular = pytest.importorskip("pgmpy.factors.discrete").TabularCPD
    model = models.DiscreteBayesianNetwork()
    model.add_nodes_from(GARDEN.names)
    model.add_edges_from(arcs)
    for node in GARDEN.nodes:
        states = {name: list(GARDEN[name].states) for name in (node.name, *node.parents)}
        table = node.table
        if node.parents:
            states["rain"], table = list(rain), table[::-1] if rain[0] == "yes" else table
        columns = table.reshape(-1, len(node.states)).T
        model.add_cpds(
            tabular(node.name, len(columns), columns, list(node.parents), table.shape[:-1], states)
        )
    return model


@pytest.mark.parametrize("rain", [("no", "yes"), ("yes", "no"), (0, 1)])
def test_from_pgmpy_matches_states_by_name(rain):
    assert from_pgmpy(pgmpy_garden(rain)) == GARDEN


def test_an_inconsistent_pgmpy_model_is_refused():
    with pytest.raises(tb.ModelError, match="gives 'rain' the states 'a', 'b'"):
        from_pgmpy(pgmpy_garden(rain=("a", "b")))
    with pytest.raises(tb.ModelError, match="its arcs come from 'rain'"):
        from_pgmpy(pgmpy_garden(arcs=[("rain", "grass")]))
    model = pgmpy_garden()
    model.add_node("sun")
    with pytest.raises(tb.ModelError, match="no TabularCPD for 'sun'"):
        from_pgmpy(model)


@pytest.mark.parametrize(
    ("extension", "reader"),
    [("bif", "BIFReader"), ("xml", "XMLBIFReader"), ("net", "NETReader"), ("xdsl", "XDSLReader")],
)
def test_pgmpy_reads_our_files(tmp_path, extension, reader):
    readers = pytest.importorskip("pgmpy.readwrite")
    save(GARDEN, path := str(tmp_path / f"a.{extension}"))
    assert_same_distribution(from_pgmpy(getattr(readers, reader)(path).get_model()))


@pytest.mark.parametrize("convert", [from_pgmpy, from_pyagrum])
def test_other_objects_are_refused(convert):
    with pytest.raises(tb.ArgumentError, match="not a Network"):
        convert(GARDEN)
