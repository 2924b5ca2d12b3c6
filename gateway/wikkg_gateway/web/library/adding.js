// The ways to add files: choosing them, or dropping them anywhere.

import { Icon } from "../common/parts.js";
import { html, useEffect, useRef, useState } from "../common/view.js";
import { enqueue } from "./queue.js";

const HIDDEN = /(^|\/)(\.|~\$)/;

function Chooser({ collection, label, icon, isFolder }) {
  const input = useRef();
  const onChange = ({ target }) => {
    for (const file of target.files) {
      if (!HIDDEN.test(file.webkitRelativePath)) enqueue(collection, file.webkitRelativePath || file.name, file);
    }
    target.value = "";
  };
  return html`
    <button class=${isFolder ? "" : "primary"} onClick=${() => input.current.click()}><${Icon} name=${icon} />${label}</button>
    <input ref=${input} type="file" hidden multiple webkitdirectory=${isFolder} onChange=${onChange} />`;
}

export const Choosers = ({ collection }) => html`
  <div class="row">
    <${Chooser} collection=${collection} label="Add files" icon="add" />
    <${Chooser} collection=${collection} label="Add a folder" icon="folder" isFolder />
  </div>`;

export const FirstFiles = ({ collection }) => html`
  <div class="first-files">
    <h2>There is nothing in ${collection} yet</h2>
    <p class="faint">Drop PDFs, documents, sheets, slides, mail, scans or whole folders anywhere on this page.</p>
    <${Choosers} collection=${collection} />
  </div>`;

function walk(entry, found) {
  if (HIDDEN.test(entry.name)) return;
  const id = entry.fullPath.slice(1);
  // One that cannot be opened is queued all the same, so that it is seen to fail.
  const unreadable = () => found(id, null);
  if (entry.isFile) return entry.file((file) => found(id, file), unreadable);
  const reader = entry.createReader();
  const more = () => reader.readEntries((entries) => {
    for (const each of entries) walk(each, found);
    if (entries.length) more();
  }, unreadable);
  more();
}

export function DropZone({ collection }) {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const add = (id, file) => enqueue(collection, id, file);
    const onDrag = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      for (const item of event.type === "drop" ? event.dataTransfer.items : []) {
        const entry = item.webkitGetAsEntry();
        if (entry?.isDirectory) walk(entry, add);
        else if (item.kind === "file") add(item.getAsFile().name, item.getAsFile());
      }
    };
    const stop = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, onDrag, { signal: stop.signal });
    return () => stop.abort();
  }, [collection]);
  return isOver && html`<div class="drop-zone" role="status"><p>Drop to add to <strong>${collection}</strong></p></div>`;
}
