// What a collection holds, a page at a time.

import { address, go, linkTo } from "../common/address.js";
import { conditions, described, Filters } from "../common/filters.js";
import { deleteDocuments, listCollections, listDocuments, search } from "../common/gateway.js";
import { revise, revision, useLoaded } from "../common/loading.js";
import { Busy, Confirmation, Icon, IconButton, Problem } from "../common/parts.js";
import { HitLink } from "../common/sources.js";
import { html, useEffect, useState } from "../common/view.js";
import { bytes, counted, fileName, folderOf, percent } from "../common/words.js";
import { Download } from "../viewer/download.js";
import { Choosers, FirstFiles } from "./adding.js";
import { isPending, jobs } from "./queue.js";
import { progressOf } from "./uploads.js";

const [PAGE, TYPING_MS, REFRESH_MS, PENDING_SHOWN] = [50, 250, 5000, 3];

// The value, once a user has stopped typing it.
function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_MS);
    return () => clearTimeout(timer);
  }, [JSON.stringify(value)]);
  return settled;
}

// A command or another user may be adding documents too.
function useOthersChanges({ name, documents, passages = 0, unencoded = 0 }) {
  useEffect(() => {
    const isChanged = (now) => now.name === name && (now.documents !== documents || now.passages !== passages || now.unencoded !== unencoded);
    const look = () => listCollections().then((all) => all.some(isChanged) && revise(), () => {});
    const timer = setInterval(() => document.hidden || look(), REFRESH_MS);
    return () => clearInterval(timer);
  }, [documents, passages, unencoded]);
}

export function Library({ collection }) {
  const { name, documents, read_only: isReadOnly } = collection;
  const { find, filters } = address.use();
  const [showsFilters, setShowsFilters] = useState(false);
  const wanted = useSettled({ find: find.trim(), filters: conditions(filters) });
  const pending = jobs.use().filter((job) => job.collection === name && isPending(job));
  useOthersChanges(collection);
  if (!documents && !pending.length) return html`<${FirstFiles} collection=${name} />`;
  return html`
    <div class="row wrap heading">
      <h2 class="grow">Library <span class="faint">${counted(documents, "document")}</span></h2>
      ${!isReadOnly && html`<${Choosers} collection=${name} />`}
    </div>
    <div class="row">
      <input type="search" aria-label="Search names and text" placeholder="Search" value=${find}
        onInput=${({ target }) => go({ find: target.value }, { quietly: true })} />
      <button aria-expanded=${showsFilters} onClick=${() => setShowsFilters(!showsFilters)}><${Icon} name="filter" />Filters</button>
    </div>
    ${showsFilters ? html`<${Filters} collection=${name} />` : described(filters) && html`<p class="faint">Only ${described(filters)}</p>`}
    ${collection.unencoded > 0 && html`<${Encoding} ...${collection} />`}
    ${pending.length > 0 && html`<${Pending} jobs=${pending} />`}
    ${documents > 0 && html`<${Listing} key=${JSON.stringify(wanted)} collection=${collection} ...${wanted} />`}
    ${documents > 0 && wanted.find && html`<${InTheText} collection=${collection} ...${wanted} />`}`;
}

const Encoding = ({ passages, unencoded }) => html`
  <p class="faint">
    Every document can be found by its words. Still encoding, to find them by meaning too: ${percent(1 - unencoded / passages)} done.
  </p>`;

const Pending = ({ jobs: pending }) => html`
  <ul class="plain listing" aria-label="Not searchable yet">
    ${pending.slice(0, PENDING_SHOWN).map((job) => html`
      <li class="row spread"><strong>${fileName(job.id)}</strong><span class="busy sentence">${progressOf(job)}</span></li>`)}
    ${pending.length > PENDING_SHOWN && html`<li class="faint">And ${pending.length - PENDING_SHOWN} more to come.</li>`}
  </ul>`;

