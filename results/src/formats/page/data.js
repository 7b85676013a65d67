// The data that html.rs puts into the page, and how its figures are written.

/**
 * @typedef {"pass" | "fail" | "skip" | "xfail" | "xpass" | "flaky" | "vanished"} Status
 * @typedef {[name: string, offset: number, size: number]} Variable
 * @typedef {[status: Status, lds: number | null, microseconds: number | null, registers: number | null]} Moment
 * @typedef {{ text: string, case?: [id: string, device: string], search?: string }} Item
 * @typedef {{ title: string, grave: boolean, items: Item[] }} List
 * @typedef {{ registers: number, scalar_registers?: number, spills: number, stack: number }} Resources
 * @typedef {{
 *   id: string, lowering: string, status: Status, cause?: string, message?: string, printed?: string,
 *   reason?: string, since?: string, rerun?: string, artifacts?: string, lds?: number,
 *   occupancy?: number, resources?: Resources, layout: number, timing?: { median_us: number, spread_us: number },
 *   accesses?: [what: string, source: string | null][], reduced?: string[],
 *   regressions?: string[], changes?: string[], history?: (Moment | null)[],
 * }} Cell
 * @typedef {{ name: string, suite: string, target: string, device: string, cells: Cell[] }} Row
 * @typedef {{ cell: Cell, row: Row }} Case
 * @typedef {{
 *   headline: string, good: boolean, totals: string, warning: string | null, counts: string[][],
 *   versions: Record<string, string>, runs: string[], lists: List[], baseline: string,
 *   lowerings: string[], layouts: Variable[][], rows: Row[],
 * }} Page
 */

/** @type {Page} */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {Cell} cell */
export function isUnexpected(cell) {
  return cell.status === "fail" || cell.status === "xpass" || cell.status === "flaky";
}

/** Lower for what a reader should see sooner. @param {Cell} cell */
export function urgency(cell) {
  return (isUnexpected(cell) ? 0 : 2) + (cell.regressions ? 0 : 1);
}

/** @param {Row} row */
function baselineOf(row) {
  return row.cells.find((cell) => cell.lowering === page.baseline);
}

/** @param {number | null | undefined} count */
export function asCount(count) {
  return String(count ?? "–");
}

/** @param {number | null | undefined} bytes */
export function asBytes(bytes) {
  return bytes == null ? "–" : `${bytes} B`;
}

/** @param {number | null | undefined} microseconds */
export function asTime(microseconds) {
  return microseconds == null ? "–" : `${microseconds.toFixed(1)} µs`;
}

/** @param {Cell} cell @param {Row} row */
export function ldsAgainstBaseline(cell, row) {
  const base = baselineOf(row)?.lds;
  if (cell.lds === undefined || base === undefined) return "–";
  return `${cell.lds > base ? "+" : ""}${cell.lds - base} B`;
}

/** @param {Cell} cell @param {Row} row */
export function timeAgainstBaseline(cell, row) {
  const base = baselineOf(row)?.timing?.median_us;
  return cell.timing && base ? `${(cell.timing.median_us / base).toFixed(2)}×` : "–";
}

/** What the grid can say about a case that passed. @type {Record<string, (cell: Cell, row: Row) => string>} */
export const MEASURES = {
  LDS: (cell) => (cell.lds === undefined ? cell.status : asBytes(cell.lds)),
  [`LDS against ${page.baseline}`]: ldsAgainstBaseline,
  registers: (cell) => asCount(cell.resources?.registers),
  spills: (cell) => asCount(cell.resources?.spills),
  stack: (cell) => asBytes(cell.resources?.stack),
  occupancy: (cell) => asCount(cell.occupancy),
  time: (cell) => asTime(cell.timing?.median_us),
  [`time against ${page.baseline}`]: timeAgainstBaseline,
};
