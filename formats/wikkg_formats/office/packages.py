"""The zip files of XML in which Office and OpenDocument keep a document."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from wikkg_formats.dates import day_of
from wikkg_formats.limits import locked

Element = Any

# An entity could name a file of the server's.
SAFELY = {"resolve_entities": "internal", "no_network": True, "remove_comments": True}


def parse(content: bytes) -> Element:
    return etree.fromstring(content, etree.XMLParser(remove_pis=True, **SAFELY))


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str, default: str = "") -> str:
    """Return an attribute, in whichever namespace it is."""
    for key, value in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return str(value)
    return default


def remove(element: Element) -> None:
    """Leave the text that follows it, which lxml would take too."""
    element.clear(keep_tail=True)
    element.tag = "removed"


class Package:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self.names = set(self._archive.namelist())
        self._parsed: dict[str, Element] = {}
        manifest = "META-INF/manifest.xml"
        if manifest in self.names and b"encryption-data" in self._archive.read(manifest):
            raise locked()

    def open(self, name: str) -> IO[bytes]:
        return self._archive.open(name)

    def xml(self, name: str) -> Element:
        """Return a part's root, or an empty element if there is no such part."""
        if name not in self.names:
            return etree.Element("missing")
        if name not in self._parsed:
            self._parsed[name] = parse(self._archive.read(name))
        return self._parsed[name]

    def related(self, name: str) -> Iterator[tuple[str, str, str]]:
        """Yield the id, the kind and the name of each part that one of Office's points to."""
        folder, base = posixpath.split(name)
        for link in self.xml(posixpath.join(folder, "_rels", f"{base}.rels")):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            yield link.get("Id"), link.get("Type").rpartition("/")[2], target

    def main_part(self, usual: str) -> str:
        return next((name for _, kind, name in self.related("") if kind == "officeDocument"), usual)

    @property
    def date(self) -> str:
        parts = self.xml("docProps/core.xml"), self.xml("meta.xml")
        stamps = ("{*}modified", "{*}created", "{*}date", "{*}creation-date")
        return max((day_of(s.text or "") for part in parts for s in part.iter(stamps)), default="")

    def edited(self) -> bytes:
        """Return the package with its parts as they now stand."""
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
            for name in dict.fromkeys(self._archive.namelist()):
                if (root := self._parsed.get(name)) is not None:
                    etree.strip_tags(root, "removed")
                copy.writestr(
                    name, self._archive.read(name) if root is None else etree.tostring(root)
                )
        return packed.getvalue()
