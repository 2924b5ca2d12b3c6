"""reStructuredText, by way of HTML."""

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree

from wikkg_formats.composer import Composer
from wikkg_formats.readers.html import read_page
from wikkg_formats.readers.text import decoded

_SETTINGS = {
    # A document must not draw in the server's own files, or anything from the network.
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "embed_stylesheet": False,
    "report_level": 5,
    "halt_level": 5,
    "syntax_highlight": "none",
}


def read(content: bytes, out: Composer) -> None:
    tree = publish_doctree(decoded(content, out), settings_overrides=_SETTINGS)
    # Sphinx's directives are unknown here, and their text is only in the report that says so.
    for report in list(tree.findall(nodes.system_message)):
        report.replace_self(list(report.findall(nodes.literal_block)))
    for image in list(tree.findall(nodes.image)):  # the writer would open it
        image.replace_self(nodes.inline(text=image.get("alt", "")))
    html = publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS)
    read_page(html.decode(), out)
    out.title = tree.get("title", "")
