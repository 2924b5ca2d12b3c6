"""Train the ranker of table plans, and report on the dev questions.

    python benchmarks/train_tables.py DATA

It learns from answers alone: any plan that gives the gold answer is taken as right, and where none
does, the right choice is to give no answer.
"""

import argparse
import asyncio
import gzip
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from office_tables import Example, examples
from safetensors.numpy import save_file
from scipy.sparse import block_diag, csr_array, vstack

from wikkg.v1.collection_pb2 import Document
from wikkg_formats.structure.documents import structure_of
from wikkg_formats.structure.rows import split_row, with_cells
from wikkg_generator.tables.candidates import Candidate, candidates_of
from wikkg_generator.tables.ranker import WEIGHTS, Ranker, incidence
from wikkg_runtime.models import CachedEmbedder, Embedder, Models
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.words import name_key, words

SETS = ("tatqa", "wikitables")
OFFICE_TABLES, MISMATCHED, NEAR_MISSES = 560, 400, 800
# A feature is kept if it occurs with this many tables.
LEAST_TABLES = 8
HIDDEN, EPOCHS, BATCH, RATE, DECAY, DROPOUT = 64, 8, 32, 0.005, 0.1, 0.15
# The networks are trained apart and their logits averaged, which is one wider network.
NETWORKS = 3


class Lesson(NamedTuple):
    example: Example
    candidates: list[Candidate]
    right: list[bool]


def read_examples(data: Path, name: str, split: str) -> Iterator[Example]:
    with gzip.open(data / f"answers/{name}/corpus-{split}.jsonl.gz") as lines:
        documents = {row["_id"]: row for row in map(json.loads, lines)}
    with (data / f"answers/{name}/{split}.jsonl").open("rb") as lines:
        for row in map(json.loads, lines):
            document = documents[row["scope"][0]]
            yield Example(row["text"], document["title"], document["text"], row["answers"])


def is_right(answer: str, gold: str) -> bool:
    given, wanted = (
        [float(it.replace(",", "")) for it in re.findall(r"\d(?:\d|,\d{3})*(?:\.\d+)?", text)]
        for text in (answer, gold)
    )
    if len(wanted) == 1 and not re.search(
        r"[a-z]{2}", re.sub("thousand|[mb]illion|percent|years?|days?", "", gold.lower())
    ):
        slack = 0 if wanted[0].is_integer() else min(0.051, wanted[0] / 20)
        return (
            len(given) == 1 and abs(given[0] - wanted[0]) <= slack + 1e-9 and len(words(answer)) < 5
        )
    ours, theirs = (
        Counter(it for it in words(text) if it not in ("thousand", "million", "and", "the"))
        for text in (answer, gold)
    )
    return 2 * (ours & theirs).total() >= 0.8 * (ours.total() + theirs.total()) > 0


async def lesson_of(example: Example, embedder: Embedder) -> Lesson | None:
    text, blocks = structure_of(Document(text=example.text))
    if not (tables := [block for block in blocks if block.table.rows]):
        return None
    block = with_cells(text, tables[0])
    context = " ".join(
        [example.title, *block.headings, block.table.caption, text[:600].partition("|")[0]]
    )
    candidates = await candidates_of(example.question, block.table, context, embedder)
    answers = {it.plan.answer for it in candidates if it.plan}
    good = {answer for answer in answers if any(is_right(answer, gold) for gold in example.answers)}
    given = [candidate.plan.answer if candidate.plan else "" for candidate in candidates]
    return Lesson(example, candidates, [answer in (good or {""}) for answer in given])


def training_examples(data: Path) -> list[Example]:
    real = [example for name in SETS for example in read_examples(data, name, "train")]
    office, chance = list(examples(OFFICE_TABLES)), random.Random(0)
    pairs = ((chance.choice(real), chance.choice(real + office)) for _ in range(MISMATCHED))
    mismatched = [
        other._replace(question=one.question, answers=[])
        for one, other in pairs
        if one.text != other.text
    ]
    near_misses = [it for example in real if (it := without_its_row(example))]
    return real + office + mismatched + chance.sample(near_misses, NEAR_MISSES)


def without_its_row(example: Example) -> Example | None:
    """Make a near miss of a question that names a cell, by taking away the rows that have it."""
    lines, asked = example.text.splitlines(), f" {name_key(example.question)} "
    rows = [line for line in lines if line.startswith("|")][3:]
    cells = (name_key(cell) for row in rows for cell in split_row(row))
    named = max(
        (it for it in cells if f" {it} " in asked and not it.isdigit()), key=len, default=""
    )
    kept = [line for line in lines if line not in rows or f" {named} " not in f" {name_key(line)} "]
    if len(named) < 5 or len(lines) - len(kept) > len(rows) // 2:
        return None
    return example._replace(text="\n".join(kept), answers=[])


