// Draws DELFT's evidence: the question's entities on the left, its best candidates on the right.

import { Quotation, SourceLink } from "../common/sources.js";
import { html } from "../common/view.js";
import { percent } from "../common/words.js";

const [WIDTH, LEFT, RIGHT, ROW] = [520, 175, 305, 34];
const [ENTITIES, CANDIDATES, LABEL, FAINTEST] = [7, 5, 19, 0.01];

const nameOf = (edge) => edge.entity || "the whole question";

function shortened(text) {
  const letters = [...text];
  return letters.length > LABEL ? `${letters.slice(0, LABEL - 1).join("")}…` : text;
}

export function EvidenceGraph({ candidates: all }) {
  const candidates = all.slice(0, CANDIDATES);
  const drawn = (candidate) => candidate.edges.filter((edge) => edge.weight >= FAINTEST);
  const entities = [...new Set(candidates.flatMap(drawn).map(nameOf))].slice(0, ENTITIES);
  const height = ROW * Math.max(entities.length, candidates.length);
  const level = (index, among) => (index + 0.5) * height / among.length;

  const edges = candidates.flatMap((candidate, rank) =>
    drawn(candidate).filter((edge) => entities.includes(nameOf(edge))).map((edge) => {
      const [from, to] = [level(entities.indexOf(nameOf(edge)), entities), level(rank, candidates)];
      const middle = (LEFT + RIGHT) / 2;
      return html`
        <path d="M${LEFT} ${from}C${middle} ${from} ${middle} ${to} ${RIGHT} ${to}" stroke-width=${1 + 6 * edge.weight} class=${rank ? "" : "best"}>
          <title>${nameOf(edge)} → ${candidate.name}: ${edge.weight.toFixed(2)}</title>
        </path>`;
    }));
  const node = (x, y, whole, label, attributes) => html`
    <g><title>${whole}</title><circle cx=${x} cy=${y} r="5" /><text y=${y} dominant-baseline="central" ...${attributes}>${label}</text></g>`;

  return html`
    <svg class="graph" viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="The graph that the list below describes">
      ${edges}
      ${entities.map((name, index) => node(LEFT, level(index, entities), name, shortened(name), { x: LEFT - 12, "text-anchor": "end" }))}
      ${candidates.map(({ name, probability }, rank) =>
        node(RIGHT, level(rank, candidates), name, `${shortened(name)} ${percent(probability)}`, { x: RIGHT + 12, class: rank ? "" : "best" }))}
    </svg>
    ${candidates.map((candidate) => html`<${Sentences} ...${candidate} />`)}`;
}

const Sentences = ({ name, probability, edges }) => html`
  <details>
    <summary>Sentences for ${name}, ${percent(probability)}</summary>
    ${edges.filter((edge) => edge.sentences.length).map(({ sentences: [first], ...edge }) => html`
      <${SourceLink} citation=${first}>
        <span class="faint">${edge.weight.toFixed(2)} from ${nameOf(edge)}</span>
        <${Quotation} citation=${first} around=${40} />
      <//>`)}
  </details>`;
