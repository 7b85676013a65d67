import { asBytes, asCount, asTime, ldsAgainstBaseline, page, timeAgainstBaseline } from "./data.js";
import { badge, element, faint, part, present, table } from "./dom.js";
import { layoutPictures } from "./layout.js";

// Everything about the chosen case.

/** @param {import("./data.js").Cell[]} cells @param {import("./data.js").Row} row */
function loweringTable(cells, row) {
  const against = `vs ${page.baseline}`;
  /** Each has a title, a value, and what a case must have for the column to be worth its room.
   * @type {[string, (cell: import("./data.js").Cell) => Node | string, ("resources" | "timing")?][]} */
  const all = [
    ["lowering", (cell) => cell.lowering],
    ["status", (cell) => badge(cell.status)],
    ["LDS", (cell) => asBytes(cell.lds)],
    [against, (cell) => ldsAgainstBaseline(cell, row)],
    ["registers", (cell) => asCount(cell.resources?.registers), "resources"],
    ["scalar", (cell) => asCount(cell.resources?.scalar_registers), "resources"],
    ["spills", (cell) => asCount(cell.resources?.spills), "resources"],
    ["stack", (cell) => asBytes(cell.resources?.stack), "resources"],
    ["groups/CU", (cell) => asCount(cell.occupancy)],
    ["time", (cell) => asTime(cell.timing?.median_us), "timing"],
    [against, (cell) => timeAgainstBaseline(cell, row), "timing"],
  ];
  const columns = all.filter(([, , need]) => !need || cells.some((cell) => cell[need]));
  const lines = cells.map((cell) => columns.map(([, value]) => value(cell)));
  const header = columns.map(([title]) => title);
  return Object.assign(table(header, lines), { id: "lowerings" });
}

/** @param {(import("./data.js").Moment | null)[]} moments */
function historyTable(moments) {
  const lines = moments.map((moment, run) => [
    page.runs[run],
    moment ? badge(moment[0]) : faint("no result"),
    asBytes(moment?.[1]),
    asCount(moment?.[3]),
    asTime(moment?.[2]),
  ]);
  return Object.assign(table(["run", "status", "LDS", "registers", "time"], lines.reverse()), { id: "history" });
}

/** @param {[string, string | null]} access */
function accessEntry([what, source]) {
  return element("li", {}, what, source && element("code", {}, source));
}

/** @param {string} command */
function rerunBox(command) {
  const text = element("pre", { className: "command", title: "Runs this case again" }, command);
  const button = element("button", { id: "copy" }, "Copy");
  button.onclick = async () => {
    // A page that is served over plain HTTP has no clipboard, and leaves the copying to Ctrl-C.
    getSelection()?.selectAllChildren(text);
    await navigator.clipboard?.writeText(command);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  };
  return element("div", { className: "rerun" }, text, button);
}

/** @param {import("./data.js").Case} chosen */
function details({ cell, row }) {
  const cells = page.lowerings.flatMap((name) => row.cells.filter((each) => each.lowering === name));
  return present([
    element("h2", {}, cell.id),
    element("p", {}, badge(cell.status), ` ${cell.cause ?? ""} on ${row.device}`),
    ...(cell.regressions ?? []).map((change) => element("p", { className: "bad" }, `▲ ${change}`)),
    ...[...(cell.changes ?? []), ...(cell.reduced ?? [])].map((note) => element("p", {}, note)),
    cell.since && element("p", {}, cell.since),
    cell.reason && element("p", {}, `Expected to fail: ${cell.reason}`),
    cell.accesses && element("ul", { id: "accesses" }, ...cell.accesses.map(accessEntry)),
    cell.message && element("pre", { id: "message" }, cell.message),
    cell.printed && element("pre", { id: "printed", title: "What the kernels printed" }, cell.printed),
    cell.rerun && rerunBox(cell.rerun),
    cell.artifacts && element("p", {}, faint("Files: "), cell.artifacts),
    element("h3", {}, "Lowerings"),
    loweringTable(cells, row),
    ...layoutPictures(cells),
    ...(cell.history ? [element("h3", {}, "History"), historyTable(cell.history)] : []),
  ]);
}

/** @param {import("./data.js").Case | string} subject A case, or why there is none. */
export function drawDetail(subject) {
  part("detail").replaceChildren(...(typeof subject === "string" ? [faint(subject)] : details(subject)));
  part("detail").scrollTo(0, 0);
}
