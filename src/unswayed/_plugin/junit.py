"""Takes out of a JUnit file whatever could quote a case, a prompt or a reply."""

from collections.abc import Container
from pathlib import Path
from xml.etree import ElementTree

from .._util.files import staged

_LEFT_OUT = "Left out, since transcripts are off. pytest's output has it."


def keep_only(verdicts: Container[str], path: Path) -> None:
    """`verdicts` are the messages of failing checks. A traceback or a log can hold anything."""
    tree = ElementTree.parse(path)
    for element in tree.iter():
        if element.tag in ("failure", "error", "system-out", "system-err") and (
            element.text not in verdicts
        ):
            element.text, element.attrib = _LEFT_OUT, dict.fromkeys(element.attrib, _LEFT_OUT)
    with staged(path) as scratch:
        tree.write(scratch, encoding="utf-8", xml_declaration=True)
