// Builds elements. Text only ever becomes text nodes, so nothing that a document holds is markup.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value);
  }
  // A form feed ends a page of a document, and a browser would draw it as a box.
  const shown = (child) => typeof child === "string" ? child.replaceAll("\f", "") : child;
  element.append(...children.flat().filter(Boolean).map(shown));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const faint = (...children) => html("p", { class: "faint" }, ...children);

export const card = (title, ...children) =>
  html("div", { class: "card" }, html("h2", {}, title), ...children);

export function source(passage, { part, page, heading, row } = {}) {
  const place = [part, page && `page ${page}`, heading && `“${heading}”`, row && `row ${row}`].filter(Boolean);
  return html("span", { class: "source" }, [passage.document_id, ...place].join(", "));
}

// `around` bounds the characters on each side. Positions count code points, not UTF-16 units.
export function quotation({ text, start, end }, around = Infinity) {
  const letters = [...text];
  const [first, last] = [Math.max(0, start - around), end + around];
  const part = (from, to) => letters.slice(from, to).join("");
  return html("blockquote", {},
    first > 0 && "…", part(first, start),
    html("mark", {}, part(start, end)),
    part(end, last), last < letters.length && "…");
}
