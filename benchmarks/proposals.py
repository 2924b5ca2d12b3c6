"""Ask questions with every answerer at work, and keep each proposal with its features and grade.

    python benchmarks/proposals.py SHARED OUT SET[:LIMIT]...

WIKKG_HOME must hold the collections that answer_sets.py names. calibrate.py reads the logs.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from answer_sets import Asked, read_set, send

from wikkg import Client
from wikkg.v1.gateway_pb2 import AskResponse
from wikkg_cli.launch.mesh import in_background
from wikkg_generator import choice, service
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.replies import verdict
from wikkg_generator.verification.verifier import Judged
from wikkg_runtime.settings import load_settings


def described(asked: Asked, inquiry: Inquiry | None, judged: Sequence[Judged]) -> dict[str, Any]:
    proposals = []
    for it in judged:
        assert inquiry
        verified = verdict(inquiry, it)
        proposals.append(
            {
                "form": it.proposal.form,
                "answer": verified.answer,
                "grade": asked.grade(
                    AskResponse(answer=verified.answer, citations=verified.citations)
                ),
                "features": dict(it.support.features) if it.support else None,
                "objection": it.objection,
            }
        )
    about = {"question": asked.request.question, "kind": asked.kind, "gold": asked.gold}
    return about | {"is_answerable": asked.is_answerable, "proposals": proposals}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", nargs="+")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with (
        mock.patch.dict(choice.SURE, clear=True),
        mock.patch.object(choice, "best_of", wraps=choice.best_of) as choosing,
        mock.patch.object(service, "verdict", wraps=verdict) as wording,
        in_background(load_settings()) as mesh,
        Client(mesh.addresses["gateway"]) as client,
    ):
        for name, _, limit in (it.partition(":") for it in arguments.sets):
            with (arguments.out / f"{name}.jsonl").open("w") as log:
                for asked in read_set(arguments.shared, name)[: int(limit) if limit else None]:
                    choosing.reset_mock()
                    send(client, asked.request)
                    seen = (
                        (wording.call_args.args[0], choosing.call_args.args[0])
                        if choosing.called
                        else (None, ())
                    )
                    print(json.dumps(described(asked, *seen)), file=log, flush=True)


if __name__ == "__main__":
    main()
