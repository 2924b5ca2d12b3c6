"""The pipelines, as rows of one table. No other code asks which of them is running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from wikkg.v1 import linker_pb2 as linker
from wikkg.v1.generator_service_pb2 import (
    READER_CONTEXT_ALL,
    READER_CONTEXT_ENSEMBLE,
    READER_CONTEXT_UNSPECIFIED,
    ReaderContext,
)
from wikkg.v1.retriever_pb2 import (
    CHANNEL_COLBERT,
    FUSION_DENSE_SPARSE,
    FUSION_UNSPECIFIED,
    Channel,
    Fusion,
    Hit,
    RetrieveRequest,
)
from wikkg_gateway import rewrites
from wikkg_runtime.text.analysers import is_english


@dataclass(frozen=True)
class Recipe:
    # None leaves the linker out.
    expansion: linker.ExpansionRule.ValueType | None
    # How the query and its expansions are put to the retriever, and to the answerers.
    for_search: Callable[[str, linker.AnalyseResponse], RetrieveRequest]
    for_answer: Callable[[str, linker.AnalyseResponse, Sequence[Hit]], str]
    fusion: Fusion.ValueType
    context: ReaderContext.ValueType
    # Unless the request names some. None at all: those of the collection.
    channels: Sequence[Channel.ValueType] = ()
    stages: Sequence[str] = ()
    takes_senses: bool = False
    adds_hypothesis: bool = False
    asks_delft: bool = False
    may_refuse: bool = False
    matches_spellings: bool = False
    collapses: bool = False


_DEFAULT = Recipe(
    linker.EXPANSION_RULE_BY_NEED,
    rewrites.with_variants,
    rewrites.in_the_words_of,
    FUSION_UNSPECIFIED,
    READER_CONTEXT_UNSPECIFIED,
    stages=("hops",),
    takes_senses=True,
    asks_delft=True,
    may_refuse=True,
    matches_spellings=True,
    collapses=True,
)
_PAPER = Recipe(
    linker.EXPANSION_RULE_NEIGHBOURS,
    lambda query, analysis: RetrieveRequest(query=rewrites.appended(query, analysis)),
    lambda query, analysis, _: rewrites.appended(query, analysis),
    FUSION_DENSE_SPARSE,
    READER_CONTEXT_ALL,
)
_RAG = replace(_PAPER, expansion=None, channels=(CHANNEL_COLBERT,))

RECIPES = {
    linker.PIPELINE_UNSPECIFIED: _DEFAULT,
    linker.PIPELINE_DEFAULT: _DEFAULT,
    linker.PIPELINE_PAPER: _PAPER,
    linker.PIPELINE_RAG: _RAG,
    linker.PIPELINE_HYDE: replace(_RAG, adds_hypothesis=True),
    linker.PIPELINE_REPLUG: replace(_RAG, context=READER_CONTEXT_ENSEMBLE),
}


def recipe_for(pipeline: linker.Pipeline.ValueType, language: str) -> Recipe:
    """The hop networks and DELFT were trained on English, and rely on its capitals."""
    recipe = RECIPES[pipeline]
    return recipe if is_english(language) else replace(recipe, stages=(), asks_delft=False)
