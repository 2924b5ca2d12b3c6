"""An answer that an answerer puts forward, before it is verified."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wikkg.v1.generator_pb2 import Citation
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.spelling import Span


@dataclass(frozen=True, eq=False)
class Proposal:
    # What the reply calls its answerer.
    answerer: str
    # What sort of answer it is, which names the model of its confidence.
    form: str
    answer: str
    citations: Sequence[Citation] = ()
    # Where the answer stands. Neither is known of DELFT's, nor of what no passage bears out.
    extract: Extract | None = None
    span: Span = (0, 0)
    # The probability that its model gave to it, if that is known.
    likelihood: float | None = None
    # The words that fill the question's gap, which NLI checks. Empty if there are none.
    phrase: str = ""
    # What else its answerer knows that bears on its confidence.
    features: Mapping[str, float] = field(default_factory=dict)
    working: str = ""
