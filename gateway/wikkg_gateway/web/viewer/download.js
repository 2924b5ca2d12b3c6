// Saves a document's original. A plain link could not carry the key.

import { getOriginal } from "../common/gateway.js";
import { useAction } from "../common/loading.js";
import { IconButton, Problem } from "../common/parts.js";
import { html } from "../common/view.js";

const KEPT_MS = 60_000;

export function Download({ collection, id, name }) {
  const { run, error } = useAction(async () => {
    const href = URL.createObjectURL(await getOriginal(collection, id));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  });
  return html`<${Problem} error=${error} /><${IconButton} icon="download" label="Download ${name}" onClick=${run} />`;
}
