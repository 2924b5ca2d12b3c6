"""Word's .docx. anydoc reads it, once what it would misread has been rewritten."""

import re

from wikkg_formats.composer import Composer
from wikkg_formats.inline import raised
from wikkg_formats.office import flowing
from wikkg_formats.office.packages import Element, Package, attribute, name_of, remove

_OFF = ("0", "false", "off")


def read(content: bytes, out: Composer, markers: flowing.Markers | None = None) -> None:
    package = Package(content)
    out.date, main = package.date, package.main_part("word/document.xml")
    parts = [(kind, name) for _, kind, name in package.related(main)]
    styles = {
        attribute(style, "styleId"): style.find("{*}rPr")
        for kind, name in parts
        if kind == "styles"
        for style in package.xml(name).iter("{*}style")
    }
    _rewrite(package.xml(main), styles)
    for kind, name in parts:
        if kind in ("footnotes", "endnotes", "header", "footer"):
            _rewrite(package.xml(name), styles)
        if kind in ("header", "footer"):
            for paragraph in package.xml(name).iter("{*}p"):
                out.margin(_margin_text(paragraph))
        if kind == "comments" and len(package.xml(name)):
            out.left_out("Its comments were left out, since they are no part of its text.")
    flowing.Flow(flowing.parse(package.edited(), "docx"), markers).write(out)


def _rewrite(root: Element, styles: dict[str, Element]) -> None:
    for named in root.findall(".//{*}pStyle"):
        # Word knows its own headings even where the file does not define them.
        if (id := attribute(named, "val")) not in styles and re.fullmatch("Heading[1-9]", id):
            namespace = named.tag.removesuffix("pStyle")
            level = {f"{namespace}val": str(int(id[-1]) - 1)}
            named.addnext(named.makeelement(f"{namespace}outlineLvl", level))
    for properties in root.findall(".//{*}r/{*}rPr"):
        style = styles.get(attribute(properties.find("{*}rStyle"), "val"))
        looks = {
            name_of(look): attribute(look, "val")
            for look in (*(() if style is None else style), *properties)
        }
        run = properties.getparent()
        if any(looks.get(name, "off") not in _OFF for name in ("vanish", "strike", "dstrike")):
            for text in run.findall("{*}t"):
                remove(text)
        elif looks.get("vertAlign") == "superscript":
            for text in run.findall("{*}t"):
                text.text = raised(text.text or "")


def _margin_text(paragraph: Element) -> str:
    """A page's number alone says nothing."""
    runs = [run for run in paragraph.iter("{*}r") if next(run.iterancestors("{*}p")) is paragraph]
    pieces = (piece for run in runs for piece in run.iterchildren("{*}t", "{*}tab", "{*}br"))
    text = "".join(piece.text or " " for piece in pieces)
    return text if any(map(str.isalpha, text.replace("Page", "").replace(" of ", ""))) else ""
