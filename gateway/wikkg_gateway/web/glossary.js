// Edits a collection's own terms.

import { getGlossary, putGlossary } from "./common/gateway.js";
import { revise, revision, useAction, useLoaded } from "./common/loading.js";
import { Busy, Confirmation, Dialog, Icon, IconButton, Problem, submitting } from "./common/parts.js";
import { html, useState } from "./common/view.js";
import { counted, spelt } from "./common/words.js";

const SHOWN = 200;
const RELATIONS = ["INSTANCE_OF", "SUBCLASS_OF", "PART_OF", "HAS_PART", "DIFFERENT_FROM"].map((name) => `RELATION_${name}`);
const BLANK = { name: "", aliases: [], description: "", relations: [] };

// A glossary is stored whole, so it is read afresh lest another's edit be undone.
async function replaceTerm(collection, name, replacements) {
  const terms = await getGlossary(collection);
  await putGlossary(collection, [...terms.filter((term) => term.name !== name), ...replacements]);
  revise();
}

export function Glossary({ collection: { name: collection, isNew } }) {
  const { value: terms, error, retry } = useLoaded(async (signal) => isNew ? [] : getGlossary(collection, signal), [revision.use(), isNew]);
  const [find, setFind] = useState("");
  const [edited, setEdited] = useState();
  const [doomed, setDoomed] = useState();
  const matches = (term) => [term.name, ...term.aliases, term.description].join("\n").toLowerCase().includes(find.toLowerCase());
  const found = terms?.filter(matches).sort((one, other) => one.name.localeCompare(other.name)) ?? [];
  const row = (term) => html`
    <li key=${term.name} class="row">
      <div class="grow">
        <strong>${term.name}</strong>${term.aliases.length > 0 && `, also ${term.aliases.join(", ")}`}
        <p class="faint">
          ${[term.description, ...term.relations.map(({ relation, target }) => `${spelt(relation)} ${target}`)].filter(Boolean).join(" · ")}
        </p>
      </div>
      <${IconButton} icon="edit" label="Edit ${term.name}" onClick=${() => setEdited(term)} />
      <${IconButton} icon="remove" label="Remove ${term.name}" onClick=${() => setDoomed(term)} />
    </li>`;
  return html`
    <div class="row heading">
      <h2 class="grow">Glossary <span class="faint">${terms && counted(terms.length, "term")}</span></h2>
      <button class="primary" disabled=${isNew} onClick=${() => setEdited(BLANK)}><${Icon} name="add" />Add a term</button>
    </div>
    <p class="faint">List your own names for things, and a question that uses one finds the documents that use another.</p>
    ${terms?.length > 0 && html`
      <input type="search" aria-label="Find a term" placeholder="Find a term" value=${find} onInput=${({ target }) => setFind(target.value)} />`}
    <${Problem} error=${error} retry=${retry} />
    ${!terms && !error && html`<${Busy}>Loading<//>`}
    ${found.length > 0 && html`<ul class="plain listing">${found.slice(0, SHOWN).map(row)}</ul>`}
    ${terms && !found.length && html`<p class="empty">${terms.length ? "No term matches." : isNew ? "Add documents first." : "There are no terms yet."}</p>`}
    ${found.length > SHOWN && html`<p class="faint">These are the first ${SHOWN}. Search to find the others.</p>`}
    ${edited && html`<${TermEditor} term=${edited} save=${(term) => replaceTerm(collection, edited.name, [term])} onClose=${() => setEdited()} />`}
    ${doomed && html`
      <${Confirmation} title="Remove ${doomed.name}?" verb="Remove" act=${() => replaceTerm(collection, doomed.name, [])} onClose=${() => setDoomed()}>
        Its other names will no longer find it. No document is changed.
      <//>`}`;
}

function TermEditor({ term, save, onClose }) {
  const [relations, setRelations] = useState(term.relations);
  const change = (index, field) => ({ target }) => setRelations(relations.with(index, { ...relations[index], [field]: target.value }));
  const { run, isBusy, error } = useAction(({ name, aliases, description }) => save({
    name: name.trim(),
    aliases: aliases.split("\n").map((alias) => alias.trim()).filter(Boolean),
    description: description.trim(),
    relations: relations.filter(({ target }) => target.trim()),
  }).then(onClose));
  return html`
    <${Dialog} title=${term.name ? `Edit ${term.name}` : "Add a term"} onClose=${onClose}>
      <form class="stack" onSubmit=${submitting(run)}>
        <label>Name <input name="name" required maxlength="300" autocomplete="off" defaultValue=${term.name} /></label>
        <label>Other names, one to a line <textarea name="aliases" rows="3" defaultValue=${term.aliases.join("\n")} /></label>
        <label>What it is <input name="description" autocomplete="off" defaultValue=${term.description} /></label>
        ${relations.map(({ relation, target }, index) => html`
          <div class="row relation">
            <select aria-label="Relation ${index + 1}" value=${relation} onChange=${change(index, "relation")}>
              ${RELATIONS.map((name) => html`<option value=${name}>${spelt(name)}</option>`)}
            </select>
            <input class="grow" aria-label="Related term ${index + 1}" value=${target} onInput=${change(index, "target")} />
            <${IconButton} icon="close" label="Remove relation ${index + 1}" onClick=${() => setRelations(relations.toSpliced(index, 1))} />
          </div>`)}
        <${Problem} error=${error} />
        <div class="row spread">
          <button type="button" class="quiet" onClick=${() => setRelations([...relations, { relation: RELATIONS[0], target: "" }])}>
            <${Icon} name="add" />Relate to a term
          </button>
          <button class="primary" disabled=${isBusy}>Save</button>
        </div>
      </form>
    <//>`;
}
