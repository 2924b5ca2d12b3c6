"""Fit the confidence of English answers, and report on folds that were held out.

    python benchmarks/calibrate.py LOGS

LOGS holds the dev logs of proposals.py. An answer counts as right if it is right or partly right.
"""

import argparse
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wikkg.v1.gateway_pb2 import Support
from wikkg_generator import choice
from wikkg_generator.proposal import Proposal
from wikkg_generator.verification import confidence
from wikkg_generator.verification.verifier import Judged

Row = dict[str, Any]

# MMLongBench-Doc's licence does not allow fitting on it, and the cases are kept as a check.
NOT_FITTED = ("mmlongbench", "cases")
# The office folders are what users bring, and have few questions.
OFFICE_WEIGHT, FOLDS = 2.5, 5
# A feature that hardly varies here would else be free to take any weight.
LEAST_SCALE = 0.15

MISSING = "missing missing_rare missing_unlike missing_elsewhere"
COVERAGE = "coverage sentence_coverage predicate_coverage subject_coverage"
WORDS = f"{COVERAGE} names_lacking length {MISSING}"
ANSWER = "echo wrong_type asks_amount asks_reason words row list hop negation_lacking"
CHECKED = f"{WORDS} {ANSWER} entailment contradiction"
RANKED = "relevance irrelevance relevance_lead"
FIT = "paraphrase reason_lacking"
READ = f"{CHECKED} {RANKED} best_relevance in_table computed margin span_likelihood {FIT}"
WRITTEN = "refusal written_likelihood written_within"
QUOTED = f"coverage predicate_coverage missing_unlike {RANKED} sentence_relevance margin"
PLANNED = "likelihood among_plans in_table behind column_unnamed"
LEFT_OVER = "unknown_words unknown_names unknown_beside unused_cells unused_names"
# Below this, wrong answers to squad2's train and dev questions come near 7% of all.
PHRASES = 0.75
# A manual has many procedures that read alike, and the wrong one is worse than none.
STEPS = 0.7


class Form(NamedTuple):
    features: str
    threshold: float = 0.6
    # The form of the proposals that it is fitted on, if not its own.
    fitted_on: str = ""
    # How hard the standardised weights are drawn to zero.
    penalty: float = 20


FORMS = {
    "span": Form(f"{READ} best_margin", threshold=PHRASES),
    "phrase": Form(
        f"{READ} {WRITTEN} best_margin marked marked_margin written written_sure agreed",
        threshold=PHRASES,
    ),
    "steps": Form(f"{QUOTED} missing_rare subject_coverage paraphrase", threshold=STEPS, penalty=3),
    "yes_no": Form(f"{QUOTED} sentence_cosine decided agreed affirms", penalty=3),
    # No set has questions for summaries, so they are judged by how well their section fits.
    "summary": Form("coverage subject_coverage irrelevance", threshold=0.3, fitted_on="steps"),
    "comparison": Form("likelihood"),
    "cell": Form(f"{PLANNED} {LEFT_OVER} several", threshold=0.55, penalty=4),
    "computed": Form(f"{PLANNED} {LEFT_OVER} counts", penalty=4),
    # The published pipelines have neither the reranker nor the extractive reader.
    "unaided": Form(f"{CHECKED} likelihood", fitted_on="phrase"),
    # An LLM has refused what it could not find, and each of its sentences has been checked.
    "llm": Form(WORDS, threshold=0.2, fitted_on="phrase"),
}


def fit(
    described: Sequence[Mapping[str, float]],
    right: Any,
    names: Sequence[str],
    weights: Any = 1,
    penalty: float = 1,
) -> Row:
    """Fit a logistic regression. A feature that a row lacks is taken at its mean."""
    table = np.array([[row.get(name, np.nan) for name in names] for row in described], float)
    means, scales = np.nanmean(table, axis=0), np.maximum(np.nanstd(table, axis=0), LEAST_SCALE)
    table = np.column_stack([np.ones(len(table)), np.nan_to_num((table - means) / scales)])

    def loss(values: Any) -> tuple[float, Any]:
        logits, shrunk = table @ values, penalty * values * (np.arange(len(values)) > 0)
        value = (weights * (np.logaddexp(0, logits) - right * logits)).sum() + shrunk @ values / 2
        return value, table.T @ (weights * (expit(logits) - right)) + shrunk

    bias, *slopes = minimize(loss, np.zeros(table.shape[1]), jac=True, method="L-BFGS-B").x
    slopes = slopes / scales
    features = {
        n: [round(w, 3), round(mean, 3)] for n, w, mean in zip(names, slopes, means, strict=True)
    }
    return {"bias": round(bias - slopes @ means, 3), "features": features}


