"""Reads files in this process, and gives the result in forms that are easy to compare."""

from wikkg.v1.collection_pb2 import BLOCK_KIND_HEADING
from wikkg_formats.composer import Composer
from wikkg_formats.files import read_file
from wikkg_formats.structure.documents import is_sound
from wikkg_retriever.ingest.passages import cut
from wikkg_retriever.ingest.splitter import Splitter
from wikkg_runtime.settings import Settings

SETTINGS = Settings()


class Read:
    def __init__(self, out):
        self.document, self.notice = out.document(), out.notice
        self.text, self.date = self.document.text, self.document.original.date
        assert is_sound(self.document)
        self.passages = cut(self.document, Splitter([]))

    @property
    def rows(self):
        return [passage.text for passage in self.passages if passage.HasField("table")]

    @property
    def blocks(self):
        return [self.text[block.span.start : block.span.end] for block in self.document.blocks]

    @property
    def headings(self):
        blocks = self.document.blocks
        return [list(block.headings) for block in blocks if block.kind == BLOCK_KIND_HEADING]

    def passage(self, words):
        return next(passage for passage in self.passages if words in passage.text)


def read(suffix, content, **limits):
    out = Composer(SETTINGS.model_copy(update=limits))
    read_file(suffix, content.encode() if isinstance(content, str) else content, out)
    return Read(out)


def written(write):
    write(out := Composer(SETTINGS))
    return Read(out)
