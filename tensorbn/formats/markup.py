"""XML as a tree of elements that know their lines. Entities are refused and nothing is fetched."""

import re
from typing import NamedTuple
from xml.parsers import expat

import numpy as np

from ..errors import FormatError
from . import limits
from .text import fault, number_list

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
LOOSE_DECLARATION = re.compile(rb"\A(\s*+)(<\?xml\s[^>]*+>)", re.IGNORECASE)
SPACE = " \t\r\n"
REFERENCES = {ord(character): f"&#{ord(character)};" for character in "\t\n\r"} | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
)


class Element(NamedTuple):
    """The tag and the attributes' names are in lower case, and the tag has no namespace."""

    line: int
    tag: str
    attributes: dict[str, str]
    children: list["Element"]
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip(SPACE)

    def numbers(self) -> np.ndarray:
        return number_list("".join(self.pieces), self.line)

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.all(*tags)]

    def one(self, tag: str) -> "Element":
        if len(found := self.all(tag)) != 1:
            raise fault(self.line, f"<{self.tag}> needs one <{tag}>, and has {len(found)}")
        return found[0]

    def attribute(self, name: str) -> str:
        if name not in self.attributes:
            raise fault(self.line, f"<{self.tag}> has no {name!r}")
        return self.attributes[name]


def parse(data: bytes) -> Element:
    """The root of a document."""
    parser = expat.ParserCreate()
    stack = [Element(1, "", {}, [], [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        limits.check_nesting(len(stack), line)
        folded = {name.lower(): value for name, value in attributes.items()}
        element = Element(line, tag.rpartition(":")[2].lower(), folded, [], [])
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        message = f"the XML entity {name!r} is not expanded; write its text in its place"
        raise fault(parser.CurrentLineNumber, message)

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # Early XMLBIF shouts its declaration, and pasted files have blank lines above theirs.
    mended = LOOSE_DECLARATION.sub(lambda found: found[2].lower() + found[1], data)
    try:
        parser.Parse(mended, True)
    except expat.ExpatError as error:
        raise fault(error.lineno, f"malformed XML: {expat.ErrorString(error.code)}") from None
    except FormatError:
        raise
    except (LookupError, ValueError) as error:
        raise fault(1, f"cannot use the declared encoding ({error}); save it as UTF-8") from None
    return stack[0].children[0]


def escaped(text: str) -> str:
    """`text` as it can stand in an element or a quoted attribute."""
    return text.translate(REFERENCES)
