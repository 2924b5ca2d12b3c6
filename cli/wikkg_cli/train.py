"""Runs `wikkg train delft`."""

import asyncio
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeVar

from wikkg import Client
from wikkg.errors import InvalidArgument
from wikkg_cli.evaluation.questions import read_questions
from wikkg_cli.terminal import counted, meter, notice
from wikkg_reasoner.model import SHIPPED, Delft
from wikkg_reasoner.training.examples import LabelledQuestion
from wikkg_reasoner.training.sources import Sources
from wikkg_reasoner.training.trainer import Plan, Trainer
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings
from wikkg_runtime.storage.cache import Cache

Item = TypeVar("Item")

# Without --dev, one question in this many is held back.
_HELD_BACK = 10


@dataclass(frozen=True)
class Training:
    files: Sequence[str]
    dev: Sequence[str]
    collection: str
    out: Path
    limit: int | None
    epochs: int
    seed: int
    from_scratch: bool
    cache: Path | None


class TerminalProgress:
    def track(self, items: Sequence[Item], doing: str, unit: str) -> Iterator[Item]:
        with meter(doing, unit) as progress:
            for done, item in enumerate(items, 1):
                yield item
                progress.show(done, done / len(items))

    def tell(self, message: str) -> None:
        notice(message)


def make_plan(settings: Settings, training: Training) -> Plan:
    if training.out.exists():
        raise InvalidArgument(f"{training.out} exists. Move it, or name another file with --out.")
    if not training.out.parent.is_dir():
        raise InvalidArgument(f"There is no folder {training.out.parent} for --out. Create it.")
    random, train = Random(training.seed), []
    for file in training.files:
        examples = read_examples(file, training.collection)
        train += random.sample(examples, len(examples))[: training.limit]
    dev = [example for file in training.dev for example in read_examples(file, training.collection)]
    if not dev:
        if len(train) < _HELD_BACK:
            raise InvalidArgument(f"Give at least {_HELD_BACK} questions, or some with --dev.")
        dev = random.sample(train, len(train) // _HELD_BACK)
    held_back = {example.question for example in dev}
    if not (train := [example for example in train if example.question not in held_back]):
        raise InvalidArgument("Every training question is a dev question too. Give others.")
    start = None if training.from_scratch else settings.delft_weights or SHIPPED
    return Plan(train, dev, training.epochs, training.seed, start)


def read_examples(argument: str, collection: str) -> list[LabelledQuestion]:
    """Read FILE, or COLLECTION=FILE."""
    path = Path(argument)
    if "=" in argument and not path.exists():
        collection, _, rest = argument.partition("=")
        path = Path(rest).expanduser()
    questions = read_questions(path)
    examples = [
        LabelledQuestion(collection, example.text, example.answers)
        for example in questions
        if example.answers
    ]
    if not examples:
        raise InvalidArgument(f'No question in {path} has an "answer". Add that column.')
    if unanswered := len(questions) - len(examples):
        notice(f"{path}: left out {counted(unanswered, 'question')} without an answer.")
    return examples


def train_delft(client: Client, settings: Settings, training: Training, plan: Plan) -> None:
    name = hashlib.sha256(repr(plan).encode()).hexdigest()[:12]
    path = training.cache or settings.home / f"training-{name}.sqlite"
    if path.exists():
        notice(f"Resuming from {path}.")
    with closing(Cache(path, settings.lock_timeout_seconds)) as kept:
        model = asyncio.run(_train(client, settings, plan, kept))
    training.out.write_bytes(model.to_bytes())
    if not training.cache:
        path.unlink()
    notice(f"To use the weights, set WIKKG_DELFT_WEIGHTS to {training.out.resolve()}")


async def _train(client: Client, settings: Settings, plan: Plan, kept: Cache) -> Delft:
    async with Models(settings) as models:
        sources = Sources(client, models, settings.delft_embedder, kept)
        for collection in {example.collection for example in (*plan.train, *plan.dev)}:
            sources.state(collection)  # a wrong name fails now, and not after an hour
        return await Trainer(plan, sources, kept, TerminalProgress()).train()
