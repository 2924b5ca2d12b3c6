"""Chooses between DELFT's answer and the reader's. The numbers were set by hand, on dev data."""

from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.reasoner_pb2 import ReasonResponse
from wikkg_generator.proposal import Proposal

_SURE, _SURE_OF_CLUES = 0.9, 0.3
# On clues, the reader is right far less often than its likelihood says.
_READER_ON_CLUES = 0.25
# A guess, for an LLM server or a quotation, which have none.
_USUAL_LIKELIHOOD = 0.9


def needs_reader(request: GenerateRequest) -> bool:
    return bool(request.found.passages) and not _delft_settles_it(request)


def delft_proposal(request: GenerateRequest, read: Proposal | None) -> Proposal | None:
    """Return DELFT's answer if it is to be taken."""
    reasoned = request.reasoned
    if reasoned.candidates and (_delft_settles_it(request) or _beats_reader(reasoned, read)):
        name, probability = reasoned.candidates[0].name, reasoned.candidates[0].probability
        return Proposal(
            "delft", "delft", name, reasoned.citations, likelihood=probability, phrase=name
        )
    return None


def _delft_settles_it(request: GenerateRequest) -> bool:
    reasoned = request.reasoned
    enough = _SURE_OF_CLUES if reasoned.in_clues else _SURE
    return bool(reasoned.candidates) and (
        request.insist_on_delft
        or (reasoned.suited and reasoned.candidates[0].probability >= enough)
    )


def _beats_reader(reasoned: ReasonResponse, read: Proposal | None) -> bool:
    rival = (read.likelihood or _USUAL_LIKELIHOOD) if read and read.citations else 0
    rival *= _READER_ON_CLUES if reasoned.in_clues else 1
    return reasoned.suited and reasoned.candidates[0].probability > rival
