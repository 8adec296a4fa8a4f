"""BIF, the Bayesian Interchange Format of JavaBayes, bnlearn, pgmpy and pyAgrum."""

import re

from ..model.network import Network
from .draft import Draft
from .tables import Entries
from .text import (
    C_COMMENT,
    Scanner,
    decode,
    fault,
    number_list,
    parse_numbers,
    without_comments,
)

STRING = r'"[^"\n]*+"'
BLOCK = re.compile(rf'\s*+(network|variable|probability)\b((?:[^"{{}};]++|{STRING})*+)\{{')
END = re.compile(r"\s*+\}\s*+;?")
PROPERTY = re.compile(rf'\s*+property\b(?:[^";]++|{STRING}|")*+;')
TYPE = re.compile(
    rf'\s*+type\s++discrete\s*+\[\s*+(\d{{1,9}})\s*+\]\s*+\{{((?:[^"{{}}]++|{STRING})*+)\}}\s*+;?'
)
ROW = re.compile(rf'\s*+\(((?:[^"()]++|{STRING}|\([^()]*+\))*+)\)([^;(}}]*+);')
UNLABELLED = re.compile(r"\s*+(table|default|(?=[\d.]))([^;(}]*+);")


def read(data: bytes) -> Network:
    text = decode(data)
    if "//" in text or "/*" in text:
        # A property may hold a web address, whose slashes start no comment.
        text = without_comments(text, C_COMMENT, rf'{STRING}|property[ \t][^;"\n/]*+(?<=:)//')
    scanner, draft = Scanner(text), Draft()
    while block := scanner.accept(BLOCK):
        line, title = scanner.line(block.start(1)), block[2].strip()
        if block[1] == "variable":
            _variable(scanner, draft, line, title)
        elif block[1] == "probability":
            _probability(scanner, draft, line, title)
        else:
            _close(scanner)
    scanner.finish("a 'network', 'variable' or 'probability' block")
    return draft.network()


def _variable(scanner: Scanner, draft: Draft, line: int, title: str) -> None:
    if len(names := _names(title, 1)) != 1:
        raise fault(line, f"expected the name of one variable, found {title!r}")
    name = names[0]
    while scanner.accept(PROPERTY):
        pass
    found = scanner.expect(TYPE, f"'type discrete [ n ] {{ states }};' for {name!r}")
    count = int(found[1])
    if len(states := _names(found[2], count)) != count:
        message = f"node {name!r} declares {count} states and lists {len(states)}"
        raise fault(scanner.line(found.start(1)), message)
    draft.declare(line, name, states)
    _close(scanner)


def _probability(scanner: Scanner, draft: Draft, line: int, title: str) -> None:
    names = _names(title[1:-1], separators=",|")
    if not (title.startswith("(") and title.endswith(")") and names):
        raise fault(line, f"expected '( node | parents )', found {title!r}")
    entries = Entries()
    while True:
        _rows(scanner, entries, len(names) - 1)
        if scanner.accept(END):
            break
        if found := scanner.accept(UNLABELLED):
            values = number_list(found[2], scanner.line(found.start(2)))
            (entries.default if found[1] == "default" else entries.whole).append(values)
        else:
            scanner.expect(PROPERTY, "a row, 'table' or 'default' that ends in ';', or '}'")
    draft.define(line, names[0], names[1:], entries)


def _rows(scanner: Scanner, entries: Entries, parents: int) -> None:
    """Read a run of labelled rows, whose numbers are converted all at once."""
    start = scanner.position
    words: list[str] = []
    while row := scanner.accept(ROW):
        labels, values = _names(row[1], parents), row[2].replace(",", " ").split()
        if len(labels) != parents:
            message = f"expected the states of {parents} parents, found {labels}"
            raise fault(scanner.line(row.start(1)), message)
        entries.labels.append(tuple(labels))
        entries.lengths.add(len(values))
        words += values
    if scanner.position > start:
        source = scanner.text[start : scanner.position]
        entries.values.append(parse_numbers(words, scanner.line(start), source))


def _close(scanner: Scanner) -> None:
    while not scanner.accept(END):
        scanner.expect(PROPERTY, "a property that ends in ';', or '}'")


def _names(text: str, count: int | None = None, separators: str = ",") -> list[str]:
    """The names in a list, of which `count` are expected."""
    if '"' in text:
        found = re.findall(rf"{STRING}|[^\s{separators}]+", text)
        return [name[1:-1] if name[0] == name[-1] == '"' else name for name in found]
    names = text.replace(",", " ").replace(separators[-1], " ").split()
    if count is not None and len(names) > count:
        # Some writers leave names with spaces unquoted, and trust to the commas.
        return [name.strip() for name in text.split(",")]
    return names
