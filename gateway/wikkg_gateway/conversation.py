"""What the earlier turns of a conversation add to a question."""

from collections.abc import Sequence
from typing import NamedTuple

from wikkg.v1.gateway_pb2 import Turn
from wikkg.v1.retriever_pb2 import WeightedText
from wikkg_runtime.text.analysers import analyser_for, is_english
from wikkg_runtime.text.follow_ups import standing_alone

_TURNS, _TURN_CHARACTERS, _ANSWER_WORDS = 12, 500, 30
# By the number of a question's content words, how much the last exchange counts in its search.
# The more it says for itself, the less it is drawn back. Set on MTRAG's dev turns.
_CONTEXT_WEIGHTS = (0.6, 0.6, 0.5, 0.35, 0.25)


class Resolved(NamedTuple):
    question: str
    context: Sequence[WeightedText] = ()


def resolve(text: str, history: Sequence[Turn], language: str) -> Resolved:
    previous = answer = ""
    for turn in history[-_TURNS:]:
        said = " ".join(turn.text[:_TURN_CHARACTERS].split())
        if turn.role == "assistant":
            answer = said
        elif said:
            previous, answer = _in_context(said, previous, answer, language)[:_TURN_CHARACTERS], ""
    if not previous:
        return Resolved(text)
    own = len(analyser_for(language).content_stems(text))
    exchange = " ".join([previous, *answer.split()[:_ANSWER_WORDS]])
    context = WeightedText(
        text=exchange, weight=_CONTEXT_WEIGHTS[min(own, len(_CONTEXT_WEIGHTS) - 1)]
    )
    return Resolved(_in_context(text, previous, answer, language), [context])


def _in_context(text: str, previous: str, answer: str, language: str) -> str:
    can_resolve = previous and is_english(language) and len(text) <= _TURN_CHARACTERS
    return standing_alone(text, previous, answer) if can_resolve else text
