// The frame: the header, the view that the address names, and the open document beside it.

import { CollectionPicker } from "./collections.js";
import { address, go, linkTo, VIEWS } from "./common/address.js";
import { listCollections } from "./common/gateway.js";
import { revision, useLoaded } from "./common/loading.js";
import { Busy, Problem } from "./common/parts.js";
import { html, render, useEffect } from "./common/view.js";
import { KeyButton, LostServer } from "./connection.js";
import { Conversation } from "./conversation/conversation.js";
import { Glossary } from "./glossary.js";
import { DropZone } from "./library/adding.js";
import { Library } from "./library/library.js";
import { Uploads } from "./library/uploads.js";
import { Viewer } from "./viewer/viewer.js";

const DEFAULT = "default";

function Header({ all }) {
  const { view } = address.use();
  return html`
    <header class="top">
      <h1><img src="web/icon.svg" alt="" /><span>WikKG</span></h1>
      ${all && html`<${CollectionPicker} all=${all} />`}
      <nav aria-label="Views">
        ${Object.entries(VIEWS).map(([name, label]) =>
          html`<a href=${linkTo({ view: name, source: null })} aria-current=${name === view && "page"}>${label}</a>`)}
      </nav>
      <${KeyButton} />
    </header>`;
}

function Within({ current }) {
  const { collections } = address.use();
  return collections.length > 1 && html`
    <div class="row within" role="group" aria-label="Collection shown">
      ${collections.map((name) => html`
        <button class="chip" aria-pressed=${name === current} onClick=${() => go({ within: name, source: null })}>${name}</button>`)}
    </div>`;
}

function Views({ all }) {
  const { collections, within, view, source } = address.use();
  const name = collections.includes(within) ? within : collections[0];
  // One that is not there yet is created by its first file.
  const current = all.find((each) => each.name === name) ?? { name, documents: 0, isNew: true };
  const documents = all.reduce((sum, each) => sum + (collections.includes(each.name) ? each.documents : 0), 0);
  const Managed = { library: Library, glossary: Glossary }[view];
  return html`
    <main class=${source ? "split" : ""}>
      <div class="view">
        <${Conversation} hidden=${Boolean(Managed)} documents=${documents} collection=${name} />
        ${Managed && html`
          <div class="scroller"><div class="column wide">
            <${Within} current=${name} />
            <${Managed} key=${name} collection=${current} />
          </div></div>`}
      </div>
      ${source && html`<${Viewer} source=${{ ...source, collection: source.collection || name }} />`}
    </main>
    <${DropZone} collection=${name} />`;
}

function Page() {
  const { collections, view, turns } = address.use();
  const { value: all, error, retry } = useLoaded(listCollections, [revision.use()]);
  useEffect(() => {
    if (!all || collections.length) return;
    const filled = all.filter((each) => each.documents);
    const first = filled.find((each) => each.name === DEFAULT) ?? filled[0] ?? all[0];
    go({ collections: [first?.name ?? DEFAULT] }, { quietly: true });
  });
  document.title = [view === "ask" ? turns[0]?.question : VIEWS[view], ...collections, "WikKG"].filter(Boolean).join(" – ");
  return html`
    <${Header} all=${all} />
    <${LostServer} />
    <${Uploads} />
    ${all && collections.length ? html`<${Views} all=${all} />` : html`
      <main><div class="view"><div class="column">
        ${error ? !error.isPassing && html`<${Problem} error=${error} retry=${retry} />` : html`<${Busy}>Loading<//>`}
      </div></div></main>`}`;
}

render(html`<${Page} />`, document.body);
