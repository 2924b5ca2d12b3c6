// Each part of a reply, as elements.

import { card, faint, html, quotation, source } from "./dom.js";

const SNIPPET = 280;
const INCOMING = { "instance of": "has instance", "subclass of": "has subclass", "part of": "has part", "has part": "part of" };

const fixed = (number) => number.toFixed(2);
const spelt = (constant) => constant.replace(/^[A-Z]+_/, "").replaceAll("_", " ").toLowerCase();

export const waiting = (draft) => card("Answer", html("p", { class: "draft" }, draft || "Working…"),
  draft && faint("A draft, not yet checked against the passages."));

export function answer(reply) {
  const notes = reply.degraded.map((note) => html("p", { class: "bad" }, `The ${note.stage} was left out. ${note.reason}`));
  if (reply.abstained) {
    return card("Answer", html("p", { class: "answer" }, "No answer was found."), html("p", {}, reply.refusal_reason),
      reply.hits.length > 0 && faint("The nearest passages are below."), notes);
  }
  const by = { delft: "DELFT", excerpt: "quotation", yes_no: "quotation", table: "a table" }[reply.answerer] ?? "the reader";
  return card("Answer",
    html("p", { class: "answer" }, reply.answer),
    reply.working && html("p", {}, reply.working),
    faint(`By ${by}, with confidence ${fixed(reply.confidence)}.`, reply.doubtful && " It is doubtful."),
    notes,
    html("ol", {}, reply.citations.map((each, index) =>
      html("li", {}, `[${index + 1}] `, source(each, each), quotation(each, SNIPPET)))),
    reply.conflicts.map(({ answer: value, reason, citation }) =>
      html("p", {}, `Also found: ${value}, in `, source(citation, citation), `. ${reason}`)));
}

export const hits = (found) => card("Hits", found.length ? html("ol", {}, found.map(hit)) : "Nothing was found.");

function hit(each) {
  const scores = each.channels.map(({ channel, raw, normalised, weight }) =>
    `${spelt(channel)} ${fixed(raw)} (${fixed(weight)} × ${fixed(normalised)})`);
  if (each.hop) {
    const { gain, entity, from_document_id: from } = each.hop;
    scores.push(`hop ${fixed(gain)} from ${from || "the question"} through ${entity}`);
  }
  if (each.exact) scores.push(`${fixed(each.exact.gain)} for ${each.exact.codes.join(", ")}`);
  const letters = [...each.text];
  return html("li", {},
    html("strong", {}, each.title), " ", source(each, each.place),
    each.context && faint(each.context),
    letters.length > SNIPPET
      ? html("details", {}, html("summary", {}, letters.slice(0, SNIPPET).join(""), "…"), html("blockquote", {}, each.text))
      : html("p", {}, each.text),
    each.copies.length > 0 && faint(`Also in ${each.copies.map((copy) => copy.document_id).join(", ")}`),
    faint(`${fixed(each.score)} = ${scores.join(" + ")}`));
}

export function entities(mentions, noGraph, choose) {
  const described = ({ id, label, description }) => `${label}${description ? `, ${description}` : ""} (${id})`;
  const sense = (mention) => mention.senses.length > 1
    ? html("select", {
        id: `sense-${mention.start}`,
        "aria-label": `Sense of ${mention.text}`,
        onchange: ({ target }) => choose(mention, target.value),
      }, mention.senses.map(({ entity }) => html("option", { value: entity.id }, described(entity))))
    : faint(mention.senses.length ? described(mention.entity) : "A name that the graph lacks");
  return (mentions.length > 0 || noGraph) && card("Entities", noGraph && faint(noGraph),
    html("ul", {}, mentions.map((each) => html("li", {},
      html("strong", {}, each.text), each.ambiguous && " is ambiguous", sense(each)))));
}

export function expansions(all) {
  const list = (some) => html("ul", {}, some.map((each) => {
    const relation = spelt(each.relation);
    const how = each.alias ? "also called" : (each.incoming && INCOMING[relation]) || relation;
    return html("li", {}, `${each.mention} → ${each.text}`, faint(`${how}; ${each.reason}`));
  }));
  const [kept, dropped] = [all.filter((each) => each.kept), all.filter((each) => !each.kept)];
  return all.length > 0 && card("Expansions", kept.length ? list(kept) : faint("None was needed."),
    dropped.length > 0 && html("details", {}, html("summary", {}, `${dropped.length} dropped`), list(dropped)));
}

export function times(stages) {
  const milliseconds = stages.map((each) => Math.round(1000 * parseFloat(each.elapsed)));
  return card("Time by stage", stages.map(({ stage }, index) => html("div", { class: "time faint" },
    html("span", {}, stage),
    html("progress", { value: milliseconds[index], max: Math.max(1, ...milliseconds), "aria-hidden": "true" }),
    html("span", {}, `${milliseconds[index]} ms`))));
}