def fit_forms(logs: Mapping[str, Iterable[Row]]) -> dict[str, Row]:
    by_form = defaultdict[str, list[tuple[Row, float]]](list)
    for name, rows in logs.items():
        weight = OFFICE_WEIGHT if name.startswith(("clinic", "works")) else 1
        for row in () if name.startswith(NOT_FITTED) else rows:
            for proposal in row["proposals"]:
                if proposal["features"] and not proposal["objection"]:
                    by_form[proposal["form"]].append((proposal, weight))
    models = {}
    for name, form in FORMS.items():
        proposals, weights = zip(*by_form[form.fitted_on or name], strict=True)
        right = np.array([it["grade"] in ("right", "partly") for it in proposals])
        described = [it["features"] for it in proposals]
        fitted = fit(described, right, form.features.split(), np.array(weights), form.penalty)
        models[name] = {"threshold": form.threshold, **fitted}
    return models


def outcome(row: Row) -> tuple[str, float, Row | None]:
    """Choose as the generator does. Return the grade, the confidence and the proposal."""
    judged: dict[Proposal, tuple[Judged, Row]] = {}
    for it in row["proposals"]:
        if any(choice.settles(so) and so.proposal.form != it["form"] for so, _ in judged.values()):
            break
        proposal = Proposal("", it["form"], it["answer"])
        sure = (
            confidence.confidence(it["form"], it["features"])
            if it["features"] and not it["objection"]
            else 0
        )
        judged[proposal] = (
            Judged(
                proposal,
                sure,
                Support(features=it["features"]) if it["features"] else None,
                it["objection"],
            ),
            it,
        )
    if not (best := choice.best_of([verdict for verdict, _ in judged.values()])):
        return "refused", 0, None
    chosen = judged[best.proposal][1]
    return chosen["grade"] if best.is_trusted else "refused", best.confidence, chosen


def held_out(logs: Mapping[str, list[Row]]) -> None:
    """Give each row the outcome that it has under models that were fitted without it."""
    shipped = json.loads(confidence.WEIGHTS.read_bytes())
    for fold in range(FOLDS):

        def is_held(row: Row, fold: int = fold) -> bool:
            return zlib.crc32(row["question"].encode()) % FOLDS == fold

        models = fit_forms(
            {name: [it for it in rows if not is_held(it)] for name, rows in logs.items()}
        )
        with mock.patch.object(confidence, "models", return_value=shipped | models):
            for row in filter(is_held, (row for rows in logs.values() for row in rows)):
                row["grade"], row["confidence"], row["chosen"] = outcome(row)


def summary(rows: Sequence[Row]) -> str:
    has, lacks = (
        Counter(r["grade"] for r in rows if r["is_answerable"] == it) for it in (True, False)
    )
    figures = [f"{grade} {has[grade] / has.total():.3f}" for grade in ("right", "partly") if has]
    figures.append(f"wrong of all {(has + lacks)['wrong'] / len(rows):.3f}")
    figures += [f"unanswerable refused {lacks['refused'] / lacks.total():.3f}"] if lacks else []
    return f"({len(rows)}) {', '.join(figures)}"


def calibration(rows: Iterable[Row]) -> str:
    sure = [
        row["grade"] != "wrong"
        for row in rows
        if row["grade"] != "refused" and row["confidence"] >= 0.8
    ]
    return f"Right or partly, of {len(sure)} with a confidence of 0.8 or more: {np.mean(sure):.3f}"


def read_logs(folder: Path) -> dict[str, list[Row]]:
    return {
        it.stem: list(map(json.loads, it.read_text().splitlines()))
        for it in sorted(folder.glob("*.jsonl"))
    }


def save(models: Mapping[str, Row]) -> None:
    merged = json.loads(confidence.WEIGHTS.read_bytes()) | models
    lines = [f" {json.dumps(name)}: {json.dumps(model)}" for name, model in merged.items()]
    confidence.WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    held_out(logs := read_logs(parser.parse_args().logs))
    for name, rows in logs.items():
        print(name, summary(rows))
    print(calibration(row for rows in logs.values() for row in rows))
    save(fit_forms(logs))


if __name__ == "__main__":
    main()
