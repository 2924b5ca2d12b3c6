"""Start, await and stop Neo4j, OpenSearch and Triton on loopback, for tests and for trying them.

    eval "$(python scripts/servers.py start)"    # prints the settings that lead WikKG to them
    python scripts/servers.py stop

Each is installed when it is first started: Neo4j by Maven, OpenSearch from conda-forge by
micromamba with its k-NN plugin by Maven, and Triton from NVIDIA's nvidia-pytriton wheel.
"""

import argparse
import json
import os
import platform
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import neo4j
import platformdirs
import psutil
from filelock import FileLock

ROOT = Path(__file__).parents[1]
NEO4J, OPENSEARCH, PYTRITON = "5.26.30", "3.5", "0.7.0"
# OpenSearch refuses to run as root, and the user that it gets instead cannot read root's home.
_STAND_IN = "nobody" if os.geteuid() == 0 else None
CACHE = Path(
    os.getenv("WIKKG_TEST_SERVERS")
    or (platformdirs.site_cache_path if _STAND_IN else platformdirs.user_cache_path)(
        "wikkg-servers"
    )
)
_START_SECONDS = 300


class Unobtainable(Exception):
    """The server cannot be installed on this machine."""


@dataclass
class Server:
    """Its data, log and process id are in `folder`, so it can be stopped and started again."""

    folder: Path
    command: Sequence[str | Path]
    is_ready: Callable[[], object]
    # What WikKG needs in order to use it.
    settings: dict[str, str]
    env: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None

    def start(self) -> None:
        if _process(self.folder):
            return
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=os.environ | dict(self.env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=self.user,
                start_new_session=True,
            )
        # With its start time, an id that has since gone to another process is never signalled.
        started = psutil.Process(process.pid).create_time()
        (self.folder / "process").write_text(json.dumps([process.pid, started]))

    def wait(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while _process(self.folder) and time.monotonic() < deadline:
            with suppress(OSError, neo4j.exceptions.DriverError, neo4j.exceptions.Neo4jError):
                self.is_ready()
                return
            time.sleep(0.3)
        lines = (self.folder / "log").read_text(errors="replace").splitlines()
        tail = "\n".join([line[:400] for line in lines if line[:1] not in "|+"][-20:])
        raise RuntimeError(f"{self.folder.name} did not start. Its log ends:\n{tail}")

    def stop(self, *, kill: bool = False) -> None:
        stop(self.folder, kill=kill)


def stop(folder: Path, *, kill: bool = False) -> None:
    if process := _process(folder):
        family = [process, *process.children(recursive=True)]
        if not kill:
            process.terminate()
            family = psutil.wait_procs(family, timeout=40)[1]
        for survivor in family:
            with suppress(psutil.NoSuchProcess):
                survivor.kill()
        psutil.wait_procs([process], timeout=10)


def _process(folder: Path) -> psutil.Process | None:
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        id, started = json.loads((folder / "process").read_text())
        process = psutil.Process(id)
        if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def neo4j_server(folder: Path) -> Server:
    def fetch(into: Path) -> None:
        into.mkdir()
        (into / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId>"
            "<artifactId>server</artifactId><version>1</version><dependencies><dependency>"
            f"<groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{NEO4J}</version>"
            "</dependency></dependencies></project>"
        )
        goal = ("dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib")
        _run("mvn", "--quiet", "--batch-mode", "--file", into / "pom.xml", *goal)

    def is_ready() -> None:
        with (
            suppress(neo4j.exceptions.AuthError),
            neo4j.GraphDatabase.driver(url, auth=("neo4j", password)) as driver,
        ):
            driver.verify_connectivity()
            return
        with neo4j.GraphDatabase.driver(url, auth=("neo4j", "neo4j")) as driver:
            change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
            driver.execute_query(change, new=password, database_="system")

    libraries = _installed(f"neo4j-{NEO4J}", fetch) / "lib/*"
    (port,) = _ports(folder, 1)
    url, password = f"bolt://127.0.0.1:{port}", _kept(folder / "password", secrets.token_hex(16))
    (folder / "neo4j.conf").write_text(
        f"server.bolt.enabled=true\nserver.bolt.listen_address=127.0.0.1:{port}\n"
        "server.http.enabled=false\ndbms.security.auth_enabled=true\n"
        "dbms.usage_report.enabled=false\nserver.memory.pagecache.size=1g\n"
        "db.tx_log.rotation.retention_policy=keep_none\n"
    )
    opened = [
        f"--add-opens=java.base/{x}=ALL-UNNAMED" for x in ("java.nio", "java.io", "sun.nio.ch")
    ]
    command: list[str | Path] = [_program("java"), "-Xmx2g", *opened, "-cp", libraries]
    command += ["org.neo4j.server.CommunityEntryPoint", "--console-mode"]
    command += [f"--home-dir={folder}", f"--config-dir={folder}"]
    return Server(folder, command, is_ready, {"neo4j_url": url, "neo4j_password": password})


def _add_knn_plugin(home: Path) -> None:
    """conda-forge builds OpenSearch without its plugins."""

    def fetch(into: Path) -> None:
        artifact = f"-Dartifact=org.opensearch.plugin:opensearch-knn:{OPENSEARCH}.0.0:zip"
        _run(
            "mvn",
            "--quiet",
            "--batch-mode",
            "dependency:copy",
            artifact,
            f"-DoutputDirectory={into}",
        )

    (archive,) = _installed(f"opensearch-knn-{OPENSEARCH}", fetch).glob("*.zip")
    with FileLock(CACHE / "plugins.lock"):
        if not (plugin := home / "plugins/opensearch-knn").exists():
            shutil.unpack_archive(archive, unpacked := home / "opensearch-knn")
            plugin.parent.mkdir(exist_ok=True)
            unpacked.rename(plugin)


def opensearch_server(folder: Path, cluster: Sequence[Path] = ()) -> Server:
    """`cluster` has the folder of every node, this one included, if there are several."""
    prefix = conda(f"opensearch={OPENSEARCH}")
    home = prefix / "libexec/opensearch"
    _add_knn_plugin(home)
    http, transport = _ports(folder, 2)
    shutil.copytree(home / "config", folder / "config", dirs_exist_ok=True)
    options = {
        "node.name": folder.name,
        "path.data": str(folder / "data"),
        "path.logs": str(folder / "logs"),
        "network.host": "127.0.0.1",
        "http.port": http,
        "transport.port": transport,
        # By default it stops taking writes when a laptop's disk is nine tenths full.
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }
    if cluster:
        options["discovery.seed_hosts"] = [f"127.0.0.1:{_ports(node, 2)[1]}" for node in cluster]
        options["cluster.initial_cluster_manager_nodes"] = [node.name for node in cluster]
    else:
        options["discovery.type"] = "single-node"
    (folder / "config/opensearch.yml").write_text(json.dumps(options, indent=1))
    # Its own options put these in the installation, which it may not write to.
    jvm = (home / "config/jvm.options").read_text()
    jvm = jvm.replace("logs/", f"{folder}/logs/").replace("Path=data", f"Path={folder}")
    (folder / "config/jvm.options").write_text(jvm)
    (folder / "logs").mkdir(exist_ok=True)
    if _STAND_IN:
        for path in [folder, *folder.rglob("*")]:
            shutil.chown(path, _STAND_IN)
    env = {
        "OPENSEARCH_PATH_CONF": str(folder / "config"),
        "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
        "OPENSEARCH_JAVA_OPTS": "-Xms1g -Xmx1g",
        "OPENSEARCH_TMPDIR": str(folder / "logs"),
    }
    url = f"http://127.0.0.1:{http}"
    health = f"{url}/_cluster/health?wait_for_status=yellow&wait_for_nodes={len(cluster) or 1}"
    command = [home / "bin/opensearch"]
    return Server(folder, command, lambda: _get(health), {"opensearch_url": url}, env, _STAND_IN)


def triton_server(folder: Path, traces_url: str | None = None, flags: Sequence[str] = ()) -> Server:
    """It runs the models that WIKKG_* variables name, and sends spans to `traces_url` by HTTP."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    inside = f"lib/python{version}/site-packages"
    requirements = ROOT / "deploy/triton/requirements.txt"
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [pin for pin in pins if not pin.startswith("numpy==")]

    def fetch(into: Path) -> None:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            raise Unobtainable("nvidia-pytriton is built for Linux on x86-64.")
        uv = (sys.executable, "-m", "uv", "--quiet")
        _run(*uv, "venv", "--python", sys.executable, into)
        (into / "pins").write_text("\n".join(pins))
        install = (*uv, "pip", "install", "--python", into)
        _run(*install, "--constraint", into / "pins", "--requirement", requirements)
        _run(*install, "--no-deps", f"nvidia-pytriton=={PYTRITON}")
        server = into / inside / "pytriton/tritonserver"
        stub = server / f"python_backend_stubs/{version}/triton_python_backend_stub"
        if not stub.exists():
            raise Unobtainable(f"nvidia-pytriton has no back end for Python {version}.")
        shutil.copy(stub, server / "backends/python")

    recipe = "\n".join([*pins, requirements.read_text()])
    environment = _installed(f"triton-{PYTRITON}-{version}", fetch, recipe)
    packages = environment / inside
    server = packages / "pytriton/tritonserver"
    (packages / "wikkg.pth").write_text(f"{ROOT}/runtime\n{ROOT}/client\n")
    http, grpc, metrics = _ports(folder, 3)
    command = [f"{server}/bin/tritonserver", f"--model-repository={ROOT}/deploy/triton/models"]
    command += [f"--backend-directory={server}/backends", "--allow-gpu-metrics=false", *flags]
    for name, port in (("http", http), ("grpc", grpc), ("metrics", metrics)):
        command += [f"--{name}-address=127.0.0.1", f"--{name}-port={port}"]
    if traces_url:
        tracing = ["mode=opentelemetry", f"opentelemetry,url={traces_url}", "level=TIMESTAMPS"]
        command += [f"--trace-config={option}" for option in [*tracing, "rate=0"]]
    env = {
        "LD_LIBRARY_PATH": f"{sys.base_prefix}/lib:{packages}/nvidia_pytriton.libs",
        # It ignores PYTHONPATH, and takes its packages from the first Python on the PATH.
        "PATH": f"{environment}/bin:{os.defpath}",
    }
    ready = f"http://127.0.0.1:{http}/v2/health/ready"
    settings = {"triton_address": f"127.0.0.1:{grpc}"}
    return Server(folder, command, lambda: _get(ready), settings, env)


def conda(*packages: str) -> Path:
    """Return a folder with these packages of conda-forge installed in it."""
    create = (
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "-c",
        "conda-forge",
    )
    name = "-".join(packages).replace("=", "-")
    return _installed(name, lambda into: _run(*create, "--prefix", into, *packages))


def _installed(name: str, fetch: Callable[[Path], None], recipe: str = "") -> Path:
    folder, stamp = CACHE / name, CACHE / f"{name}.installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != recipe:
            print(f"Installing {name} in {CACHE}", file=sys.stderr)
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            fetch(folder)
            stamp.write_text(recipe)
    return folder


def _run(program: str, *arguments: str | Path) -> None:
    done = subprocess.run([_program(program), *arguments], capture_output=True, text=True)
    if done.returncode:
        raise Unobtainable(f"{Path(program).name} failed: {(done.stdout + done.stderr)[-1000:]}")


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise Unobtainable(f"It needs {name} on the PATH.")


def _ports(folder: Path, count: int) -> list[int]:
    """Choose free ports, below those that the system hands out, and keep them for this folder."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    free: set[int] = set()
    while len(free) < count:
        address = "127.0.0.1", 20_000 + secrets.randbelow(10_000)
        with suppress(OSError), socket.create_server(address):
            free.add(address[1])
    return [int(port) for port in _kept(folder / "ports", " ".join(map(str, free))).split()]


def _kept(path: Path, first: str) -> str:
    if not path.exists():
        path.write_text(first)
    return path.read_text()


def _get(url: str) -> None:
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()


def main() -> None:
    makers: dict[str, Callable[[Path], Server]] = {
        "neo4j": neo4j_server,
        "opensearch": opensearch_server,
        "triton": lambda folder: triton_server(folder, arguments.traces),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(makers)}; default: all")
    parser.add_argument("--data", type=Path, default=CACHE / "data", help="default: %(default)s")
    parser.add_argument("--traces", metavar="URL", help="an OTLP/HTTP URL for Triton's spans")
    arguments = parser.parse_args()
    for unknown in set(arguments.names) - set(makers):
        parser.error(f"there is no server {unknown!r}")
    arguments.data.mkdir(parents=True, exist_ok=True)
    folders = [arguments.data.resolve() / name for name in arguments.names or makers]
    if arguments.action == "stop":
        for folder in folders:
            stop(folder)
        return
    try:
        for folder in folders:
            server = makers[folder.name](folder)
            server.start()
            server.wait()
            for name, value in server.settings.items():
                print(f"export WIKKG_{name.upper()}={shlex.quote(value)}", flush=True)
    except (Unobtainable, RuntimeError) as error:
        sys.exit(f"Cannot start {folder.name}. {error}")


if __name__ == "__main__":
    main()
