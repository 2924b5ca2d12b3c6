"""Fit the confidence of DELFT's answers.

    python benchmarks/calibrate_delft.py LOGS

LOGS holds the dev logs of situations.py. An answer is right if its F1 is at least 0.5.
"""

import argparse
from pathlib import Path

import numpy as np
from calibrate import fit, read_logs, save
from situations import is_right

FEATURES = "coverage best_coverage names_missing echo length likelihood entailment contradiction"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    logs = read_logs(parser.parse_args().logs)
    rows = [
        row for name in logs if "-dev" in name for row in logs[name] if row["answerer"] == "delft"
    ]
    described, right = [row["features"] for row in rows], np.array(list(map(is_right, rows)))
    save({"delft": {"threshold": 0.5, **fit(described, right, FEATURES.split())}})


if __name__ == "__main__":
    main()
