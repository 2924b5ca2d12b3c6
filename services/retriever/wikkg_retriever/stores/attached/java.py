"""Starts the Java machine on the Anserini and Lucene that Pyserini brings.

Pyserini's Python searchers are not imported: they take 12 s and 700 MB, and want an OpenAI key.
"""

import importlib.util
import re
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from wikkg.errors import FailedPrecondition

_OLDEST_JDK = 21
_ADVICE = "Install one, and set JAVA_HOME to it."
# The signals stay Python's, so that a server can finish its calls before it stops.
_OPTIONS = ("-Xrs", "--enable-native-access=ALL-UNNAMED")

_starting = threading.Lock()


class Jdk(NamedTuple):
    java: Path
    version: int


def check_installed() -> Jdk:
    """On an old JDK, Pyserini would fail with no more than a missing class."""
    if not all(map(importlib.util.find_spec, ("pyserini", "jnius"))):
        raise FailedPrecondition(
            "A Lucene index needs Pyserini, which is not installed. Install the `pyserini` extra: "
            "in the clone, pip install '.[pyserini]'."
        )
    from jnius_config.env import get_java_setup

    needed = f"Pyserini needs JDK {_OLDEST_JDK} or later"
    try:
        home = Path(get_java_setup().get_javahome())
    except Exception:  # pyjnius raises no narrower kind
        raise FailedPrecondition(f"{needed}, and none was found. {_ADVICE}") from None
    try:
        told = subprocess.run([home / "bin/java", "-version"], capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        raise FailedPrecondition(f"{needed}, and {home} holds none. {_ADVICE}") from None
    version = re.search(rb'version "(?:1\.)?(\d+)', told.stderr)
    if not version or int(version[1]) < _OLDEST_JDK:
        found = f"JDK {int(version[1])}" if version else "one that does not start"
        raise FailedPrecondition(f"{needed}, and {home} holds {found}. {_ADVICE}")
    return Jdk(home / "bin/java", int(version[1]))


def jar() -> Path:
    import pyserini

    return max(Path(pyserini.__path__[0], "resources/jars").glob("anserini-*-fatjar.jar"))


@cache
def java_class(name: str) -> Any:
    with _starting:
        return _machine().autoclass(name)


@cache
def _machine() -> Any:
    jdk = check_installed()
    import jnius_config

    if not jnius_config.vm_running:
        jnius_config.add_classpath(str(jar()))
        jnius_config.add_options(*_OPTIONS)
        if jdk.version >= 23:  # which would warn of how Lucene unmaps files
            jnius_config.add_options("--sun-misc-unsafe-memory-access=allow")
    import jnius

    # Lucene would advise on its vector API on standard error, at every start.
    jnius.autoclass("java.util.logging.LogManager").getLogManager().reset()
    # A query's length has a limit of its own.
    jnius.autoclass("org.apache.lucene.search.IndexSearcher").setMaxClauseCount(1 << 20)
    return jnius
