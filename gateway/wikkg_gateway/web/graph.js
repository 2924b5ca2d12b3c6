// Draws DELFT's evidence: the question's entities on the left, its best candidates on the right.

import { card, faint, html, quotation, source, svg } from "./dom.js";

const [WIDTH, LEFT, RIGHT, ROW] = [600, 185, 365, 34];
const [ENTITIES, CANDIDATES, LABEL, FAINTEST] = [7, 5, 19, 0.01];

const nameOf = (edge) => edge.entity || "the whole question";
const percent = (share) => `${Math.round(100 * share)}%`;

function shortened(text) {
  const letters = [...text];
  return letters.length > LABEL ? `${letters.slice(0, LABEL - 1).join("")}…` : text;
}

export function evidenceGraph(all) {
  const candidates = all.slice(0, CANDIDATES);
  const drawn = (candidate) => candidate.edges.filter((edge) => edge.weight >= FAINTEST);
  const entities = [...new Set(candidates.flatMap(drawn).map(nameOf))].slice(0, ENTITIES);
  const height = ROW * Math.max(entities.length, candidates.length);
  const level = (index, among) => (index + 0.5) * height / among.length;

  const edges = candidates.flatMap((candidate, rank) =>
    drawn(candidate).filter((edge) => entities.includes(nameOf(edge))).map((edge) => {
      const [from, to] = [level(entities.indexOf(nameOf(edge)), entities), level(rank, candidates)];
      const middle = (LEFT + RIGHT) / 2;
      return svg("path", {
        d: `M${LEFT} ${from}C${middle} ${from} ${middle} ${to} ${RIGHT} ${to}`,
        "stroke-width": 1 + 6 * edge.weight,
        class: rank === 0 && "best",
      }, svg("title", {}, `${nameOf(edge)} → ${candidate.name}: ${edge.weight.toFixed(2)}`));
    }));
  const node = (x, y, whole, label, attributes) => svg("g", {},
    svg("title", {}, whole),
    svg("circle", { cx: x, cy: y, r: 5 }),
    svg("text", { y, "dominant-baseline": "central", ...attributes }, label));

  return card("DELFT's evidence",
    svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "The graph that the list below describes" },
      edges,
      entities.map((name, index) =>
        node(LEFT, level(index, entities), name, shortened(name), { x: LEFT - 12, "text-anchor": "end" })),
      candidates.map(({ name, probability }, rank) =>
        node(RIGHT, level(rank, candidates), name, `${shortened(name)} ${percent(probability)}`,
          { x: RIGHT + 12, class: rank === 0 && "best" }))),
    candidates.map(sentences));
}

function sentences({ name, probability, edges }) {
  const cited = edges.filter((edge) => edge.sentences.length);
  return html("details", {},
    html("summary", { class: "faint" }, `Sentences for ${name}, ${percent(probability)}`),
    html("ul", {}, cited.map(({ sentences: [first], ...edge }) => html("li", {},
      faint(`${edge.weight.toFixed(2)} from ${nameOf(edge)}: `, source(first, first)),
      quotation(first, 0)))));
}
