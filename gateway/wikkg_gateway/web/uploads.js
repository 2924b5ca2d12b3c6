// Sends chosen and dropped files one after another, and shows what becomes of each.

import { byId, faint, html } from "./dom.js";
import { upload } from "./gateway.js";

const PROBLEMS_SHOWN = 5;
let queue = Promise.resolve();

export function acceptFiles(collection, onStored) {
  const add = (file, id, into) => {
    const state = html("div", {}, faint("Waiting"));
    byId("uploads").prepend(html("li", {}, id, state));
    queue = queue.then(() => send(into, file, id, state)).then(onStored);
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
  try {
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
  } catch (error) {
    state.replaceChildren(problem(error.message));
  }
}

const problem = (message) => html("p", { class: "faint bad" }, message);
