"""Expands the acronyms that the documents define, in both directions and with no graph."""

from wikkg.v1.linker_pb2 import Entity
from wikkg_linker.expansion.proposals import Kind, Proposal, expansion_of
from wikkg_linker.sources import Corpus
from wikkg_linker.spans import Span, Text, spans
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import name_key

_MAX_ACRONYMS = 16


async def acronym_proposals(text: Text, corpus: Corpus) -> list[Proposal]:
    by_name: dict[str, Span] = {}
    for stretch in spans(text):
        for name in stretch.names():
            by_name.setdefault(name, stretch)
    proposals: list[Proposal] = []
    for acronym in await corpus.acronyms(list(by_name)) if by_name else ():
        short, long = (by_name.get(name_key(side)) for side in (acronym.short, acronym.long))
        # "act" is a word, even where the documents define ACT.
        if short and short.text.islower() and lexicon.is_word(short.key):
            short = None
        if (span := long or short) and all(proposal.span != span for proposal in proposals):
            named = Entity(id=f"local:{name_key(acronym.long)}", label=acronym.long)
            expansion = expansion_of(span, acronym.short if long else acronym.long, named)
            expansion.alias = True
            proposals.append(Proposal(Kind.ACRONYM, span, expansion))
    return proposals[:_MAX_ACRONYMS]
