// A question, and what has come of it so far.

import { described } from "../common/filters.js";
import { Busy, Problem } from "../common/parts.js";
import { html, useRef } from "../common/view.js";
import { fileName } from "../common/words.js";
import { Answer, Refusal } from "./answer.js";
import { Footer } from "./footer.js";
import { Senses } from "./senses.js";

export function Turn({ turn, state, change, again }) {
  const { reply, found, error, isRunning, isStopped } = state;
  // They stay while a choice among them is being answered, so that the focus does.
  const mentions = useRef([]);
  mentions.current = (reply ?? found)?.mentions ?? (isRunning && turn.senses ? mentions.current : []);
  const resolved = (reply ?? found)?.resolved_question;
  const notes = [
    resolved && resolved !== turn.question && `Taken as: ${resolved}`,
    ...(reply?.corrections ?? []).map(({ typed, spelling }) => `“${typed}” was read as “${spelling}”`),
    described(turn) && `Only ${described(turn)}`,
  ];
  return html`
    <article class="turn" aria-busy=${Boolean(isRunning)}>
      <h2 class="question" dir="auto">${turn.question}</h2>
      ${notes.filter(Boolean).map((note) => html`<p class="faint aside">${note}</p>`)}
      ${isRunning && html`<${Working} ...${state} />`}
      ${error?.isPassing ? html`<${Busy}>Waiting to ask<//>` : html`<${Problem} error=${error} retry=${again} />`}
      ${isStopped && html`<p class="row faint">Stopped. <button class="small" onClick=${again}>Ask again</button></p>`}
      ${reply?.encoding && !reply.abstained && html`
        <p class="notice">Some documents are still being encoded, so only their exact words were searched.</p>`}
      ${reply?.degraded.length > 0 && html`
        <p class="notice">Part of WikKG was not working, so this reply may be worse than usual. ${reply.degraded[0].reason}</p>`}
      ${reply && (reply.abstained ? html`<${Refusal} reply=${reply} />` : html`<${Answer} reply=${reply} />`)}
      ${mentions.current.filter((mention) => mention.ambiguous || mention.pinned).map((mention) =>
        html`<${Senses} key=${mention.start} mention=${mention} turn=${turn} change=${change} />`)}
      ${reply && html`<${Footer} reply=${reply} turn=${turn} change=${change} />`}
    </article>`;
}

function Working({ found, draft }) {
  const names = found?.hits.slice(0, 3).map((hit) => fileName(hit.document_id)).join(", ");
  return html`
    ${draft && html`<p class="answer draft" dir="auto">${draft}</p>`}
    <${Busy}>${draft ? "A draft, not yet checked against the documents" : names ? `Reading ${names}` : "Searching"}<//>`;
}
