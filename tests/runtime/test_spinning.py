import subprocess
import sys
import threading

import pytest
import torch

from wikkg_runtime.models import spinning


def idle_teams():
    return {thread for thread in threading.enumerate() if thread.name == "idle team"}


@pytest.mark.parametrize(("queued", "sleeps"), [(0.01, False), (1, True)])
def test_threads_stop_spinning_only_if_they_queue_for_cores(monkeypatch, queued, sleeps):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(spinning, "_SLEEPING_SECONDS", 0.5)
    monkeypatch.setattr(spinning, "_seconds_queued", iter([0, queued]).__next__)
    watcher, before = spinning.Spinning(), idle_teams()
    watcher.observe()
    threading.Event().wait(0.2)
    watcher.observe()
    assert bool(idle_teams() - before) == sleeps


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says how long a thread queued")
def test_a_process_that_shares_its_core_is_seen_to_queue():
    script = """if True:
        import os, time
        from wikkg_runtime.models.spinning import _seconds_queued
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        before, rival = _seconds_queued(), os.fork()
        began = time.process_time()
        while time.process_time() < began + 0.3:
            pass
        if rival:
            print(_seconds_queued() - before)"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) > 0.1
