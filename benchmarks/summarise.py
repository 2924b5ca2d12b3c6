"""Print the figures on routing and refusals, and draw accuracy against coverage.

    python benchmarks/summarise.py LOGS PICTURE

LOGS holds the test logs of situations.py.
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from situations import Row, is_right, read_log

FACTOID = "qblink", "qanta", "triviaqa"
CURVES = {
    "NQ": ["nq-test"],
    "NQ, with and without the gold passage": ["nq-test", "nq-test-without"],
    "HotpotQA": ["hotpotqa-test"],
    "QBLink": ["qblink-test"],
    "TriviaQA": ["triviaqa-test"],
}


def show_routing(logs: Path, name: str) -> None:
    """Compare on the first questions, as far as each log goes."""
    auto, delft, other = (
        read_log(logs, f"{name}-test", answerer) for answerer in ("auto", "delft", "other")
    )
    instead = {row["id"]: row for row in other}
    reader: list[Row] = []
    for row in auto:
        if row["answerer"] == "delft" and row["id"] not in instead:
            break
        reader.append(instead.get(row["id"], row))

    def score(rows: list[Row]) -> str:
        values = [row["f1"] == 1 if name in FACTOID else row["f1"] for row in rows]
        return f"{fmean(values):.3f} ({len(rows)})" if rows else "-"

    share = fmean(row["answerer"] == "delft" for row in auto)
    print(f"{name}: auto {score(auto)}, {share:.0%} by DELFT; delft {score(delft)};", end=" ")
    print(f"reader {score(reader)}, where auto has {score(auto[: len(reader)])}")


def show_refusals(name: str, rows: list[Row]) -> None:
    right, given = np.array([(is_right(row), not row["doubtful"]) for row in rows]).T
    line = f"{name} ({len(rows)}): refused {1 - given.mean():.3f}, right {right.mean():.3f}"
    if (right & given).any():
        line += f", of those given {right[given].mean():.3f}, kept {given[right].mean():.3f}"
    print(line)


def show_calibration(rows: list[Row]) -> None:
    for fifth in range(5):
        if some := [row for row in rows if int(5 * row["confidence"]) == fifth]:
            said, right = fmean(row["confidence"] for row in some), fmean(map(is_right, some))
            print(f"confidence {said:.2f}: right {right:.2f} ({len(some)})")


def draw(logs: Path, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    panel = figure.subplots()
    for label, names in CURVES.items():
        rows = [row for name in names for row in read_log(logs, name, "auto")]
        rows.sort(key=lambda row: -row["confidence"])
        answered = np.arange(1, len(rows) + 1)
        accuracy = np.cumsum(list(map(is_right, rows))) / answered
        first = len(rows) // 10
        (line,) = panel.plot(answered[first:] / len(rows), accuracy[first:], label=label)
        given = [is_right(row) for row in rows if not row["doubtful"]]
        panel.plot(len(given) / len(rows), fmean(given), "o", color=line.get_color())
    panel.set(xlabel="Coverage (a dot marks the default)", ylabel="Share of answers that are right")
    panel.legend(frameon=False)
    panel.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    logs = arguments.logs
    for name in (*FACTOID, "nq", "hotpotqa", "multihop-rag"):
        show_routing(logs, name)
    names = sorted(path.name.partition(".")[0] for path in logs.glob("*.auto.jsonl"))
    every = {name: read_log(logs, name, "auto") for name in names}
    for name, rows in every.items():
        show_refusals(name, rows)
    show_calibration([row for rows in every.values() for row in rows])
    draw(logs, arguments.picture)


if __name__ == "__main__":
    main()
