"""Turns questions with answers into what the pruner and the network learn from."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from random import Random
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from wikkg.v1.evidence_pb2 import Thing
from wikkg_reasoner.candidates import Prune, ground, shortlist
from wikkg_reasoner.features import candidate_features
from wikkg_reasoner.graph import Graph
from wikkg_reasoner.tables import Flags
from wikkg_reasoner.training.sources import Sources
from wikkg_runtime.models import Floats
from wikkg_runtime.text.words import bare_title, name_key

Shown = TypeVar("Shown", Floats, Graph)

# The wrong candidates that the pruner sees of a training question, out of some hundreds.
_NEGATIVES = 150


class LabelledQuestion(NamedTuple):
    collection: str
    question: str
    answers: tuple[str, ...]


class TrainingExample(NamedTuple, Generic[Shown]):
    shown: Shown
    # For each candidate, whether it is the answer. None may be.
    right: Flags


def right_things(things: Sequence[Thing], answers: Sequence[str]) -> Flags:
    """A document with the very title comes first, so "Mercury" is not "Mercury (planet)" too."""
    exact = np.array([bool(thing.document_id) and thing.name in answers for thing in things], bool)
    if exact.any():
        return exact
    wanted = {_plain(answer) for answer in answers} - {""}
    return np.array([_plain(bare_title(thing.name)) in wanted for thing in things], bool)


def pruning_example(
    sources: Sources, example: LabelledQuestion, random: Random | None
) -> TrainingExample[Floats] | None:
    """With `random`, only a sample of the wrong candidates is kept."""
    tables = sources.tables(example.collection, example.question)
    right = right_things(tables.reply.things, example.answers)
    if not (tables.is_answerable and right.any()):
        return None
    kept = np.full(len(right), random is None)
    if random:
        kept[random.sample(range(len(right)), min(_NEGATIVES, len(right)))] = True
    kept |= right
    return TrainingExample(candidate_features(tables)[kept].astype(np.float16), right[kept])


async def graph_lesson(
    sources: Sources, example: LabelledQuestion, prune: Prune
) -> TrainingExample[Graph] | None:
    tables = sources.tables(example.collection, example.question)
    if not tables.is_answerable:
        return None
    kept = await shortlist(tables, prune)
    grounded = await ground(tables, kept, partial(sources.openings, example.collection), sources)
    right = right_things(tables.reply.things, example.answers)
    return TrainingExample(halved(grounded.graph), right[grounded.things])


def halved(graph: Graph) -> Graph:
    """Every graph is held in memory while the network trains."""
    parts = {field.name: getattr(graph, field.name) for field in fields(graph)}
    halves = {name: p.astype(np.float16) for name, p in parts.items() if p.dtype.kind == "f"}
    return replace(graph, **halves)


def _plain(name: str) -> str:
    return name_key(name).removeprefix("the ")
