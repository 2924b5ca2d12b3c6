// A PDF as its pages, by PDF.js. Only those near the eye are drawn.

import { getOriginal } from "../common/gateway.js";
import { useLoaded } from "../common/loading.js";
import { Busy, Problem } from "../common/parts.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../common/view.js";
import { locate } from "./locate.js";

const VENDOR = new URL("../vendor/", import.meta.url).href;
// The most pixels along a page's longer side, and the fewest for each of the screen's.
const [MOST_PIXELS, LEAST_DENSITY] = [4000, 1.5];

// It is large, so it is fetched for the first PDF.
let library;

async function startLibrary() {
  const pdfjs = await import("../vendor/pdf.js");
  const url = `${VENDOR}pdf.worker.js`;
  const trusted = window.trustedTypes?.createPolicy("pdf-worker", { createScriptURL: () => url }).createScriptURL("") ?? url;
  return { pdfjs, worker: new pdfjs.PDFWorker({ port: new Worker(trusted, { type: "module" }) }) };
}

async function openPdf({ collection, id }, signal) {
  const data = await (await getOriginal(collection, id, signal)).arrayBuffer();
  const { pdfjs, worker } = library ??= await startLibrary();
  const task = pdfjs.getDocument({ data, worker, wasmUrl: VENDOR, standardFontDataUrl: VENDOR });
  const pdf = await task.promise;
  const { width, height } = (await pdf.getPage(1)).getViewport({ scale: 1 });
  return { pdf, task, shape: width / height };
}

export function Pages({ source, letters, cited, isZoomed }) {
  const { value, error, retry } = useLoaded((signal) => openPdf(source, signal), [source.id]);
  const [isUnmarked, setUnmarked] = useState(false);
  useEffect(() => () => value?.task.destroy(), [value]);
  // A row's citation names its columns, and the page has only its cells.
  const words = cited?.isRow ? [{ quote: letters.slice(cited.start, cited.end).join(""), isExact: true }, source] : [source];
  const page = (number) => html`
    <${Page} key=${number} ...${value} number=${number} isZoomed=${isZoomed}
      citation=${number === Number(source.page) && source} words=${words} onUnmarked=${setUnmarked} />`;
  return html`
    ${isUnmarked && cited && html`<p class="notice">The words could not be marked on page ${source.page}, which may be a scan. Choose Text to see them.</p>`}
    <div class="scroller pages ${isZoomed ? "zoomed" : ""}" tabindex="0" role="group" aria-label="Pages">
      <${Problem} error=${error} retry=${retry} />
      ${value ? Array.from({ length: value.pdf.numPages }, (_, index) => page(index + 1)) : !error && html`<${Busy}>Opening<//>`}
    </div>`;
}

function Page({ pdf, shape, number, isZoomed, citation, words, onUnmarked }) {
  const frame = useRef();
  const [isNear, setNear] = useState(false);
  const [layer, setLayer] = useState();
  const isDue = useRef(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setNear(entries.at(-1).isIntersecting), { root: frame.current.parentNode, rootMargin: "100% 0px" });
    observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    if (!isNear) return;
    const [element, stop] = [frame.current, new AbortController()];
    draw(pdf, number, element, stop.signal).then(setLayer, (error) => stop.signal.aborted || element.replaceChildren(`This page cannot be drawn. ${error.message}`));
    return () => {
      stop.abort();
      setLayer();
      element.replaceChildren();
    };
  }, [isNear, pdf, isZoomed]);
  useLayoutEffect(() => {
    isDue.current = Boolean(citation);
    if (citation) frame.current.scrollIntoView({ inline: "start" });
  }, [citation, isZoomed]);
  useEffect(() => {
    if (!layer) return;
    const first = markWords(layer, citation ? words : []);
    if (!isDue.current) return;
    isDue.current = false;
    first?.scrollIntoView({ block: "center", inline: "center" });
    onUnmarked(!first);
  }, [layer, citation]);
  return html`<div class="page" ref=${frame} role="group" aria-label="Page ${number}" style=${{ "--usual-shape": shape }} />`;
}

async function draw(pdf, number, frame, signal) {
  const page = await pdf.getPage(number);
  const natural = page.getViewport({ scale: 1 });
  const sharp = frame.clientWidth * Math.max(devicePixelRatio, LEAST_DENSITY) / natural.width;
  const viewport = page.getViewport({ scale: Math.min(sharp, MOST_PIXELS / Math.max(natural.width, natural.height)) });
  const canvas = Object.assign(document.createElement("canvas"), { width: viewport.width, height: viewport.height });
  const container = Object.assign(document.createElement("div"), { className: "words" });
  const layer = new library.pdfjs.TextLayer({ textContentSource: page.streamTextContent(), container, viewport });
  await Promise.all([page.render({ canvas, viewport }).promise, layer.render()]);
  page.cleanup();
  signal.throwIfAborted();
  frame.style.setProperty("--shape", natural.width / natural.height);
  // PDF.js sizes the words in pixels times this factor, which must follow the frame's width.
  const fit = () => container.style.setProperty("--total-scale-factor", frame.clientWidth / natural.width);
  const observer = new ResizeObserver(fit);
  fit();
  observer.observe(frame);
  signal.addEventListener("abort", () => observer.disconnect());
  frame.replaceChildren(canvas, container);
  return layer;
}

// Marks the first of `wordings` that the page has, and returns its first mark.
function markWords({ textDivs: runs, textContentItemsStr: texts }, wordings) {
  const letters = texts.map((text) => [...text]);
  const [start, end] = wordings.map((words) => locate(letters.flat(), words)).find(Boolean) ?? [0, 0];
  let offset = 0;
  const marks = runs.flatMap((run, index) => {
    const [from, to] = [start, end].map((position) => Math.max(0, position - offset));
    const [before, within, after] = [[0, from], [from, to], [to]].map((bounds) => letters[index].slice(...bounds).join(""));
    const mark = within ? [Object.assign(document.createElement("mark"), { textContent: within })] : [];
    offset += letters[index].length;
    run.replaceChildren(before, ...mark, after);
    return mark;
  });
  return marks[0];
}
