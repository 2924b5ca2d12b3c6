// Chooses the collections to ask, and creates and drops them.

import { address, afresh, go } from "./common/address.js";
import { createCollection, dropCollection } from "./common/gateway.js";
import { revise, useAction } from "./common/loading.js";
import { Confirmation, Dialog, Icon, IconButton, Problem, submitting } from "./common/parts.js";
import { html, useState } from "./common/view.js";
import { counted } from "./common/words.js";

export function CollectionPicker({ all }) {
  const { collections } = address.use();
  const [isOpen, setOpen] = useState(false);
  const names = collections.join(", ");
  return html`
    <button class="picker" aria-haspopup="dialog" aria-label="Collection: ${names}" onClick=${() => setOpen(true)}>
      <${Icon} name="folder" /><span>${names}</span><${Icon} name="down" />
    </button>
    ${isOpen && html`<${Collections} all=${all} onClose=${() => setOpen(false)} />`}`;
}

function Collections({ all, onClose }) {
  const chosen = address.use().collections.filter((name) => all.some((each) => each.name === name));
  const [doomed, setDoomed] = useState();
  const without = (name) => chosen.filter((each) => each !== name);
  const only = (name) => {
    go(afresh([name]));
    onClose();
  };
  const create = useAction(async ({ name }) => {
    await createCollection(name);
    revise();
    only(name);
  });
  const drop = async ({ name }) => {
    await dropCollection(name);
    const other = all.find((each) => each.name !== name)?.name ?? "default";
    if (chosen.includes(name)) go(afresh(chosen.length > 1 ? without(name) : [other]), { quietly: true });
    revise();
  };
  const row = (collection) => {
    const { name, documents } = collection;
    const isChosen = chosen.includes(name);
    return html`
      <li key=${name} class="row">
        <input type="checkbox" aria-label="Include ${name}" checked=${isChosen} disabled=${isChosen && chosen.length === 1}
          onChange=${() => go(afresh(isChosen ? without(name) : [...chosen, name]))} />
        <button class="quiet grow spread" onClick=${() => only(name)}>
          <strong>${name}</strong> <span class="faint">${counted(documents, "document")}</span>
        </button>
        <${IconButton} icon="remove" label="Drop ${name}" onClick=${() => setDoomed(collection)} />
      </li>`;
  };
  return html`
    <${Dialog} title="Collections" onClose=${onClose}>
      <p class="faint">${all.length ? "Choose one, or tick several to ask them together." : "There are none yet."}</p>
      <ul class="plain">${all.map(row)}</ul>
      <form class="row bottom" onSubmit=${submitting(create.run)}>
        <label class="grow">New collection
          <input name="name" required maxlength="64" autocomplete="off" pattern="[A-Za-z0-9][A-Za-z0-9_.\\-]*"
            placeholder="contracts-2026" title="Letters, digits, _ . and -, with no spaces" />
        </label>
        <button disabled=${create.isBusy}>${create.isBusy ? "Creating…" : "Create"}</button>
      </form>
      <${Problem} error=${create.error} />
    <//>
    ${doomed && html`
      <${Confirmation} title="Drop ${doomed.name}?" verb="Drop" act=${() => drop(doomed)} onClose=${() => setDoomed()}>
        Its ${counted(doomed.documents, "document")} and its glossary will be deleted from WikKG. This cannot be undone.
      <//>`}`;
}
