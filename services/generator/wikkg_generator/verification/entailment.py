"""Asks the NLI model whether the evidence entails an answer, whoever gave it."""

from wikkg_generator.answerers.prose import without_marks
from wikkg_generator.verification.claims import claim, is_denial
from wikkg_runtime.models import NliModel, Verdict


async def entailment(model: NliModel, question: str, answer: str, evidence: str) -> Verdict:
    answer = without_marks(answer)
    (verdict,) = await model.judge([(evidence, claim(question, answer))])
    return Verdict(*reversed(verdict)) if is_denial(answer) else verdict
