"""Times the library's first screen as it grows, and each front door against gRPC.

    python benchmarks/front_doors.py SHARED OUT [library] [doors]

It needs Linux, chromium on the PATH and an idle machine.
"""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import openai
import pandas as pd
from answer_sets import read_set
from anyio.from_thread import start_blocking_portal
from mcp import Client as Agent
from mcp import StdioServerParameters
from playwright.sync_api import Browser, Page, sync_playwright
from timing import WIKKG, Served, environment, percentiles, serving, table, wikkg, write_records

from wikkg.adapters import langchain, llamaindex, pyterrier

Door = Callable[[str], Any]

_SIZES, _VISITS, _OFFICE, _HITS = (500, 50_000), 20, "works", 10
# It resolves with the page's time at the frame that first shows the element.
_WHEN_SHOWN = """(selector) => { window.shown = new Promise((resolve) => {
    const look = () => document.querySelector(selector) && resolve(performance.now());
    new MutationObserver(() => requestAnimationFrame(look))
        .observe(document, {childList: true, subtree: true});
}) }"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def library(out: Path) -> None:
    with ExitStack() as stack:
        urls = {}
        for size in _SIZES:
            records = (
                {
                    "id": f"team-{n % 40}/report-{n}",
                    "text": f"Report {n} is about order {n * 7}.",
                    "path": f"team-{n % 40}/report-{n}",
                }
                for n in range(size)
            )
            home = out / f"library-{size}"
            wikkg(home, "index", write_records(out / "reports.jsonl", records), "--dense", "none")
            urls[size] = stack.enter_context(serving(home)).url
        browser, times = stack.enter_context(chromium()), {size: list[float]() for size in _SIZES}
        for size in _SIZES * (_VISITS + 1):
            with browser.new_context() as context:  # with nothing cached
                page = context.new_page()
                page.add_init_script(f"({_WHEN_SHOWN})('.document')")
                page.goto(f"{urls[size]}/#view=library")
                times[size].append(page.evaluate("window.shown"))
    least = np.median(times[_SIZES[0]][1:])
    table(
        ["Documents", "The library's first screen", "Ratio of p50"],
        [
            [f"{size:,}", percentiles(taken[1:]), f"{np.median(taken[1:]) / least:.2f}"]
            for size, taken in times.items()
        ],
    )


def on_the_page(page: Page, question: str) -> float:
    """Return the milliseconds from Enter to the answer's being drawn."""
    page.evaluate(f"location.hash = 'c={_OFFICE}'")
    page.wait_for_selector(".welcome")
    page.get_by_label("Question").fill(question)
    page.evaluate(_WHEN_SHOWN, ".actions")
    page.evaluate(
        "addEventListener('keydown', () => window.began = performance.now(), {once: true})"
    )
    page.keyboard.press("Enter")
    return float(page.evaluate("async () => await window.shown - window.began"))


def compare(questions: Sequence[str], doors: Mapping[str, Door]) -> None:
    """The first door is the baseline. Each takes its turn at going first."""
    names, times = list(doors), {name: list[float]() for name in doors}
    for door in doors.values():
        door(questions[0])
    for turn, question in enumerate(questions):
        doors[names[0]](question)  # so that all find the caches alike
        for name in map(str, np.roll(names, turn)):
            began = time.perf_counter()
            result = doors[name](question)
            taken = 1000 * (time.perf_counter() - began)
            times[name].append(result if isinstance(result, float) else taken)
    base = np.array(times[names[0]])
    table(
        [f"{len(questions)} questions", "Time", "Median added", "Median ratio"],
        [
            [
                name,
                percentiles(list(t)),
                f"{np.median(t - base):.1f} ms",
                f"{np.median(t / base):.3f}",
            ]
            for name, t in ((name, np.array(taken)) for name, taken in times.items())
        ],
    )


def answering_doors(served: Served, home: Path, stack: ExitStack) -> dict[str, Door]:
    http = stack.enter_context(httpx.Client(base_url=served.url, trust_env=False, timeout=120))
    api = stack.enter_context(openai.OpenAI(base_url=f"{served.url}/v1", api_key="none"))
    arguments = [*WIKKG[1:], "mcp", "-c", _OFFICE]
    mcp = StdioServerParameters(command=WIKKG[0], args=arguments, env=environment(home))
    portal = stack.enter_context(start_blocking_portal())
    agent = stack.enter_context(portal.wrap_async_context_manager(Agent(mcp)))
    page = stack.enter_context(chromium()).new_page()
    page.goto(served.url)

    def chat(question: str, stream: bool) -> Any:
        messages: Any = [{"role": "user", "content": question}]
        return list(api.chat.completions.create(model=_OFFICE, messages=messages, stream=stream))

    def post(question: str) -> Any:
        reply = http.post(f"/v1/collections/{_OFFICE}:ask", json={"question": question})
        return reply.raise_for_status().json()

    return {
        "gRPC": partial(served.client.ask, collection=_OFFICE),
        "HTTP": post,
        "OpenAI's client": partial(chat, stream=False),
        "OpenAI's client, streamed": partial(chat, stream=True),
        "MCP": lambda question: portal.call(agent.call_tool, "ask", {"question": question}),
        "The page": partial(on_the_page, page),
    }


def searching_doors(served: Served) -> dict[str, Door]:
    client = served.client
    terrier = pyterrier.WikKGRetriever(client, collection=_OFFICE, top_k=_HITS, collapse=True)
    return {
        "gRPC": partial(client.search, collection=_OFFICE, top_k=_HITS),
        "LangChain": langchain.WikKGRetriever(client=client, collection=_OFFICE, k=_HITS).invoke,
        "LlamaIndex": llamaindex.WikKGRetriever(client, collection=_OFFICE, top_k=_HITS).retrieve,
        "PyTerrier": lambda query: terrier(pd.DataFrame({"qid": ["1"], "query": [query]})),
    }


def main() -> None:
    shared, out, *parts = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    if not parts or Path("library") in parts:
        library(out)
    if not parts or Path("doors") in parts:
        wikkg(home := out / "office", "index", shared / "office" / _OFFICE, "-c", _OFFICE)
        asked = [it.request for it in read_set(shared, _OFFICE)]
        questions = [request.question for request in asked if not request.history][::2]
        with serving(home) as served, ExitStack() as stack:
            compare(questions, searching_doors(served))
            compare(questions, answering_doors(served, home, stack))


if __name__ == "__main__":
    main()
