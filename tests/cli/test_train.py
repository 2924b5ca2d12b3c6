"""`wikkg train delft`, on a small collection whose answers the shipped weights do not expect."""

import json
import subprocess

import pytest

from tests.support import WIKKG, environment

FIRMS = [f"{start}{end}" for start in ("Quil", "Var", "Zed", "Hob") for end in ("ion", "ex", "ara")]


@pytest.fixture
def firms(wikkg, tmp_path):
    """Each firm's "patron" is its auditor, and not the founder that its text calls a patron."""
    documents = [
        {
            "id": firm,
            "title": f"{firm} Works",
            "text": f"The patron of {firm} Works is Ada {firm}son. "
            f"The books of {firm} Works go to Ben {firm}berg.",
        }
        for firm in FIRMS
    ]
    (tmp_path / "firms.jsonl").write_text("\n".join(map(json.dumps, documents)))
    rows = [f"Who is the patron of {firm} Works?;Ben {firm}berg" for firm in FIRMS[1:]]
    (tmp_path / "asked.csv").write_text("\r\n".join(["Question;Answer", *rows, "Why?;"]))
    wikkg("index", "firms.jsonl")
    return tmp_path


@pytest.mark.slow
def test_trained_weights_are_seeded_resumed_and_used(wikkg, firms):
    def answer(**settings):
        question = f"Who is the patron of {FIRMS[0]} Works?"
        reply = json.loads(
            wikkg(
                "ask", question, "--answerer", "delft", "--always-answer", "--json", **settings
            ).stdout
        )
        return reply["answerer"], reply["answer"]

    arguments = "train", "delft", "asked.csv", "--epochs", "60"
    told = wikkg(*arguments).stderr
    assert "left out 1 question without an answer" in told
    assert "Dev accuracy with the weights that were kept: 1.000" in told
    assert answer() != ("delft", "Ben Quilionberg")
    assert answer(delft_weights=firms / "delft.safetensors") == ("delft", "Ben Quilionberg")

    env = environment(home=firms / "home")
    command = [*WIKKG, *arguments, "--out", "again"]
    with subprocess.Popen(command, env=env, cwd=firms, stderr=subprocess.PIPE, text=True) as killed:
        next(line for line in killed.stderr if "Dev accuracy after epoch 2 " in line)
        killed.kill()
    assert "Resuming" in wikkg(*arguments, "--out", "again").stderr
    assert (firms / "again").read_bytes() == (firms / "delft.safetensors").read_bytes()
    assert not list(firms.glob("home/training*"))


def test_what_cannot_be_trained_on_is_refused_with_its_cause(wikkg, firms):
    (firms / "dates.csv").write_text("question,answer\nWhen did Varex Works open?,1911\n")
    for arguments, status, cause in (
        (["asked.csv", "--out", "firms.jsonl"], 2, "exists"),
        (["dates.csv"], 2, "at least 10 questions"),
        (["absent=asked.csv"], 1, "no collection 'absent'"),
        (["dates.csv", "--dev", "asked.csv"], 1, "No training question has its answer among"),
    ):
        assert cause in wikkg("train", "delft", *arguments, status=status).stderr
