// How numbers, names and places are put to a user.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const fileName = (id) => id.split("/").filter(Boolean).at(-1) ?? id;

export const folderOf = (path) => typeof path === "string" ? path.split("/").slice(0, -1).join("/") : "";

export const percent = (share) => `${Math.round(100 * share)}%`;

// RELATION_PART_OF is "part of".
export const spelt = (constant) => constant.replace(/^[A-Z]+_/, "").replaceAll("_", " ").toLowerCase();

export function bytes(size) {
  const [unit, scale] = size < 1e6 ? ["kB", 1e3] : ["MB", 1e6];
  return `${Math.max(1, Math.round(size / scale)).toLocaleString("en")} ${unit}`;
}

export function placeOf({ part, sheet, page, heading, row }) {
  const named = [part, sheet, page && `page ${page}`, heading !== sheet && heading, row && `row ${row}`];
  return named.filter(Boolean).join(" · ");
}
