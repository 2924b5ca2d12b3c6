// What the page shows is in its address, after the "#", which no server or proxy is sent.

import { store } from "./view.js";

export const VIEWS = { ask: "Ask", library: "Library", glossary: "Glossary" };
export const NO_FILTERS = { folder: "", type: "", from: "", to: "" };
const CHOICES = [...Object.keys(NO_FILTERS), "senses", "answerer", "always"];
const SOURCE = ["id", "collection", "passage", "page", "sheet", "part", "row", "lead", "quote", "tail"];

function parse(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const group = (prefix, names) => Object.fromEntries(names.map((name) => [name, fields.get(prefix + name) ?? ""]));
  return {
    collections: [...new Set(fields.getAll("c"))],
    // Which of several the library, the glossary and new files are for.
    within: fields.get("within") ?? "",
    view: Object.hasOwn(VIEWS, fields.get("view")) ? fields.get("view") : "ask",
    find: fields.get("find") ?? "",
    filters: group("", Object.keys(NO_FILTERS)),
    turns: fields.getAll("q").map((question, index) => ({ question, ...group(`q${index}.`, CHOICES) })),
    source: fields.has("open.id") ? group("open.", SOURCE) : null,
  };
}

function write({ collections, within, view, find, filters, turns, source }) {
  const group = (prefix, values, names) => names.map((name) => [prefix + name, values?.[name]]);
  const fields = [
    ...collections.map((name) => ["c", name]),
    ...Object.entries({ within, view: view !== "ask" && view, find, ...filters }),
    ...turns.flatMap((turn, index) => [["q", turn.question], ...group(`q${index}.`, turn, CHOICES)]),
    ...group("open.", source, SOURCE),
  ];
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
}

export const address = store(parse(location.hash));
addEventListener("hashchange", () => address.set(parse(location.hash)));

export const linkTo = (changes) => write({ ...address.get(), ...changes });

// `quietly` leaves no step for Back to return to.
export function go(changes, { quietly = false } = {}) {
  history[quietly ? "replaceState" : "pushState"](null, "", linkTo(changes));
  address.set(parse(location.hash));
}

export const afresh = (collections) => ({ collections, within: "", find: "", filters: NO_FILTERS, turns: [], source: null });