def vocabulary(lessons: Sequence[Lesson]) -> dict[str, int]:
    tables = defaultdict[str, set[int]](set)
    for lesson in lessons:
        for name in {
            name for group in {g for it in lesson.candidates for g in it.features} for name in group
        }:
            tables[name].add(hash(lesson.example.text))
    kept = sorted(name for name, seen in tables.items() if len(seen) >= LEAST_TABLES)
    return {name: position for position, name in enumerate(kept)}


def train(encoded: list[tuple[csr_array, csr_array, list[bool]]], seed: int) -> tuple[Any, Any]:
    torch.manual_seed(seed)
    features = (0.03 * torch.randn(encoded[0][0].shape[1], 1 + HIDDEN)).requires_grad_()
    output = (0.1 * torch.randn(HIDDEN)).requires_grad_()
    optimiser = torch.optim.AdamW([features, output], RATE, weight_decay=DECAY, fused=True)
    steps = EPOCHS * -(-len(encoded) // BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    chance = np.random.default_rng(seed)
    for _ in range(EPOCHS):
        for batch in np.array_split(chance.permutation(len(encoded)), steps // EPOCHS):
            groups, members, right = zip(*(encoded[at] for at in batch), strict=True)
            by_group, by_candidate = vstack(groups, "csr"), block_diag(members, "csr")
            kept = (chance.random(by_group.shape[1]) > DROPOUT) / (1 - DROPOUT)
            by_group.data = by_group.data * kept[by_group.indices].astype(np.float32)
            sums: Any = torch.from_numpy(
                by_candidate @ (by_group @ features.detach().numpy())
            ).requires_grad_()
            scores = (sums[:, 0] + sums[:, 1:].relu() @ output).split(list(map(len, right)))
            losses = [
                it.logsumexp(0) - it[torch.tensor(mask)].logsumexp(0)
                for it, mask in zip(scores, right, strict=True)
            ]
            optimiser.zero_grad()
            torch.autograd.backward(torch.stack(losses).mean())
            # SciPy's sparse products are much quicker than torch's, so this step is done by hand.
            features.grad = torch.from_numpy(by_group.T @ (by_candidate.T @ sums.grad.numpy()))
            optimiser.step()
            schedule.step()
    return features.detach().numpy(), output.detach().numpy()


def report(name: str, ranker: Ranker, lessons: Sequence[Lesson]) -> None:
    outcomes = []
    for lesson in lessons:
        by_answer = defaultdict[str, float](float)
        for candidate, probability in zip(
            lesson.candidates, ranker.probabilities(lesson.candidates), strict=True
        ):
            by_answer[candidate.plan.answer if candidate.plan else ""] += probability
        answer = max(by_answer, key=lambda answer: by_answer[answer] * bool(answer))
        outcomes.append(
            (
                by_answer[answer] * bool(answer),
                any(is_right(answer, it) for it in lesson.example.answers),
            )
        )
    sure, right = np.array(outcomes).T
    reachable = np.mean([not lesson.right[0] for lesson in lessons])
    print(f"{name} ({len(lessons)}): some plan is right for {reachable:.3f}")
    for least in (0, 0.4, 0.6, 0.8):
        given = (sure >= least) / len(sure)
        print(f"    from {least}: right {right @ given:.3f}, wrong {(1 - right) @ given:.3f}")


def fit(lessons: Sequence[Lesson]) -> Ranker:
    positions = vocabulary(lessons)
    encoded = [(*incidence(it.candidates, positions), it.right) for it in lessons]
    features, outputs = zip(*(train(encoded, seed) for seed in range(NETWORKS)), strict=True)
    joined = np.column_stack(
        [np.mean([it[:, 0] for it in features], axis=0), *(it[:, 1:] for it in features)]
    )
    return Ranker(positions, joined, np.concatenate(outputs) / NETWORKS)


def save(ranker: Ranker) -> None:
    tensors = {
        "features": ranker.features.astype(np.float16),
        "output": ranker.output.astype(np.float16),
    }
    save_file(tensors, WEIGHTS, {"features": json.dumps(list(ranker.positions))})


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, settings = parser.parse_args().data, Settings()
    embedder = CachedEmbedder(Models(settings), settings.table_embedder)

    async def lessons_of(given: Sequence[Example]) -> list[Lesson]:
        return [lesson for example in given if (lesson := await lesson_of(example, embedder))]

    save(ranker := fit(await lessons_of(training_examples(data))))
    for name in SETS:
        report(name, ranker, await lessons_of(list(read_examples(data, name, "dev"))))


if __name__ == "__main__":
    asyncio.run(main())
