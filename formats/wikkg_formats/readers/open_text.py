"""OpenDocument's .odt."""

from wikkg_formats.composer import Composer
from wikkg_formats.office import flowing
from wikkg_formats.office.opendocument import OpenDocument, text_of


def read(content: bytes, out: Composer) -> None:
    document = OpenDocument(content, out)
    for margin in document.package.xml("styles.xml").iter("{*}master-page"):
        for paragraph in margin.iter("{*}p"):
            if any(map(str.isalpha, text := text_of(paragraph))):
                out.margin(text)
    for paragraph in list(document.body.iterchildren("{*}p")):
        if document.looks(paragraph).get("named") == "Title":
            namespace = paragraph.tag.removesuffix("p")
            paragraph.tag = f"{namespace}h"
            paragraph.set(f"{namespace}outline-level", "1")
    flowing.Flow(flowing.parse(document.package.edited(), "odt")).write(out)
