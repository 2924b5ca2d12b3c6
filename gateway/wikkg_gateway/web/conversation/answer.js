// An answer with its working, sources and conflicts, or a refusal with its reason.

import { HitLink, linkToCitation, Quotation, readable, SourceLink } from "../common/sources.js";
import { html } from "../common/view.js";
import { counted } from "../common/words.js";

const [SHORT, AROUND, SOURCES_SHOWN, NEAREST] = [80, 110, 3, 3];

// An LLM's sentences end with the numbers of their citations.
function withLinks({ answer, answerer, citations }) {
  return readable(answer).split(/(\[\d+\])/).map((piece, index) => {
    const number = index % 2 && answerer !== "excerpt" && Number(piece.slice(1, -1));
    const cited = citations[number - 1];
    return cited ? html`<a class="number" href=${linkToCitation(cited)} aria-label="Source ${number}">${number}</a>` : piece;
  });
}

export function Answer({ reply }) {
  const { answer, answerer, working, citations, conflicts, doubtful } = reply;
  const sources = citations.map((citation, index) => html`
    <${SourceLink} citation=${citation} number=${index + 1}>
      ${answerer !== "excerpt" && html`<${Quotation} citation=${citation} around=${AROUND} />`}
    <//>`);
  return html`
    ${doubtful && html`<p class="notice">This is only a guess. Check it against its source.</p>`}
    <p class="answer ${answer.length <= SHORT && !answer.includes("\n") ? "short" : ""}" dir="auto">${withLinks(reply)}</p>
    ${working && html`<p class="working"><span class="faint">Working: </span>${working}</p>`}
    ${sources.slice(0, SOURCES_SHOWN)}
    ${sources.length > SOURCES_SHOWN && html`
      <details><summary>${counted(sources.length - SOURCES_SHOWN, "more source")}</summary>${sources.slice(SOURCES_SHOWN)}</details>`}
    ${conflicts.map(({ answer: other, reason, citation }) => html`
      <div class="conflict">
        <p>Another source says <strong>${other}</strong>. ${reason}</p>
        <${SourceLink} citation=${citation}><${Quotation} citation=${citation} around=${AROUND} /><//>
      </div>`)}`;
}

export const Refusal = ({ reply: { refusal_reason: reason, passages } }) => html`
  <p class="answer refusal"><strong>No answer.</strong> ${reason}</p>
  ${passages.length > 0 && html`<p class="faint">These came nearest:</p>`}
  ${passages.slice(0, NEAREST).map((hit) => html`<${HitLink} hit=${hit} />`)}`;
