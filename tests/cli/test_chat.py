"""`wikkg chat`."""

import subprocess

from tests.support import WIKKG, environment
from wikkg import document

TABLE = "| Van | Payload |\n|-|-|\n| KX-100 | 800 kg |\n| KX-200 | 950 kg |\n| KX-450 | 1,400 kg |"


def test_a_conversation_follows_up_shows_its_working_and_starts_anew(mesh, client, name, tmp_path):
    client.ingest([document("vans", TABLE)], collection=name)
    turns = ["What is the payload of the KX-100?", "and the 450?", "", "x" * 9000]
    turns += ["What is the average payload?", "/new", "and the KX-900?", "/quit", "Unread?"]
    result = subprocess.run(
        [*WIKKG, "chat", "-c", name],
        input="\n".join(turns),
        env=environment(home=tmp_path, address=mesh.addresses["gateway"]) | {"COLUMNS": "200"},
        capture_output=True,
        text=True,
        check=True,
    )
    first, second, mean, refusal = result.stdout.strip().split("\n\n")
    assert first.startswith("800 kg\n")
    assert second.startswith("Taken as: What is the payload of the KX-450?\n1,400 kg\n")
    assert "(800 + 950 + 1,400) / 3 = 1,050 kg" in mean
    assert refusal.startswith("No answer. The nearest passages are not about “KX-900”.")
    assert "max_query_chars" in result.stderr
