"""`wikkg index --watch`, in a process, while its folder changes."""

import signal
import subprocess
from contextlib import suppress

from tests.support import WIKKG, environment, eventually
from wikkg.errors import NotFound


def test_it_follows_saves_renames_and_a_share_that_drops_out(mesh, client, lexical, tmp_path):
    def holds(**texts):
        with suppress(NotFound):
            ids = [listed.id for listed in client.list_documents(collection=lexical)]
            stored = {id: client.get_document(id, collection=lexical).document.text for id in ids}
            return stored == {f"share/{name}.txt": text for name, text in texts.items()}

    (share := tmp_path / "share").mkdir()
    (share / "a.txt").write_text("fox")
    (share / "b.txt").write_text("hen")
    command = [*WIKKG, "index", share, "-c", lexical, "--watch"]
    env, log = environment(home=tmp_path, address=mesh.addresses["gateway"]), tmp_path / "log"
    with log.open("w") as told, subprocess.Popen(command, env=env, stdout=told, stderr=told) as it:
        try:
            eventually(lambda: holds(a="fox", b="hen"))
            # As editors save: a lock, a backup, and a new file in the old one's place.
            (share / "~$a.txt").write_text("lock")
            (share / "a.txt").rename(share / "a.txt~")
            (share / "a.tmp").write_text("owl")
            (share / "a.tmp").rename(share / "a.txt")
            (share / "b.txt").rename(share / "c.txt")
            eventually(lambda: holds(a="owl", c="hen"))

            away = share.rename(tmp_path / "away")
            eventually(lambda: "is not there" in log.read_text())
            assert holds(a="owl", c="hen")
            (away / "d.txt").write_text("bat")
            away.rename(share)
            eventually(lambda: holds(a="owl", c="hen", d="bat"))

            share.rename(away)
            share.mkdir()  # as an unmounted share's folder is: there, and empty
            eventually(lambda: "empty" in log.read_text())
            assert holds(a="owl", c="hen", d="bat")
        finally:
            it.send_signal(signal.SIGINT)
    assert "Traceback" not in log.read_text()
