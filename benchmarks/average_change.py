"""Compare the default with the best single channel, over the sets where hops have little to gain.

    python benchmarks/average_change.py DATA OUT

OUT is the folder that quality.sh filled.
"""

import argparse
from pathlib import Path

import numpy as np

from wikkg_cli.evaluation import measures
from wikkg_cli.evaluation.comparison import paired_p
from wikkg_cli.evaluation.runner import Reply
from wikkg_cli.evaluation.trec import read_qrels, read_run

SETS = ("nq", "fiqa", "dbpedia-entity", "multihop-rag", "trec-dl-2019", "trec-dl-2020")


def ndcg(judged: Path, run: Path) -> list[float]:
    qrels, ranking = read_qrels(judged), read_run(run)
    replies = [Reply(id, documents=ranking.get(id, [])) for id in qrels]
    scores = measures.ranking_scores(measures.parse_measures(["nDCG@10"]), qrels, replies)
    return list(scores["nDCG@10"].values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    changes = []
    for name in SETS:
        qrels = "qrels.official.trec" if name.startswith("trec") else "qrels/test.tsv"
        default, *single = (
            ndcg(arguments.data / "beir" / name / qrels, arguments.out / name / f"{system}.trec")
            for system in ("default", "bm25", "colbert")
        )
        best = max(single, key=sum)
        changes.append(np.subtract(default, best))
        print(f"{name}: {changes[-1].mean():+.4f}, p = {paired_p(default, best):.2f}")
    random = np.random.default_rng(0)
    means = np.mean(
        [random.choice(change, (2000, len(change))).mean(axis=1) for change in changes], axis=0
    )
    low, high = np.percentile(means, [2.5, 97.5])
    print(
        f"mean: {np.mean([change.mean() for change in changes]):+.4f} ({low:+.4f} to {high:+.4f})"
    )


if __name__ == "__main__":
    main()
