"""Print the figures on routing and refusals.

    python benchmarks/summarise.py LOGS

LOGS holds the test logs of situations.py.
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np
from calibrate import read_logs
from situations import Row, is_right


def show_routing(name: str, rows: list[Row]) -> None:
    exact, overlap = fmean(row["exact"] for row in rows), fmean(row["f1"] for row in rows)
    share = fmean(row["answerer"] == "delft" for row in rows)
    print(f"{name} ({len(rows)}): EM {exact:.3f}, F1 {overlap:.3f}, {share:.0%} by DELFT")


def show_refusals(name: str, rows: list[Row]) -> None:
    right, given = np.array([(is_right(row), not row["doubtful"]) for row in rows]).T
    line = f"{name} ({len(rows)}): refused {1 - given.mean():.3f}, right {right.mean():.3f}"
    if (right & given).any():
        line += f", of those given {right[given].mean():.3f}, kept {given[right].mean():.3f}"
    print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    arguments = parser.parse_args()
    logs = arguments.logs
    for name, rows in read_logs(logs).items():
        show_routing(name, rows)
        show_refusals(name, rows)


if __name__ == "__main__":
    main()
