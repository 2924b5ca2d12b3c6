// Offers the things that a word of the question may mean.

import { html } from "../common/view.js";

const OFFERED = 4;

export function Senses({ mention, turn, change }) {
  const ids = mention.senses.map(({ entity }) => entity.id);
  const choose = (id) => change({ senses: [...turn.senses.split(" ").filter((each) => each && !ids.includes(each)), id].join(" ") });
  // By id, so that they keep their places when one is chosen.
  const offered = mention.senses.slice(0, OFFERED).map(({ entity }) => entity).sort((one, other) => one.id.localeCompare(other.id));
  return offered.length > 1 && html`
    <div class="row wrap" role="group" aria-label="Meaning of ${mention.text}">
      <span class="faint">“${mention.text}” means</span>
      ${offered.map(({ id, label, description }) => html`
        <button key=${id} class="chip" aria-pressed=${mention.pinned && id === mention.entity.id} onClick=${() => choose(id)}>
          ${description || label}
        </button>`)}
    </div>`;
}
