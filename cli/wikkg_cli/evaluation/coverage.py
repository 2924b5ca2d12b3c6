"""The picture of errors against coverage."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wikkg_cli.evaluation.grades import Grade


class Outcome(NamedTuple):
    confidence: float
    # Of the answer, even if it was withheld.
    grade: str
    is_given: bool


def plot_errors(curves: Mapping[str, Sequence[Outcome]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    panel = figure.subplots()
    for name, outcomes in curves.items():
        answers = sorted((it for it in outcomes if it.grade != Grade.REFUSED), reverse=True)
        wrong, size = np.array([it.grade == Grade.WRONG for it in answers]), max(1, len(outcomes))
        given = np.array([it.is_given for it in answers], bool)
        (line,) = panel.plot(
            np.arange(1, len(answers) + 1) / size, wrong.cumsum() / size, label=name
        )
        panel.plot(given.sum() / size, wrong[given].sum() / size, "o", color=line.get_color())
    panel.set(
        xlabel="Share of questions answered (a dot marks the default)",
        ylabel="Share of questions answered wrongly",
    )
    panel.legend(frameon=False)
    panel.grid(alpha=0.3)
    figure.savefig(path, dpi=110)
