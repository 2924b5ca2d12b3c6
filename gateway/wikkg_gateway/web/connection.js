// Says that the server is lost, and asks for a key.

import { connection, hasKey, setKey } from "./common/gateway.js";
import { Dialog, IconButton, submitting } from "./common/parts.js";
import { html, useState } from "./common/view.js";
import { forgetReplies } from "./conversation/replies.js";

export const LostServer = () => connection.use().isLost && html`
  <p class="banner" role="alert">WikKG cannot be reached. Check that it is running. This page will carry on when it is back.</p>`;

export function KeyButton() {
  const { wantsKey } = connection.use();
  const [isOpen, setOpen] = useState(false);
  const use = (key) => {
    setOpen(false);
    forgetReplies();
    setKey(key);
  };
  return html`
    ${hasKey() && html`<${IconButton} icon="key" label="Change key" onClick=${() => setOpen(true)} />`}
    ${(wantsKey || isOpen) && html`
      <${Dialog} title=${wantsKey ? "This WikKG needs a key" : "Change key"} onClose=${wantsKey ? null : () => setOpen(false)}>
        <form class="stack" onSubmit=${submitting(({ key }) => use(key.trim()))}>
          ${wantsKey && hasKey()
            ? html`<p class="problem" role="alert">That key was not accepted. It may be mistyped, or revoked.</p>`
            : html`<p class="faint">Whoever runs it can give you one. It is kept until you close this tab.</p>`}
          <label>API key <input name="key" type="password" autocomplete="off" required pattern=" *[!-~]+ *" /></label>
          <div class="row end">
            ${!wantsKey && html`<button type="button" onClick=${() => use("")}>Forget this key</button>`}
            <button class="primary">Use key</button>
          </div>
        </form>
      <//>`}`;
}
