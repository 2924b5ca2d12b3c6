"""EPUB, whose chapters are HTML."""

import posixpath
from urllib.parse import unquote

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.dates import day_of
from wikkg_formats.office.packages import Package
from wikkg_formats.readers import html


def read(content: bytes, out: Composer) -> None:
    package = Package(content)
    index = package.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.xml(index)
    out.title = book.findtext(".//{*}title") or ""
    out.date = day_of(book.findtext(".//{*}date") or "")
    files = {item.get("id"): unquote(item.get("href")) for item in book.iter("{*}item")}
    protected = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    encrypted = {unquote(reference.get("URI")) for reference in protected}
    for id in dict.fromkeys(chapter.get("idref") for chapter in book.iter("{*}itemref")):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(index), files[id]))
        if name in encrypted:
            raise InvalidArgument("It is protected against copying. Use a copy that is not.")
        with package.open(name) as chapter:
            html.read(chapter.read(), out)
