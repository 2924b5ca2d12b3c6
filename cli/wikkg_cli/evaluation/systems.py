"""The configurations that an ablation compares."""

from collections.abc import Sequence
from typing import NamedTuple

from wikkg import SearchOptions
from wikkg.errors import InvalidArgument
from wikkg.messages import Answerers
from wikkg.v1.collection_pb2 import Encoders

# The run that was given for re-ranking.
INPUT = "input"


class System(NamedTuple):
    options: SearchOptions
    # The system that lacks only what this one adds, against which queries are helped or hurt.
    without: str | None = None
    answerer: Answerers = "auto"


SYSTEMS = {
    "bm25": System({"channels": ["bm25"], "expand": False}),
    "splade": System({"channels": ["splade"], "expand": False}),
    "colbert": System({"channels": ["colbert"], "expand": False}),
    "hybrid": System({"expand": False, "hop": False}),
    "expansion": System({"hop": False}, "hybrid"),
    "expansion-no-nli": System({"hop": False, "nli": False}, "expansion"),
    "hops": System({"expand": False}, "hybrid"),
    "default": System({}, "hybrid"),
    # With the experiment's own depths, weights and stages.
    "tuned": System({}, "default"),
    "paper": System({"pipeline": "paper"}, "hybrid"),
    "reader": System({}, answerer="reader"),
    "delft": System({}, answerer="delft"),
    "rag": System({"pipeline": "rag"}),
    "hyde": System({"pipeline": "hyde"}, "rag"),
    "replug": System({"pipeline": "replug"}, "rag"),
}
_BASELINES = ("rag", "hyde", "replug")
RIVALS = (*_BASELINES, "paper", "default")


def choose_systems(
    names: Sequence[str], ablate: bool, encoders: Encoders, answering: bool
) -> list[str]:
    for unknown in set(names) - SYSTEMS.keys():
        raise InvalidArgument(f"There is no system {unknown!r}. Choose from {', '.join(SYSTEMS)}.")
    models = {"colbert": encoders.dense, "splade": encoders.sparse}
    possible = [
        name
        for name, system in SYSTEMS.items()
        if models.get(name) != "none" and (answering or system.answerer == "auto")
    ]
    stages = [name for name in possible if ablate and name not in (*_BASELINES, "tuned")]
    return list(dict.fromkeys([*stages, *names])) or ["default"]


def choose_baseline(asked: str | None, systems: Sequence[str]) -> str:
    if asked and asked not in systems:
        raise InvalidArgument(f"The baseline must be one of the systems run: {', '.join(systems)}.")
    usual = (name for name in (INPUT, "rag", "colbert", "bm25") if name in systems)
    return asked or next(usual, systems[0])
