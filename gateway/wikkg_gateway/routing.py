"""Chooses between DELFT's answer and the reader's. The numbers were set by hand, on dev data."""

from wikkg.v1.generator_pb2 import GenerateResponse
from wikkg.v1.reasoner_pb2 import ReasonResponse

_SURE, _SURE_OF_CLUES = 0.9, 0.3
# On clues, the reader is right far less often than its likelihood says.
_READER_ON_CLUES = 0.25
# A guess, for an LLM server, which gives none.
_USUAL_LIKELIHOOD = 0.9


def needs_no_reader(reasoned: ReasonResponse) -> bool:
    enough = _SURE_OF_CLUES if reasoned.in_clues else _SURE
    return reasoned.suited and reasoned.candidates[0].probability >= enough


def beats_reader(reasoned: ReasonResponse, written: GenerateResponse) -> bool:
    rival = (written.likelihood or _USUAL_LIKELIHOOD) if written.citations else 0
    rival *= _READER_ON_CLUES if reasoned.in_clues else 1
    return reasoned.suited and reasoned.candidates[0].probability > rival
