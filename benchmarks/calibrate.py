"""Fit the generator's confidence on dev replies.

    python benchmarks/calibrate.py LOGS

LOGS holds the dev logs of situations.py. An answer is right if its F1 is at least 0.5.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from situations import Row, is_right, read_log

from wikkg.v1.gateway_pb2 import Support
from wikkg_generator.verification.confidence import OPTIONAL, WEIGHTS, features

# The share of right answers that a threshold lets through.
KEPT = 0.93
PENALTY = 1.0
# What may be absent. DELFT always has a likelihood, and never a similarity.
CHOICES = {"reader": list(OPTIONAL), "delft": ["entailment"]}


def variants(answerer: str) -> Iterator[list[str]]:
    always = ["likelihood"] if answerer == "delft" else []
    for size in range(len(CHOICES[answerer]) + 1):
        for chosen in combinations(CHOICES[answerer], size):
            if "similarity" in chosen or "lead" not in chosen:
                yield [*always, *chosen]


def regress(table: Any, right: Any) -> Any:
    """The first column is the bias, which is not penalised."""

    def loss(weights: Any) -> tuple[float, Any]:
        logits, shrunk = table @ weights, PENALTY * weights * (np.arange(len(weights)) > 0)
        value = (np.logaddexp(0, logits) - right * logits).sum() + shrunk @ weights / 2
        return value, table.T @ (expit(logits) - right) + shrunk

    return minimize(loss, np.zeros(table.shape[1]), jac=True).x


def fit(rows: Sequence[Row], signals: Sequence[str], threshold: float = 0) -> dict[str, Any]:
    absent = {field for name in OPTIONAL.keys() - signals for field in OPTIONAL[name]}
    rows = [row for row in rows if row["support"].keys() >= set(signals)]
    described = [
        features(Support(**{k: v for k, v in row["support"].items() if k not in absent}))
        for row in rows
    ]
    table = np.array([list(values.values()) for values in described])
    right, answerable = np.array([(is_right(row), row["answerable"]) for row in rows]).T
    # Misreading the right passage leaves few traces, and such rows blur the weights that tell
    # whether a collection has the answer at all. They count when the score is made a probability.
    clear = right == answerable if rows[0]["answerer"] == "reader" else np.full(len(rows), True)
    weights = regress(table[clear], right[clear])
    shift, scale = regress(np.column_stack([table[:, 0], table @ weights]), right)
    weights = (scale * weights + shift * (np.arange(len(weights)) == 0)).round(3)
    confidence = expit(table @ weights)
    threshold = threshold or round(float(np.quantile(confidence[right & answerable], 1 - KEPT)), 3)
    refused = (confidence[~right] < threshold).mean()
    print(f"{signals}: {len(rows)} answers, threshold {threshold}, {refused:.2f} of wrong refused")
    return {
        "threshold": threshold,
        "weights": dict(zip(described[0], weights.tolist(), strict=True)),
    }


def save(models: dict[str, Any]) -> None:
    WEIGHTS.write_text(json.dumps(json.loads(WEIGHTS.read_bytes()) | models, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    logs, models = parser.parse_args().logs, {}
    for answerer in CHOICES:
        names = sorted(
            path.name.partition(".")[0] for path in logs.glob(f"*-dev*.{answerer}.jsonl")
        )
        rows = [
            row | {"answerable": name.endswith("-dev")}
            for name in names
            for row in read_log(logs, name, answerer)
        ]
        rows = [row for row in rows if row["answerer"] == answerer and row["support"]]
        for signals in variants(answerer):
            models[" ".join([answerer, *signals])] = fit(rows, signals)
    save(models)


if __name__ == "__main__":
    main()
