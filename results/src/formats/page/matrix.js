import { changeView } from "./address.js";
import { isUnexpected, MEASURES, page } from "./data.js";
import { element, faint, moveTabStop, part, table } from "./dom.js";

// The grid of cases, with a column for each lowering.

/**
 * @typedef {import("./data.js").Case} Case
 * @typedef {import("./data.js").Row} Row
 * @typedef {{ rows: Row[], matches: (each: Case) => boolean, measure: string }} Grid
 */

const ROWS_AT_ONCE = 200;

/** The buttons that are drawn. @type {Map<import("./data.js").Cell, HTMLButtonElement>} */
const buttons = new Map();

/** @param {Case} each @param {Grid} grid */
function cellButton({ cell, row }, { matches, measure }) {
  const word = cell.status === "fail" ? (cell.cause ?? cell.status) : cell.status;
  const text = cell.status === "pass" ? (MEASURES[measure] ?? MEASURES.LDS)?.(cell, row) : word;
  const choose = (/** @type {string} */ gesture) => changeView({ case: cell.id, on: row.device }, gesture);
  const button = element(
    "button",
    {
      className: `cell ${cell.status}${cell.regressions ? " regressed" : ""}${matches({ cell, row }) ? "" : " dimmed"}`,
      title: `${cell.id}: ${cell.status}`,
      ariaPressed: "false",
      tabIndex: -1,
      // A click that no pointer made comes from an arrow key.
      onclick: (event) => choose(event.detail === 0 ? "arrows" : ""),
      onkeydown: moveInGrid,
    },
    cell.regressions && "▲ ",
    text,
  );
  buttons.set(cell, button);
  return button;
}

/** Chooses the next case in an arrow's direction. @param {KeyboardEvent} event */
function moveInGrid(event) {
  const [down, right] =
    { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  const start = /** @type {HTMLElement} */ (event.target).closest("td");
  if (down === undefined || right === undefined || !start || event.altKey) return;
  event.preventDefault();
  const [lines, first] = [start.closest("table")?.rows, start.closest("tr")?.rowIndex ?? 0];
  for (let steps = 1; ; steps++) {
    const place = lines?.[first + steps * down]?.cells[start.cellIndex + steps * right];
    const button = place?.querySelector("button");
    button?.focus();
    button?.click();
    if (button || !place) return;
  }
}

/** The baseline, then the lowerings that need attention, so that a narrow window shows those. @param {Row[]} rows */
function columnsOf(rows) {
  const cells = rows.flatMap((row) => row.cells);
  const urgent = cells.filter((cell) => isUnexpected(cell) || cell.regressions).map((cell) => cell.lowering);
  const used = new Set(cells.map((cell) => cell.lowering));
  return [...new Set([page.baseline, ...urgent, ...page.lowerings])].filter((name) => used.has(name));
}

/** Draws the first rows, and the row of the `chosen` case wherever it is. @param {Grid} grid @param {Case} [chosen] */
export function drawMatrix(grid, chosen, most = ROWS_AT_ONCE) {
  const { rows, matches } = grid;
  const shown = rows.filter((row, position) => position < most || row === chosen?.row);
  const lowerings = columnsOf(shown);
  buttons.clear();
  const lines = shown.map((row) => [
    element("span", {}, row.name, " ", faint(row.device)),
    ...lowerings.map((name) => {
      const cell = row.cells.find((each) => each.lowering === name);
      return cell && cellButton({ cell, row }, grid);
    }),
  ]);
  const cases = rows.reduce((sum, row) => sum + row.cells.filter((cell) => matches({ cell, row })).length, 0);
  const more = element("button", { onclick: () => drawMatrix(grid, pressed, most + ROWS_AT_ONCE) }, "Show more");
  part("matrix").replaceChildren(
    table([cases === 1 ? "1 case" : `${cases} cases`, ...lowerings], lines),
    element("p", { hidden: rows.length > 0 }, "No case matches."),
    element("p", { hidden: rows.length <= most }, faint(`${shown.length} of ${rows.length} rows `), more),
  );
  press(chosen);
}

/** @type {Case | undefined} */
let pressed;

/** Marks a case as the chosen one. @param {Case} [chosen] @returns Its button, if that is drawn. */
export function press(chosen) {
  const button = chosen && buttons.get(chosen.cell);
  pressed = chosen;
  part("matrix").querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
  button?.setAttribute("aria-pressed", "true");
  if (button) moveTabStop(part("matrix"), button);
  return button;
}
