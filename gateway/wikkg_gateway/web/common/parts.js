// Small components that every view uses.

import { useAction } from "./loading.js";
import { html, useId, useLayoutEffect, useRef } from "./view.js";

const ICONS = {
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M7 10l5 5 5-5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  filter: "M4 6h16M7 12h10M10 18h4",
  folder: "M3 6h6l2 2h10v11H3z",
  key: "M11 12a4 4 0 1 1-8 0 4 4 0 0 1 8 0h10v4M17 12v3",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
};

export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export const IconButton = ({ icon, label, ...rest }) =>
  html`<button type="button" class="quiet square" aria-label=${label} title=${label} ...${rest}><${Icon} name=${icon} /></button>`;

export const Busy = ({ children }) => html`<p class="busy" role="status">${children}</p>`;

export const Problem = ({ error, retry }) => error && html`
  <p class="problem" role="alert">
    <span>${error.code === "UNAUTHENTICATED" ? "This needs a key." : error.message}</span>
    ${retry && !error.isPassing && html`<button type="button" onClick=${retry}>Try again</button>`}
  </p>`;

export const submitting = (act) => (event) => {
  event.preventDefault();
  act(Object.fromEntries(new FormData(event.currentTarget)));
};

// Without `onClose`, it stays until it is no longer drawn.
export function Dialog({ title, onClose, children }) {
  const [dialog, id] = [useRef(), useId()];
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close();
  }, []);
  const cancel = (event) => {
    event.preventDefault();
    onClose?.();
  };
  return html`
    <dialog ref=${dialog} aria-labelledby=${id} onCancel=${cancel} closedby=${onClose ? "any" : "none"}>
      <h2 id=${id}>${title}</h2>
      ${children}
      ${onClose && html`<${IconButton} icon="close" label="Close" class="quiet square corner" onClick=${onClose} />`}
    </dialog>`;
}

export function Confirmation({ title, verb, act, onClose, children }) {
  const { run, isBusy, error } = useAction(() => act().then(onClose));
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <p>${children}</p>
      <${Problem} error=${error} />
      <div class="row end">
        <button onClick=${onClose}>Cancel</button>
        <button class="danger" disabled=${isBusy} onClick=${run}>${verb}</button>
      </div>
    <//>`;
}
