// A passage as a link that opens its document, at its words.

import { address, linkTo } from "./address.js";
import { html } from "./view.js";
import { fileName, placeOf } from "./words.js";

// An address keeps only enough of the words to find them again.
const [LEAD, QUOTE, TAIL] = [30, 60, 30];

// Positions count code points, not UTF-16 units.
function cut({ text, start, end }) {
  const letters = [...text];
  return [letters.slice(0, start), letters.slice(start, end), letters.slice(end)];
}

export const asCitation = (hit) => ({ ...hit, ...hit.place, start: 0, end: [...hit.text].length });

export function linkToCitation(citation) {
  const [before, marked] = cut(citation);
  const { document_id: id, passage_id: passage, collection, page, sheet, part, row } = citation;
  const words = {
    lead: before.slice(-LEAD).join(""),
    quote: marked.slice(0, QUOTE).join(""),
    tail: marked.length > QUOTE && marked.slice(-TAIL).join(""),
  };
  return linkTo({ source: { id, collection, passage, page, sheet, part, row, ...words } });
}

// Markdown's signs, and a page's end, which a browser would draw as a box.
export const readable = (text) => text.replace(/\*\*|\f|^#+ /gm, "");

// A passage may begin with its headings, and the link names the place already.
const withoutHeadings = (text) => text.replace(/^(?:\s*#+ .*\n)+\s*/, "");

export function Quotation({ citation, around }) {
  const [opening, marked, after] = cut(citation);
  const before = [...withoutHeadings(opening.join(""))];
  const lead = before.length > around ? before.slice(-around).join("").replace(/^\S*\s/, "…") : before.join("");
  const trail = after.length > around ? after.slice(0, around).join("").replace(/\s\S*$/, "…") : after.join("");
  return html`<span class="quotation">${readable(lead)}<mark>${readable(marked.join(""))}</mark>${readable(trail)}</span>`;
}

export function SourceLink({ citation, number, children }) {
  const href = linkToCitation(citation);
  const place = [citation.collection, placeOf(citation)].filter(Boolean).join(" · ");
  return html`
    <a class="source" href=${href} title=${citation.document_id} aria-current=${href === linkTo(address.use())}>
      <span class="source-name">
        ${number && html`<span class="number">${number}</span>`}
        <strong>${fileName(citation.document_id)}</strong> <span class="faint">${place}</span>
      </span>
      ${children}
    </a>`;
}

export const HitLink = ({ hit }) =>
  html`<${SourceLink} citation=${asCitation(hit)}><span class="quotation clamped">${readable(withoutHeadings(hit.text))}</span><//>`;