function Listing({ collection: { name: collection, read_only: isReadOnly }, find, filters }) {
  const { source } = address.use();
  const [tokens, setTokens] = useState([""]);
  const [ticked, setTicked] = useState([]);
  const [doomed, setDoomed] = useState();
  const fields = { page_size: PAGE, page_token: tokens.at(-1), id_contains: find, filters };
  const { value, error, retry } = useLoaded((signal) => listDocuments(collection, fields, signal), [fields, revision.use()]);
  if (!value) return error ? html`<${Problem} error=${error} retry=${retry} />` : html`<${Busy}>Loading<//>`;

  const { documents, next_page_token: next } = value;
  const ids = documents.map((document) => document.id);
  const chosen = ids.filter((id) => ticked.includes(id));
  const remove = async () => {
    await deleteDocuments(collection, doomed);
    if (doomed.includes(source?.id)) go({ source: null }, { quietly: true });
    setTicked([]);
    revise();
  };
  const row = ({ id, title, metadata, original }) => html`
    <li key=${id} class="row">
      ${!isReadOnly && html`
        <input type="checkbox" aria-label="Select ${id}" checked=${chosen.includes(id)}
          onChange=${({ target }) => setTicked(target.checked ? [...chosen, id] : chosen.filter((each) => each !== id))} />`}
      <a class="grow document" href=${linkTo({ source: { id } })} title=${id} aria-current=${source?.id === id}>
        <strong>${original ? fileName(id) : title || id}</strong>
        <span class="faint">${[original ? folderOf(metadata?.path ?? id) : title && id, metadata?.date, original && bytes(original.size)].filter(Boolean).join(" · ")}</span>
      </a>
      ${original && html`<${Download} collection=${collection} id=${id} name=${original.name} />`}
      ${!isReadOnly && html`<${IconButton} icon="remove" label="Remove ${id}" onClick=${() => setDoomed([id])} />`}
    </li>`;
  return html`
    ${documents.length > 0 ? html`
      <ul class="plain listing" aria-label="Documents">
        ${!isReadOnly && html`
          <li class="row select-all">
            <label class="row grow">
              <input type="checkbox" checked=${chosen.length === ids.length} onChange=${({ target }) => setTicked(target.checked ? ids : [])} />
              Select all
            </label>
            ${chosen.length > 0 && html`<button class="small" onClick=${() => setDoomed(chosen)}>Remove ${counted(chosen.length, "document")}</button>`}
          </li>`}
        ${documents.map(row)}
      </ul>` : html`<p class="empty">${find ? `No document has “${find}” in its name.` : "No document matches."}</p>`}
    ${(next || tokens.length > 1) && html`
      <div class="row spread">
        <button disabled=${tokens.length === 1} onClick=${() => setTokens(tokens.slice(0, -1))}>Previous</button>
        <span class="faint" role="status">Page ${tokens.length}</span>
        <button disabled=${!next || next === tokens.at(-1)} onClick=${() => setTokens([...tokens, next])}>Next</button>
      </div>`}
    ${doomed && html`
      <${Confirmation} title="Remove ${doomed.length > 1 ? counted(doomed.length, "document") : fileName(doomed[0])}?" verb="Remove"
        act=${remove} onClose=${() => setDoomed()}>
        WikKG will delete its copy, and no longer answer from it. Files on your computer are not touched.
      <//>`}`;
}

function InTheText({ collection: { name, passages }, find, filters }) {
  const request = { query: find, filters };
  const { value, error, retry } = useLoaded((signal) => search(name, request, signal), [request, passages]);
  return html`
    <section class="stack close" aria-label="Nearest in the text">
      <h3>Nearest in the text</h3>
      <${Problem} error=${error} retry=${retry} />
      ${value ? value.hits.map((hit) => html`<${HitLink} hit=${hit} />`) : !error && html`<${Busy}>Searching<//>`}
      ${value?.hits.length === 0 && html`<p class="faint">Nothing was found.</p>`}
    </section>`;
}
