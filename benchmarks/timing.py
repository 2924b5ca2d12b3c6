"""What the speed and scale benchmarks share: running `wikkg`, timing calls, and reading data."""

import gzip
import json
import os
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wikkg import Client
from wikkg_cli.evaluation.datasets import load_dataset
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.launch.discovery import running_server
from wikkg_runtime.settings import Settings

WIKKG = [sys.executable, "-m", "wikkg_cli"]
Record = dict[str, Any]


class Ran(NamedTuple):
    seconds: float
    peak_gb: float


class Served(NamedTuple):
    client: Client
    process: "subprocess.Popen[bytes]"
    url: str

    @property
    def peak_gb(self) -> float:
        return peak_gb(self.process.pid)


def peak_gb(process: int) -> float:
    """Linux counts it anew for each program, where getrusage would count its parent's too."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) * 1024 / 1e9


def environment(home: Path, **settings: str) -> dict[str, str]:
    others = {name: value for name, value in os.environ.items() if not name.startswith("WIKKG_")}
    ours = {"home": str(home), "log_level": "error"} | settings
    return others | {f"WIKKG_{name.upper()}": value for name, value in ours.items()}


def run(command: Sequence[object], env: Mapping[str, str] | None = None) -> Ran:
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_gb(process.pid))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} failed.")
    return Ran(time.perf_counter() - began, peak)


def wikkg(home: Path, *arguments: object, **settings: str) -> Ran:
    return run([*WIKKG, *arguments], environment(home, **settings))


@contextmanager
def serving(home: Path, **settings: str) -> Iterator[Served]:
    """Run `wikkg serve`, and wait until its models are loaded and it has gone quiet."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        http = f"127.0.0.1:{free.getsockname()[1]}"
    command = [*WIKKG, "serve", "--grpc", "127.0.0.1:0", "--http", http]
    with subprocess.Popen(command, env=environment(home, **settings)) as process:
        try:
            before = None
            while (used := _cpu_ticks(process.pid)) - (before or -99) > 3 or not running_server(
                home
            ):
                if process.poll() is not None:
                    sys.exit("The server did not start.")
                before = used
                time.sleep(1)
            server = running_server(home)
            assert server
            with Client(server.address) as client:
                yield Served(client, process, f"http://{http}")
        finally:
            process.terminate()


def _cpu_ticks(process: int) -> int:
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().split()[13:15]))


def timed(call: Callable[[Any], Any], texts: Iterable[Any]) -> tuple[list[float], list[Any]]:
    """Return each call's milliseconds, and its result."""
    times, results = [], []
    for text in texts:
        began = time.perf_counter()
        results.append(call(text))
        times.append(1000 * (time.perf_counter() - began))
    return times, results


def by_turns(
    calls: Mapping[str, Callable[[Any], Any]], inputs: Iterable[Any]
) -> tuple[dict[str, list[float]], dict[str, list[Any]]]:
    """Give each input to every call in turn, so that the machine's moods fall on all alike."""
    times, results = defaultdict[str, list[float]](list), defaultdict[str, list[Any]](list)
    for given in inputs:
        for name, call in calls.items():
            time.sleep(0.02)  # the last one's threads stop spinning
            (milliseconds,), (result,) = timed(call, [given])
            times[name].append(milliseconds)
            results[name].append(result)
    return times, results


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> str:
    return "{:.2f} / {:.2f}".format(
        *np.percentile(ours, [50, 95]) / np.percentile(theirs, [50, 95])
    )


def describe_machine() -> None:
    cpu = Path("/proc/cpuinfo").read_text()
    model = cpu.partition("model name")[2].partition("\n")[0].strip("\t :")
    flags = {"avx2", "avx512f", "avx512_vnni", "avx_vnni", "avx512_bf16", "amx_int8"}
    print(f"{os.cpu_count()} cores of {model}, with {', '.join(sorted(flags & {*cpu.split()}))}\n")


def percentiles(times: Sequence[float]) -> str:
    return "{:,.0f} / {:,.0f} ms".format(*np.percentile(times, [50, 95]))


def read_records(path: Path) -> list[Record]:
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def write_records(path: Path, records: Iterable[Record]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def judged_questions(folder: Path) -> tuple[list[Question], dict[str, dict[str, int]]]:
    dataset = load_dataset(str(folder), Settings())
    return dataset.questions, dataset.qrels


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print(flush=True)
