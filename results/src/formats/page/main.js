import { addressOf, followView } from "./address.js";
import { page, urgency } from "./data.js";
import { drawDetail } from "./detail.js";
import { part } from "./dom.js";
import { drawFilters, filterOf, setFilters } from "./filters.js";
import { drawMatrix, press } from "./matrix.js";
import { drawSummary } from "./summary.js";

// Draws the view that the address names.

const collator = new Intl.Collator("en", { numeric: true });
const sortedRows = page.rows
  .map((row) => ({ row, rank: Math.min(...row.cells.map(urgency)) }))
  .sort((a, b) => a.rank - b.rank || collator.compare(a.row.name, b.row.name))
  .map(({ row }) => row);

/** The address of the grid as it is drawn, without the chosen case. */
let drawnGrid = "";

/** @param {import("./data.js").Row[]} rows */
function casesOf(rows) {
  return rows.flatMap((row) => row.cells.map((cell) => ({ cell, row })));
}

/** @param {import("./address.js").View} view */
function drawView(view) {
  const matches = filterOf(view);
  const rows = sortedRows.filter((row) => row.cells.some((cell) => matches({ cell, row })));
  const column = (/** @type {import("./data.js").Cell} */ cell) => page.lowerings.indexOf(cell.lowering);
  const [mostUrgent] = casesOf(rows.slice(0, 1))
    .filter(matches)
    .sort((a, b) => urgency(a.cell) - urgency(b.cell) || column(a.cell) - column(b.cell));
  const isNamed = (/** @type {import("./data.js").Case} */ { cell, row }) =>
    cell.id === view.case && (!view.on || row.device === view.on);
  const chosen = view.case ? casesOf(rows).find(isNamed) : mostUrgent;

  const grid = addressOf({ ...view, case: "", on: "" });
  if (grid !== drawnGrid || !press(chosen)) {
    drawMatrix({ rows, matches, measure: view.measure ?? "" }, chosen);
    part("matrix").scrollTo(0, 0);
  }
  drawnGrid = grid;
  setFilters(view);
  press(chosen)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  drawDetail(chosen ?? (view.case ? `${view.case} is not among the cases shown.` : "No case matches."));
}

drawSummary();
drawFilters();
followView(drawView);
