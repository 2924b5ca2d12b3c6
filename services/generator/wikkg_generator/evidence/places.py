"""Some words of an extract."""

from typing import NamedTuple

from wikkg.v1.generator_pb2 import Citation
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.spelling import Span


class Place(NamedTuple):
    extract: Extract
    span: Span

    @property
    def text(self) -> str:
        return self.extract.window[slice(*self.span)]

    @property
    def sentence(self) -> str:
        return self.extract.window[slice(*self.extract.sentences_around(self.span))]

    @property
    def citation(self) -> Citation:
        return self.extract.cite(self.span)
