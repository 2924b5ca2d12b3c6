"""An evaluation's figures: as data, as a table, and as a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wikkg_cli.evaluation import measures
from wikkg_cli.evaluation.comparison import Estimate, Mover, estimate, movers
from wikkg_cli.evaluation.coverage import Outcome, plot_errors
from wikkg_cli.evaluation.datasets import Dataset
from wikkg_cli.evaluation.grades import grade
from wikkg_cli.evaluation.runner import Reply
from wikkg_cli.evaluation.systems import SYSTEMS
from wikkg_cli.terminal import out, plain

_SIGNIFICANT = 0.05
_MOVERS_SHOWN = 2


@dataclass
class Result:
    """One system's figures. `helped` and `hurt` are by the first measure, against `against`."""

    measures: dict[str, Estimate]
    bleu: float | None
    latency: dict[str, float]
    against: str | None = None
    helped: list[Mover] = field(default_factory=list)
    hurt: list[Mover] = field(default_factory=list)


@dataclass
class Report:
    dataset: str
    questions: int
    baseline: str | None = None
    systems: dict[str, Result] = field(default_factory=dict)
    linking: dict[str, Estimate] = field(default_factory=dict)


def compare(
    dataset: Dataset, replies: Mapping[str, Sequence[Reply]], wanted: Sequence[Any], baseline: str
) -> dict[str, Result]:
    questions = dataset.questions
    scores = {
        name: measures.ranking_scores(wanted, dataset.qrels, answered)
        | measures.answer_scores(questions, answered)
        for name, answered in replies.items()
    }
    results = {}
    for name, own in scores.items():
        base = {} if name == baseline else scores[baseline]
        estimates = {
            measure: estimate(
                [*values.values()], [*base[measure].values()] if measure in base else None
            )
            for measure, values in own.items()
        }
        result = Result(
            estimates, measures.bleu(questions, replies[name]), measures.latency(replies[name])
        )
        without = SYSTEMS[name].without if name in SYSTEMS else None
        against, leading = without if without in scores else baseline, next(iter(own), "")
        if against and against != name and leading in scores[against]:
            texts = {question.id: question.text for question in questions}
            result.against = against
            result.helped, result.hurt = movers(own[leading], scores[against][leading], texts)
        results[name] = result
    return results


def show(report: Report) -> None:
    lines = [f"{report.dataset}: {report.questions:,} questions"]
    if report.systems:
        lines += ["", *_table(report)]
        if len(report.systems) > 1:
            lines.append(
                f"+ and - mark p < {_SIGNIFICANT} against {report.baseline} (paired t-test)."
            )
    for name, result in report.systems.items():
        if moved := result.helped[:_MOVERS_SHOWN] + result.hurt[:_MOVERS_SHOWN]:
            lines += ["", f"{name} against {result.against}, {next(iter(result.measures))}:"]
            lines += [f"  {move.change:+.2f}  {plain(move.text[:110])}" for move in moved]
    for name, value in report.linking.items():
        lines.append(f"Linking {name.replace('_', ' ')}: {value.mean:.3f} ({_interval(value)})")
    out.print("\n".join(lines), soft_wrap=True)


def _interval(value: Estimate) -> str:
    return f"{value.low:.3f}–{value.high:.3f}"


def _table(report: Report) -> list[str]:
    rows = []
    for name, result in report.systems.items():
        row = {"system": name}
        for index, (measure, value) in enumerate(result.measures.items()):
            mark = " "
            if report.baseline and value.p is not None and value.p < _SIGNIFICANT:
                mark = (
                    "+"
                    if value.mean > report.systems[report.baseline].measures[measure].mean
                    else "-"
                )
            row[measure] = f"{value.mean:.3f}{mark}"
            if index == 0:
                row["95% interval"] = _interval(value)
        row |= {} if result.bleu is None else {"BLEU": f"{result.bleu:.1f}"}
        rows.append(
            row | {name.replace("_", " "): f"{ms:,.0f}" for name, ms in result.latency.items()}
        )
    columns = list(dict.fromkeys(column for row in reversed(rows) for column in row))
    cells = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def plot(report: Report, path: Path) -> None:
    """Draw each system's mean and interval, with a panel for each measure."""
    from matplotlib.figure import Figure

    names = list(
        dict.fromkeys(name for system in report.systems.values() for name in system.measures)
    )
    size = 1.6 + 2.2 * len(names), 1.2 + 0.35 * len(report.systems)
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(
        f"{report.dataset}: means and 95% intervals, {report.questions:,} questions",
        parse_math=False,
    )
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for panel, name in zip(panels, names, strict=True):
        for row, (system, result) in enumerate(report.systems.items()):
            if value := result.measures.get(name):
                colour = "grey" if system == report.baseline else "tab:blue"
                panel.plot([value.low, value.high], [row, row], color=colour)
                panel.plot(value.mean, row, "o", color=colour)
                if system == report.baseline:
                    panel.axvline(value.mean, color=colour, linestyle=":")
        panel.set_title(name)
    panels[0].set_yticks(range(len(report.systems)), list(report.systems))
    panels[0].set_ylim(len(report.systems) - 0.5, -0.5)
    figure.savefig(path, dpi=130)


def plot_coverage(dataset: Dataset, replies: Mapping[str, Sequence[Reply]], path: Path) -> None:
    """Draw how many answers are wrong, as the least confidence that is answered falls."""
    curves = {
        name: [
            Outcome(
                it.confidence, grade(question.text, it.answer, question.answers), not it.doubtful
            )
            for question, it in zip(dataset.questions, answered, strict=True)
            if it.answer is not None
        ]
        for name, answered in replies.items()
    }
    plot_errors(curves, path)
