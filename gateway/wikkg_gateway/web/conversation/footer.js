// What can be done with a reply: copy it, ask for a guess, or have it explained.

import { Icon } from "../common/parts.js";
import { html, useState } from "../common/view.js";
import { placeOf } from "../common/words.js";
import { Explanation } from "./explanation.js";

const COPIED_MS = 2000;

function asText({ answer, working, citations, conflicts }) {
  const source = (citation) => [citation.document_id, placeOf(citation)].filter(Boolean).join(", ");
  return [
    answer,
    working,
    ...citations.map((citation, index) => `[${index + 1}] ${source(citation)}`),
    ...conflicts.map((other) => `Another source says ${other.answer} (${source(other.citation)}). ${other.reason}`),
  ].filter(Boolean).join("\n");
}

// Unlike navigator.clipboard, this works on a page that is served without TLS.
function copy(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  return document.execCommand("copy");
}

export function Footer({ reply, turn, change }) {
  const [isCopied, setCopied] = useState(false);
  const [isExplained, setExplained] = useState(false);
  const onCopy = () => {
    setCopied(copy(asText(reply)));
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  return html`
    <div class="row actions">
      ${!reply.abstained && html`<button class="quiet small" onClick=${onCopy}><${Icon} name="copy" />${isCopied ? "Copied" : "Copy"}</button>`}
      ${reply.abstained && reply.confidence > 0 && !turn.always && html`
        <button class="quiet small" onClick=${() => change({ always: "yes" })}>Show the best guess</button>`}
      <button class="quiet small" aria-expanded=${isExplained} onClick=${() => setExplained(!isExplained)}>Explain<${Icon} name="down" /></button>
    </div>
    ${isExplained && html`<${Explanation} reply=${reply} turn=${turn} change=${change} />`}`;
}
