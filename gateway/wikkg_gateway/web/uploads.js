// Sends chosen and dropped files one after another, and shows what becomes of each.

import { byId, faint, html } from "./dom.js";
import { isUploaded, upload } from "./gateway.js";

const PROBLEMS_SHOWN = 5;
let queue = Promise.resolve();

export function acceptFiles(collection, onStored) {
  const add = (file, id, into) => {
    const state = html("div");
    byId("uploads").prepend(html("li", {}, id, state));
    const inTurn = (work) => {
      state.replaceChildren(faint("Waiting"));
      queue = queue.then(work).catch((error) => state.replaceChildren(problem(error.message))).then(onStored);
    };
    const replace = () => send(into, file, id, state);
    const keepBoth = async () => {
      const free = await freeId(into, id);
      state.previousSibling.data = free;
      await send(into, file, free, state);
    };
    // A browser does not tell which folder a file is from, so one of the same name may be another.
    inTurn(async () => await isUploaded(into, id)
      ? state.replaceChildren(...choice(() => inTurn(replace), () => inTurn(keepBoth)))
      : replace());
  };
  byId("choose").addEventListener("change", ({ target }) => {
    for (const file of target.files) add(file, file.name, collection());
    target.value = "";
  });
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", kind === "dragover");
    });
  }
  document.addEventListener("drop", ({ dataTransfer }) => {
    const into = collection();
    for (const item of dataTransfer.items) {
      const entry = item.webkitGetAsEntry();
      if (entry?.isDirectory) walk(entry, (file, id) => add(file, id, into));
      else if (item.kind === "file") add(item.getAsFile(), item.getAsFile().name, into);
    }
  });
}

function choice(replace, keepBoth) {
  const replaceAll = () => document.querySelectorAll("#uploads .replace").forEach((button) => button.click());
  return [
    faint("A file of this name is here already."),
    html("button", { onclick: keepBoth }, "Keep both"), " ",
    html("button", { onclick: replace, class: "replace" }, "Replace it"), " ",
    html("button", { onclick: replaceAll }, "Replace all"),
  ];
}

async function freeId(collection, id) {
  for (let number = 2; ; number++) {
    const numbered = id.replace(/(\.[^./]+(\.gz|\.bz2)?)?$/i, ` (${number})$&`);
    if (!await isUploaded(collection, numbered)) return numbered;
  }
}

function walk(entry, found) {
  if (/^(\.|~\$)/.test(entry.name)) return;
  if (entry.isFile) return entry.file((file) => found(file, entry.fullPath.slice(1)));
  const reader = entry.createReader();
  const more = () => reader.readEntries((entries) => {
    for (const each of entries) walk(each, found);
    if (entries.length) more();
  });
  more();
}

async function send(collection, file, id, state) {
  const bar = html("progress", { value: 0, "aria-label": `Progress of ${id}` });
  const doing = faint("Sending");
  state.replaceChildren(bar, doing);
  const statuses = await upload(collection, file, id, (share) => {
    bar.value = share;
    if (share < 1) return;
    bar.removeAttribute("value");
    doing.textContent = "Reading and indexing";
  });
  const counts = Map.groupBy(statuses, (each) => each.outcome.replace("OUTCOME_", "").toLowerCase());
  const summary = [...counts].map(([outcome, all]) => statuses.length > 1 ? `${all.length} ${outcome}` : outcome);
  const problems = statuses.map((each) => each.error || each.notice).filter(Boolean);
  state.replaceChildren(faint(summary.join(", ")), ...problems.slice(0, PROBLEMS_SHOWN).map(problem));
}

const problem = (message) => html("p", { class: "faint bad" }, message);
