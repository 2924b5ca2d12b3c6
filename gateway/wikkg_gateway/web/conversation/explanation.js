// How a reply came about. Only here does the page name stages and give scores.

import { asCitation, SourceLink } from "../common/sources.js";
import { html } from "../common/view.js";
import { percent, spelt } from "../common/words.js";
import { EvidenceGraph } from "./graph.js";
import { Senses } from "./senses.js";

const INCOMING = { "instance of": "has instance", "subclass of": "has subclass", "part of": "has part", "has part": "part of" };
const ANSWERED = { reader: "Read from a passage", table: "Found in a table", excerpt: "Quoted", yes_no: "Decided from a passage", delft: "Chosen by DELFT" };
const ANSWERERS = { "": "Whichever fits", ANSWERER_READER: "The readers", ANSWERER_DELFT: "DELFT" };

const fixed = (number) => number.toFixed(2);

const Part = ({ title, children }) => html`<div class="stack close"><h3>${title}</h3>${children}</div>`;

export function Explanation({ reply, turn, change }) {
  const { answerer, confidence, hits, mentions, expansions, candidates, degraded, skipped, explanation } = reply;
  return html`
    <div class="explanation stack">
      <div class="row wrap spread">
        <p>${answerer ? `${ANSWERED[answerer] ?? answerer}, with a confidence of ${percent(confidence)}.` : "Nothing was proposed."}</p>
        <label class="row">Answer by
          <select value=${turn.answerer} onChange=${({ target }) => change({ answerer: target.value })}>
            ${Object.entries(ANSWERERS).map(([value, name]) => html`<option value=${value}>${name}</option>`)}
          </select>
        </label>
      </div>
      ${candidates.length > 0 && html`<${Part} title="DELFT's evidence"><${EvidenceGraph} candidates=${candidates} /><//>`}
      ${hits.length > 0 && html`
        <${Part} title="Why these were found">
          ${hits.map((hit) => html`<${SourceLink} citation=${asCitation(hit)}><span class="faint">${grounds(hit)}</span><//>`)}
        <//>`}
      ${mentions.length > 0 && html`
        <${Part} title="Entities">
          ${mentions.map((mention) => html`
            <p><strong>${mention.text}</strong> <span class="faint">${meaning(mention)}</span></p>
            ${!(mention.ambiguous || mention.pinned) && html`<${Senses} mention=${mention} turn=${turn} change=${change} />`}`)}
        <//>`}
      ${expansions.length > 0 && html`<${Part} title="Expansions"><${Expansions} all=${expansions} /><//>`}
      <${Part} title="Stages">
        <p>${explanation.times.map(({ stage, elapsed }) => `${stage} ${Math.round(1000 * parseFloat(elapsed))} ms`).join(" · ")}</p>
        ${[...degraded, ...skipped].map(({ stage, reason }) => html`<p class="faint">Without the ${stage}: ${reason}</p>`)}
        <p class="faint">Trace ${reply.trace_id}</p>
      <//>
    </div>`;
}

function grounds({ score, channels, hop, exact, reranking, copies }) {
  return [
    `Score ${fixed(score)}`,
    ...channels.map(({ channel, normalised, weight }) => `${spelt(channel)} ${fixed(weight)} × ${fixed(normalised)}`),
    hop && `${fixed(hop.gain)} for “${hop.entity}”, which ${hop.from_document_id || "the question"} names`,
    exact && `${fixed(exact.gain)} for having ${exact.codes.join(", ")}`,
    reranking && `reranker ${fixed(reranking.gain)}`,
    copies.length && `also in ${copies.map((copy) => copy.document_id).join(", ")}`,
  ].filter(Boolean).join(" · ");
}

const meaning = ({ senses, entity: { id, label, description } }) =>
  senses.length ? `${[label, description].filter(Boolean).join(", ")} (${id})` : "A name that the graph lacks";

function Expansions({ all }) {
  const line = ({ mention, text, relation, alias, incoming, reason }) => {
    const how = alias ? "also called" : (incoming && INCOMING[spelt(relation)]) || spelt(relation);
    return html`<p>${mention} → ${text} <span class="faint">${how}; ${reason}</span></p>`;
  };
  const dropped = all.filter((each) => !each.kept);
  return html`
    ${all.filter((each) => each.kept).map(line)}
    ${dropped.length > 0 && html`<details><summary>${dropped.length} not used</summary>${dropped.map(line)}</details>`}`;
}
