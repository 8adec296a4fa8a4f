import pytest

from .samples import GARDEN, NODE_SLOWEST, ROWS, XML, edited

EARLY = (
    XML.replace("xml version", "XML VERSION")
    .replace(' VERSION="0.3"', "")
    .replace("DEFINITION", "PROBABILITY")
    .replace("OUTCOME", "VALUE")
)


@pytest.mark.parametrize(
    "text",
    [
        edited(EARLY, ROWS, NODE_SLOWEST),
        edited(XML, ROWS, NODE_SLOWEST).replace('"0.3"', '"0.2"'),
        edited(XML, "<BIF ", '<BIF xmlns="urn:bif" '),
        edited(XML, "<BIF ", '<!DOCTYPE BIF SYSTEM "missing.dtd"><BIF '),
        XML.lower(),
        "\n\n" + XML,
        XML.encode("utf-16"),
    ],
    ids=range(7),
)
def test_other_spellings_of_one_network(read, text):
    assert read("xml", text) == GARDEN


def test_entries_and_default_of_the_early_dialect(read):
    rows = (
        "<ENTRY><VALUE>yes</VALUE><VALUE>off</VALUE><TABLE>0 1</TABLE></ENTRY>"
        "<DEFAULT><TABLE>1 0</TABLE></DEFAULT>"
    )
    table = read("xml", edited(EARLY, f"<TABLE>{ROWS}</TABLE>", rows))["grass"].table
    assert table[..., 1].tolist() == [[0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"nature"', '"decision"', "decision nodes ('rain')"),
        ("hose</NAME>", "hose</NAME><TYPE>continuous</TYPE>", "continuous nodes ('hose')"),
        ("<FOR>hose</FOR>", "", "line 8: <definition> needs one <for>"),
        ("<FOR>hose</FOR>", "<FOR>hose", "line 8: malformed XML"),
        ("0.875", "x", "line 10: expected a number"),
        ("BIF", "svg", "not XMLBIF"),
        ('"1.0"', '"1.0" encoding="klingon"', "declared encoding"),
        ("<BIF ", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF ', "entity 'a' is not expanded"),
        ("<BIF ", '<!DOCTYPE BIF [<!ENTITY a SYSTEM "model.xml">]><BIF ', "entity 'a'"),
    ],
)
def test_faults_are_named(refusal, old, new, message):
    assert message in refusal("xml", edited(XML, old, new))


def test_an_entity_from_an_outside_definition_is_not_dropped_from_a_name(refusal):
    text = edited(XML, "<BIF ", '<!DOCTYPE BIF SYSTEM "bif.dtd"><BIF ').replace("dry", "s&eacute;c")
    assert "entity 'eacute'" in refusal("xml", text)
