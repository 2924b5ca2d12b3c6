"""XML of no known schema."""

from typing import Any

from lxml import etree

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.office.packages import Element, name_of, parse
from wikkg_formats.trees import write_tree


def read(content: bytes, out: Composer) -> None:
    try:
        root = parse(content.lstrip(b" \r\n"))
    except etree.XMLSyntaxError as error:
        raise InvalidArgument(f"It is not valid XML ({error.msg[:200]}). Mend it.") from None
    write_tree(_value(root), out, name_of(root))


def _value(element: Element) -> Any:
    fields: dict[str, list[Any]] = {}
    for name, value in element.attrib.items():
        if "XMLSchema-instance" not in name:
            fields.setdefault(name.rpartition("}")[2], []).append(value)
    children = list(element.iterchildren(etree.Element))
    texts = [element.text, *(child.tail for child in element)]
    if any(text and text.strip() for text in texts) or not children:
        text = "".join(element.itertext())
        if not fields:
            return text
        fields.setdefault("", []).append(text)
    else:
        for child in children:
            fields.setdefault(name_of(child), []).append(_value(child))
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}
