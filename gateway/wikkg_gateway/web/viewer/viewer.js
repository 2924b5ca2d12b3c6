// The open document, beside the answer.

import { go } from "../common/address.js";
import { getDocument, getOriginal } from "../common/gateway.js";
import { useLoaded } from "../common/loading.js";
import { Busy, IconButton, Problem } from "../common/parts.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../common/view.js";
import { fileName } from "../common/words.js";
import { Download } from "./download.js";
import { citedSpan } from "./locate.js";
import { Pages } from "./pages.js";
import { Text } from "./text.js";

// SVG and HTML can hold scripts, so they are only ever shown as text.
const PICTURE = /\.(png|jpe?g|webp|bmp)$/i;

async function open(source, signal) {
  const { document, passages: [passage] } = await getDocument(source.collection, source.id, source.passage, signal);
  const letters = [...document.text];
  return { source, document, letters, cited: citedSpan(document, letters, passage, source) };
}

// The focus moves into the viewer, and goes back to where it was.
function useFocus(source) {
  const [heading, opener] = [useRef(), useRef()];
  useLayoutEffect(() => {
    opener.current = document.activeElement;
    heading.current.focus();
  }, [JSON.stringify(source)]);
  useEffect(() => () => setTimeout(() => opener.current.focus()), []);
  return heading;
}

export function Viewer({ source }) {
  const { value, error, retry } = useLoaded((signal) => open(source, signal), [source]);
  const opened = value?.source.id === source.id && value.source.collection === source.collection && value;
  const [wantsText, setWantsText] = useState(false);
  const [isZoomed, setZoomed] = useState(false);
  const heading = useFocus(source);
  const close = () => go({ source: null });
  const original = opened?.document?.original;
  const Original = /\.pdf$/i.test(original?.name) ? Pages : PICTURE.test(original?.name) && Picture;
  const Shown = Original && !wantsText ? Original : Text;
  return html`
    <section class="viewer" aria-label="Source" onKeyDown=${({ key }) => key === "Escape" && close()}>
      <div class="row viewer-top">
        <h2 class="grow" tabindex="-1" ref=${heading} title=${source.id}>${fileName(source.id)}</h2>
        ${Shown !== Text && html`<button class="chip" aria-pressed=${isZoomed} onClick=${() => setZoomed(!isZoomed)}>Zoom</button>`}
        ${Original && html`<button class="chip" aria-pressed=${wantsText} onClick=${() => setWantsText(!wantsText)}>Text</button>`}
        ${original && html`<${Download} collection=${source.collection} id=${source.id} name=${original.name} />`}
        <${IconButton} icon="close" label="Close the source" onClick=${close} />
      </div>
      ${opened && source.quote && !opened.cited && html`<p class="notice">The cited words were not found. The document may have changed.</p>`}
      ${opened ? html`<${Shown} key=${source.id} ...${opened} isZoomed=${isZoomed} />` : html`
        <div class="column">
          ${error?.code === "NOT_FOUND" ? html`<p class="empty">This document is not in the collection. It may have been removed.</p>`
            : error ? html`<${Problem} error=${error} retry=${retry} />` : html`<${Busy}>Opening<//>`}
        </div>`}
    </section>`;
}

function Picture({ source: { collection, id }, isZoomed }) {
  const { value: url, error, retry } = useLoaded(async (signal) => URL.createObjectURL(await getOriginal(collection, id, signal)), [id]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return html`
    <div class="scroller pages ${isZoomed ? "zoomed" : ""}" tabindex="0" role="group" aria-label="Picture">
      <${Problem} error=${error} retry=${retry} />
      ${url && html`<img src=${url} alt="${fileName(id)}. Its words are under Text." />`}
    </div>`;
}
