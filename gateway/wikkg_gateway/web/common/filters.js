// Narrows questions and the library by folder, type and date.

import { address, go, NO_FILTERS } from "./address.js";
import { listDocuments } from "./gateway.js";
import { useLoaded } from "./loading.js";
import { html, useId } from "./view.js";
import { folderOf } from "./words.js";

const TYPES = {
  PDF: "pdf",
  Documents: "docx docm doc odt rtf epub",
  Sheets: "xlsx xlsm xls ods csv tsv",
  Slides: "pptx pptm ppt odp",
  Mail: "eml msg mbox",
  "Web pages": "html htm xhtml",
  Text: "txt text md markdown rst json xml",
  Pictures: "png jpg jpeg tif tiff bmp webp",
  Archives: "zip",
};
const SUGGESTED_FROM = 500;

export function conditions({ folder, type, from, to }) {
  return [
    folder && { key: "path", any_of: [folder] },
    type && { key: "type", any_of: Object.hasOwn(TYPES, type) ? TYPES[type].split(" ") : [type] },
    from && { key: "date", gte: from },
    to && { key: "date", lte: to },
  ].filter(Boolean);
}

export const described = ({ folder, type, from, to }) =>
  [folder && `in ${folder}`, type, from && `from ${from}`, to && `to ${to}`].filter(Boolean).join(", ");

async function someFolders(collection, signal) {
  const { documents } = await listDocuments(collection, { page_size: SUGGESTED_FROM }, signal);
  const folders = new Set();
  for (const { metadata } of documents) {
    for (let folder = folderOf(metadata?.path); folder; folder = folderOf(folder)) folders.add(folder);
  }
  return [...folders].sort();
}

export function Filters({ collection }) {
  const { filters } = address.use();
  const { value: folders = [] } = useLoaded((signal) => someFolders(collection, signal), [collection]);
  const list = useId();
  const bound = (name) => ({
    value: filters[name],
    onInput: ({ target }) => go({ filters: { ...filters, [name]: target.value } }, { quietly: true }),
  });
  return html`
    <div class="filters" role="group" aria-label="Filters">
      <label>Folder <input list=${list} placeholder="Any" ...${bound("folder")} /></label>
      <datalist id=${list}>${folders.map((folder) => html`<option value=${folder} />`)}</datalist>
      <label>Type
        <select ...${bound("type")}>
          <option value="">Any</option>
          ${Object.keys(TYPES).map((type) => html`<option>${type}</option>`)}
        </select>
      </label>
      <label>Dated from <input type="date" max="9999-12-31" ...${bound("from")} /></label>
      <label>Dated to <input type="date" max="9999-12-31" ...${bound("to")} /></label>
      <button type="button" class="quiet" disabled=${!described(filters)} onClick=${() => go({ filters: NO_FILTERS })}>Clear</button>
    </div>`;
}
