// Finds cited words in a document's text or on a PDF's page. The two differ in spaces and signs.

const PASSED_OVER = /[\s\p{Pd}\u00ad#*_|>•\\]/gu;
const [SHORT_LEAD, SHORT_QUOTE, REACH] = [8, 20, 5000];

const squeezed = (text) => [...text].map((letter) => letter.normalize("NFKD").toLowerCase().replace(PASSED_OVER, "")).join("");

// Returns [start, end] among `letters`, which are code points, or null. Unless `isExact`, a part will do.
export function locate(letters, { lead = "", quote = "", tail = "", isExact = false }) {
  const pieces = letters.map(squeezed);
  const [text, owners] = [pieces.join(""), pieces.flatMap((piece, index) => Array(piece.length).fill(index))];
  const [before, words, last] = [lead, quote, tail].map(squeezed);
  // A page or a column may end within the words, or just before them.
  const looser = [[before.slice(-SHORT_LEAD), words], ["", words], ["", words.slice(0, SHORT_QUOTE)]];
  for (const [context, opening] of words ? [[before, words], ...isExact ? [] : looser] : []) {
    const start = text.indexOf(context + opening) + context.length;
    if (start < context.length) continue;
    const closing = last ? text.indexOf(last, start + Math.max(0, opening.length - last.length)) : -1;
    const end = closing < 0 ? start + opening.length : closing + last.length;
    return [owners[start], owners[end - 1] + 1];
  }
  return null;
}

function citedRow({ blocks }, letters, passage, source) {
  const number = Number(source.row);
  const tables = blocks.filter(({ table, sheet, part }) => table && sheet === source.sheet && part === source.part);
  const rows = tables.flatMap(({ table }) => table.rows.filter((row) => row.number === number));
  // A row that only a computation used has no passage, and is known by its values.
  const said = squeezed(source.lead + source.quote + source.tail);
  const held = ({ span }) => cellsOf(letters, span).map(squeezed).filter((cell) => said.includes(cell)).join("").length;
  const byPassage = rows.find(({ span }) => span.start === passage?.span.start);
  return byPassage ?? rows.toSorted((one, other) => held(other) - held(one))[0];
}

export function cellsOf(letters, { start, end }) {
  const line = letters.slice(start, end).join("").trim().replace(/^\||(?<!\\)\|$/g, "");
  return line.split(/(?<!\\)\|/).map((cell) => cell.replaceAll("\\|", "|").trim());
}

// Where in a document's text the address points: { start, end, isRow }, or null.
export function citedSpan(document, letters, passage, source) {
  const row = source.row && citedRow(document, letters, passage, source);
  if (row) return { ...row.span, isRow: true };
  // The words may run beyond their passage, but the same words within it come first.
  const { start, end } = passage?.span ?? { start: 0, end: letters.length };
  for (const [reach, isExact] of source.quote ? [[0, true], [REACH, false]] : []) {
    const from = Math.max(0, start - reach);
    const found = locate(letters.slice(from, end + REACH), { ...source, isExact });
    if (found) return { start: from + found[0], end: from + found[1] };
  }
  return null;
}
