// Ties the page's controls to the gateway.

import { byId, html } from "./dom.js";
import * as gateway from "./gateway.js";
import { evidenceGraph } from "./graph.js";
import { acceptFiles } from "./uploads.js";
import * as views from "./views.js";

const collection = () => byId("collection").value || "default";
const show = (id, content) => byId(id).replaceChildren(...(content ? [content] : []));

// The senses that have been chosen for the current question, by where each mention starts.
const chosen = new Map();
let asking;

async function reporting(work) {
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    byId("problem").textContent = error.message;
    if (["UNAUTHENTICATED", "PERMISSION_DENIED"].includes(error.code)) {
      byId("sign-in").hidden = false;
      byId("key").focus();
    }
  }
}

async function listCollections(wanted = collection()) {
  const all = await gateway.listCollections();
  const options = (all.length ? all : [{ name: "default", documents: 0 }]).map(({ name, documents }) =>
    html("option", { value: name, selected: name === wanted }, `${name} (${documents})`));
  byId("collection").replaceChildren(...options);
}

function clear(...kept) {
  asking?.abort();
  byId("problem").textContent = "";
  for (const id of ["answer", "graph", "hits", "entities", "expansions", "times"]) {
    if (!kept.includes(id)) show(id);
  }
}

async function ask(question) {
  clear(chosen.size && "entities");
  const { signal } = asking = new AbortController();
  const request = {
    question,
    answerer: byId("answerer").value,
    always_answer: byId("always").checked,
    senses: [...chosen.values()],
  };
  let draft = "";
  show("answer", views.waiting());
  try {
    for await (const part of gateway.streamAsk(collection(), request, signal)) {
      if (signal.aborted) return;
      if (part.found) showFound(question, part.found);
      if (part.draft) show("answer", views.waiting(draft += part.draft));
      if (part.answered) showAnswered(part.answered);
    }
  } catch (error) {
    if (!signal.aborted) show("answer");
    throw error;
  }
}

function showFound(question, found) {
  const choose = (mention, id) => {
    chosen.set(mention.start, id);
    reporting(() => ask(question));
  };
  const focused = document.activeElement.id;
  show("hits", views.hits(found.hits));
  show("entities", views.entities(found.mentions, noGraphNews(found.skipped), choose));
  show("expansions", views.expansions(found.expansions));
  byId(focused)?.focus();
}

function noGraphNews(skipped) {
  const note = skipped.find((each) => each.stage === "linker");
  if (!note || localStorage.getItem("toldOfNoGraph")) return "";
  localStorage.setItem("toldOfNoGraph", "yes");
  return note.reason;
}

function showAnswered(reply) {
  show("answer", views.answer(reply));
  show("graph", reply.answerer === "delft" && evidenceGraph(reply.candidates));
  show("times", views.times(reply.explanation.times));
}

function onSubmit(id, work) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    byId("problem").textContent = "";
    reporting(work);
  });
}

onSubmit("ask", () => {
  chosen.clear();
  return ask(byId("question").value);
});
onSubmit("create", async () => {
  await gateway.createCollection(byId("name").value);
  await listCollections(byId("name").value);
  byId("create").reset();
  clear();
});
onSubmit("sign-in", async () => {
  gateway.useKey(byId("key").value.trim());
  await listCollections();
  byId("sign-in").reset();
  byId("sign-in").hidden = true;
  byId("question").focus();
});
byId("collection").addEventListener("change", () => clear());
acceptFiles(collection, () => reporting(listCollections));
reporting(listCollections);
