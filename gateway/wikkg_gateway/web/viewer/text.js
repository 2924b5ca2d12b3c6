// A document as WikKG read it: its headings, paragraphs, lists and tables.

import { readable } from "../common/sources.js";
import { html, useEffect, useRef, useState } from "../common/view.js";
import { placeOf } from "../common/words.js";
import { cellsOf, locate } from "./locate.js";

// How many blocks or rows are drawn on each side of the cited one, and added by a click.
const STEP = 100;

const holds = ({ span }, cited) => cited && span.start <= cited.start && cited.start < span.end;

function useWindow(items, cited) {
  const centre = Math.max(0, items.findIndex((item) => holds(item, cited)));
  const [[before, after], setReach] = useState([STEP, STEP]);
  const [first, last] = [Math.max(0, centre - before), centre + after];
  const more = (label, reach) => html`<button class="small more" onClick=${() => setReach(reach)}>${label}</button>`;
  return {
    shown: items.slice(first, last),
    earlier: first > 0 && more("Show earlier", [before + STEP, after]),
    later: last < items.length && more("Show more", [before, after + STEP]),
  };
}

function marked(letters, { start, end }, cited, tidy = readable) {
  const piece = (from, to) => tidy(letters.slice(from, to).join(""));
  if (!cited || cited.end <= start || cited.start >= end) return piece(start, end);
  const [from, to] = [Math.max(start, cited.start), Math.min(end, cited.end)];
  return [piece(start, from), html`<mark>${piece(from, to)}</mark>`, piece(to, end)];
}

export function Text({ document, letters, cited, source }) {
  const { shown, earlier, later } = useWindow(document.blocks, cited);
  const scroller = useRef();
  useEffect(() => {
    (scroller.current.querySelector("mark") ?? scroller.current.querySelector(".cited"))?.scrollIntoView({ block: "center", inline: "nearest" });
  }, [cited]);
  const where = (block) => block && placeOf({ part: block.part, page: block.page });
  return html`
    <div class="scroller text" ref=${scroller} tabindex="0" role="group" aria-label="Text" dir="auto">
      ${earlier}
      ${shown.map((block, index) => [
        where(block) && where(block) !== where(shown[index - 1]) && html`<p class="page-turn">${where(block)}</p>`,
        html`<${block.table ? Table : Prose} key=${block.span.start} block=${block} letters=${letters} cited=${cited} source=${source} />`,
      ])}
      ${later}
    </div>`;
}

function Prose({ block: { kind, span, headings }, letters, cited }) {
  const tidy = {
    BLOCK_KIND_LIST: (text) => readable(text).replace(/^( *)[-*] /gm, "$1• "),
    BLOCK_KIND_CODE: (text) => text.replace(/^```.*\n|\n```$/g, ""),
  }[kind];
  const tag = { BLOCK_KIND_HEADING: headings.length > 1 ? "h4" : "h3", BLOCK_KIND_CODE: "pre" }[kind] ?? "p";
  return html`<${tag} class=${kind === "BLOCK_KIND_MARGIN" ? "faint" : ""}>${marked(letters, span, cited, tidy)}<//>`;
}

// A row is cited as "Column: value; Column: value".
function citedCell(cell, column, { lead, quote, tail }) {
  const [label, letters] = [[...column ? `${column.replace(/:$/, "")}: ` : ""], [...cell]];
  const found = locate([...label, ...letters], { lead: lead.split("; ").at(-1), quote, tail, isExact: true });
  return marked(letters, { start: 0, end: letters.length }, found && { start: found[0] - label.length, end: found[1] - label.length });
}

function Table({ block: { table }, letters, cited, source }) {
  const { shown, earlier, later } = useWindow(table.rows.slice(table.header_rows), cited);
  const row = (each) => {
    const isCited = cited && each.span.start < cited.end && cited.start < each.span.end;
    const cell = (text, index) => isCited && cited.isRow ? citedCell(text, table.columns[index], source) : readable(text);
    return html`
      <tr key=${each.span.start} class=${isCited ? "cited" : ""}>
        <th scope="row" class="row-number">${each.number}</th>
        ${cellsOf(letters, each.span).map((text, index) => html`<td>${cell(text, index)}</td>`)}
      </tr>`;
  };
  return html`
    ${earlier}
    <div class="table" tabindex="0" role="group" aria-label=${table.caption || "Table"}>
      <table>
        ${table.columns.some(Boolean) && html`
          <thead><tr><th scope="col" class="row-number">Row</th>${table.columns.map((name) => name ? html`<th scope="col">${name}</th>` : html`<td />`)}</tr></thead>`}
        <tbody>${shown.map(row)}</tbody>
      </table>
    </div>
    ${later}`;
}
