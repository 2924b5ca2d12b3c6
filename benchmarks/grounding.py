"""Replay RAGTruth's sentences through the check that an LLM's sentences get.

python benchmarks/grounding.py DATA SPLIT
"""

import argparse
import asyncio
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.retriever_pb2 import Hit, RetrieveResponse
from wikkg_generator.answerers.chat_check import checked
from wikkg_generator.inquiry import Inquiry
from wikkg_runtime.models import CachedEmbedder, Models
from wikkg_runtime.settings import Settings


def sentences(data: Path, split: str) -> Iterator[tuple[str, GenerateRequest, bool]]:
    """Yield each sentence, a request that has found its document, and whether that supports it."""
    with gzip.open(data / f"answers/ragtruth/corpus-{split}.jsonl.gz") as lines:
        hits = {it["_id"]: Hit(title=it["title"], text=it["text"]) for it in map(json.loads, lines)}
    with (data / f"answers/ragtruth/{split}.jsonl").open("rb") as lines:
        for row in map(json.loads, lines):
            found = RetrieveResponse(passages=[hits[id] for id in row["documents"]])
            yield (
                row["text"],
                GenerateRequest(question="?", found=found),
                row["answers"] == ["supported"],
            )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("split")
    arguments, models = parser.parse_args(), Models(Settings())
    kept: dict[bool, list[bool]] = {True: [], False: []}
    for sentence, request, is_supported in sentences(arguments.data, arguments.split):
        inquiry = await Inquiry.open(request, models, CachedEmbedder(models))
        proposal = await checked(inquiry, sentence, inquiry.extracts)
        assert not inquiry.degraded, inquiry.degraded
        kept[is_supported].append(bool(proposal.citations))
    print(f"Kept {fmean(kept[True]):.3f} of {len(kept[True])} supported sentences.")
    print(f"Dropped {1 - fmean(kept[False]):.3f} of {len(kept[False])} others.")


if __name__ == "__main__":
    asyncio.run(main())
