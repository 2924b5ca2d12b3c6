// Shows the queue of files: its totals, and what has become of each.

import { IconButton } from "../common/parts.js";
import { html } from "../common/view.js";
import { counted, percent, spelt } from "../common/words.js";
import { cancel, isPending, jobs, resume } from "./queue.js";

const [SHOWN, PROBLEMS_SHOWN] = [100, 3];
// What needs a user comes first.
const ORDER = ["clashing", "failed", "sending", "reading", "waiting", "cancelled", "done"];

export function progressOf({ state, sent, reading, outcomes }) {
  if (state === "sending") return `Sending, ${percent(sent)}`;
  if (state === "reading") return reading?.done < reading?.total ? `Reading scanned page ${reading.done + 1} of ${reading.total}` : "Reading";
  if (state === "clashing") return "A different file of this name is here already";
  if (state !== "done" && state !== "failed") return state;
  const counts = [...Map.groupBy(outcomes, spelt)];
  return counts.map(([outcome, all]) => outcomes.length > 1 ? `${all.length} ${outcome}` : outcome).join(", ") || state;
}

function Job({ job }) {
  const { id, state, problems = [] } = job;
  const button = (label, choice) => html`<button class="small" aria-label="${label}: ${id}" onClick=${() => resume([job], choice)}>${label}</button>`;
  return html`
    <li class="row wrap">
      <div class="grow">
        <strong>${id}</strong> <span class="faint sentence">${progressOf(job)}</span>
        ${!isPending(job) && problems.slice(0, PROBLEMS_SHOWN).map((problem) => html`<p class=${state === "failed" ? "bad" : "faint"}>${problem}</p>`)}
      </div>
      ${state === "clashing" && [button("Keep both", "keep"), button("Replace", "replace")]}
      ${(state === "failed" || state === "cancelled") && button("Retry")}
    </li>`;
}

export function Uploads() {
  const all = jobs.use();
  if (!all.length) return null;
  const inState = Object.groupBy(all, (job) => job.state);
  const { done = [], failed = [], clashing = [], cancelled = [] } = inState;
  const pending = all.filter(isPending).length;
  const totals = [
    `${done.length.toLocaleString("en")} of ${counted(all.length, "file")} added`,
    failed.length && `${failed.length} failed`,
    clashing.length && `${clashing.length} to decide`,
    cancelled.length && `${cancelled.length} cancelled`,
  ];
  const stopped = [...failed, ...cancelled];
  return html`
    <section class="uploads" aria-label="Files being added">
      <details open=${failed.length + clashing.length > 0}>
        <summary>
          <span role="status">${totals.filter(Boolean).join(", ")}</span>
          ${pending > 0 && html`<progress aria-hidden="true" max=${all.length} value=${all.length > 1 ? all.length - pending : undefined} />`}
        </summary>
        <ul class="plain" tabindex="0" aria-label="Each file">
          ${ORDER.flatMap((state) => inState[state] ?? []).slice(0, SHOWN).map((job) => html`<${Job} job=${job} />`)}
          ${all.length > SHOWN && html`<li class="faint">And ${all.length - SHOWN} more.</li>`}
        </ul>
        <div class="row">
          ${clashing.length > 1 && html`<button class="small" onClick=${() => resume(clashing, "replace")}>Replace all</button>`}
          ${stopped.length > 1 && html`<button class="small" onClick=${() => resume(stopped)}>Retry all</button>`}
        </div>
      </details>
      ${pending
        ? html`<button class="quiet small" onClick=${cancel}>Cancel</button>`
        : html`<${IconButton} icon="close" label="Clear this list" onClick=${() => jobs.set([])} />`}
    </section>`;
}
