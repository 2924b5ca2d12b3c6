"""The configurations that an ablation compares."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from wikkg import Client, SearchOptions
from wikkg.errors import InvalidArgument
from wikkg.messages import Answerers
from wikkg.v1.collection_pb2 import Collection
from wikkg.v1.retriever_pb2 import CHANNEL_DENSE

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
    "dense": System({"channels": ["dense"], "expand": False}),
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


def channels_lacking(client: Client, collection: Collection) -> set[str]:
    lacking = {"splade"} if collection.encoders.sparse == "none" else set()
    if collection.encoders.dense == "none":
        return lacking | {"colbert", "dense"}
    # A model's name does not say which kind it is, and a hit does.
    hits = client.search("a", collection=collection.name, top_k=1, expand=False, hop=False).hits
    is_dense = any(score.channel == CHANNEL_DENSE for hit in hits for score in hit.channels)
    return lacking | {"colbert" if is_dense else "dense"}


def choose_systems(
    names: Sequence[str], ablate: bool, lacking: Set[str], answering: bool
) -> list[str]:
    for unknown in set(names) - SYSTEMS.keys():
        raise InvalidArgument(f"There is no system {unknown!r}. Choose from {', '.join(SYSTEMS)}.")
    possible = [
        name
        for name, system in SYSTEMS.items()
        if name not in lacking and (answering or system.answerer == "auto")
    ]
    stages = [name for name in possible if ablate and name not in (*_BASELINES, "tuned")]
    return list(dict.fromkeys([*stages, *names])) or ["default"]


def choose_baseline(asked: str | None, systems: Sequence[str]) -> str:
    if asked and asked not in systems:
        raise InvalidArgument(f"The baseline must be one of the systems run: {', '.join(systems)}.")
    usual = (name for name in (INPUT, "rag", "colbert", "dense", "bm25") if name in systems)
    return asked or next(usual, systems[0])
