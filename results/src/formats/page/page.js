// Draws the data that html.rs puts into the page. Users' text goes only into text nodes.

/**
 * @typedef {"pass" | "fail" | "skip" | "xfail" | "xpass" | "flaky"} Status
 * @typedef {[name: string, offset: number, size: number]} Variable
 * @typedef {[status: Status, lds: number | null, microseconds: number | null]} Moment
 * @typedef {{ title: string, grave: boolean, items: string[] }} List
 * @typedef {{
 *   id: string, lowering: string, status: Status, cause?: string, message?: string, printed?: string,
 *   reason?: string, since?: string, rerun?: string, artifacts?: string, lds?: number,
 *   occupancy?: number, layout: number, timing?: { median_us: number, spread_us: number },
 *   regressions?: string[], history?: (Moment | null)[],
 * }} Cell
 * @typedef {{ name: string, suite: string, target: string, device: string, cells: Cell[] }} Row
 * @typedef {{
 *   headline: string, good: boolean, totals: string, warning: string | null, counts: string[][],
 *   versions: Record<string, string>, runs: string[], lists: List[], baseline: string,
 *   lowerings: string[], layouts: Variable[][], rows: Row[],
 * }} Page
 * @typedef {Node | string | false | null | undefined} Child
 */

const ROWS_AT_ONCE = 200;
const MOST_LISTED = 200;
const STATUSES = ["pass", "fail", "skip", "xfail", "xpass", "flaky"];

/** @type {Page} */
const page = JSON.parse(part("data").textContent ?? "");

/** @param {string} id */
function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Child[]} children */
function present(children) {
  return children.flatMap((child) => child || []);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...present(children));
  return made;
}

/** @param {string[]} header @param {Child[][]} rows */
function table(header, rows) {
  const line = (/** @type {Child[]} */ [first, ...rest]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...rest.map((cell) => element("td", {}, cell)));
  const head = element("tr", {}, ...header.map((title) => element("th", { scope: "col" }, title)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(line)));
}

/** @param {string} text */
function faint(text) {
  return element("span", { className: "faint" }, text);
}

/** @param {Status} status */
function badge(status) {
  return element("span", { className: `badge ${status}` }, status);
}

/** @param {Cell} cell */
function isUnexpected(cell) {
  return cell.status === "fail" || cell.status === "xpass" || cell.status === "flaky";
}

/** @param {Row} row */
function baselineOf(row) {
  return row.cells.find((cell) => cell.lowering === page.baseline);
}

/** @param {number | null | undefined} bytes */
function asBytes(bytes) {
  return bytes == null ? "–" : `${bytes} B`;
}

/** @param {number | null | undefined} microseconds */
function asTime(microseconds) {
  return microseconds == null ? "–" : `${microseconds.toFixed(1)} µs`;
}

/** @param {Cell} cell @param {Row} row */
function ldsAgainstBaseline(cell, row) {
  const base = baselineOf(row)?.lds;
  if (cell.lds === undefined || base === undefined) return "–";
  return `${cell.lds > base ? "+" : ""}${cell.lds - base} B`;
}

/** @param {Cell} cell @param {Row} row */
function timeAgainstBaseline(cell, row) {
  const base = baselineOf(row)?.timing?.median_us;
  return cell.timing && base ? `${(cell.timing.median_us / base).toFixed(2)}×` : "–";
}

/** What the grid can say about a case that passed. @type {Record<string, (cell: Cell, row: Row) => string>} */
const MEASURES = {
  LDS: (cell) => (cell.lds === undefined ? cell.status : asBytes(cell.lds)),
  [`LDS against ${page.baseline}`]: ldsAgainstBaseline,
  time: (cell) => asTime(cell.timing?.median_us),
  [`time against ${page.baseline}`]: timeAgainstBaseline,
};

// The summary

/** @param {List} list */
function foldedList({ title, grave, items }) {
  const shown = items.slice(0, MOST_LISTED);
  if (items.length > shown.length) shown.push(`and ${items.length - shown.length} more`);
  return element(
    "details",
    { open: grave },
    element("summary", { className: grave ? "bad" : "" }, `${title} (${items.length})`),
    element("ul", {}, ...shown.map((item) => element("li", {}, item))),
  );
}

function drawSummary() {
  const [header = [], ...counts] = page.counts;
  const versions = Object.entries(page.versions).map(([name, version]) => `${name}: ${version}`);
  const lists = [...page.lists, { title: "Versions", grave: false, items: versions }];
  const previous = page.runs.length > 1 ? `, compared with ${page.runs.at(-2)}` : "";
  document.title = `wavecheck: ${page.headline}`;
  part("summary").append(
    element("h1", { className: page.good ? "good" : "bad" }, document.title),
    element("p", {}, page.totals, " ", faint(`Started ${page.runs.at(-1)}${previous}.`)),
    element("p", { className: "bad" }, page.warning),
    element(
      "div",
      { className: "overview" },
      table(header, counts),
      element("div", { className: "lists" }, ...lists.map(foldedList)),
    ),
  );
}

// The filters

/** @param {string} id @param {string} label @param {string[]} choices @param {boolean} hasAll */
function menu(id, label, choices, hasAll = true) {
  const options = choices.map((choice) => new Option(choice, choice));
  const select = element("select", { id }, hasAll && new Option("all", ""), ...options);
  part("filters").append(element("label", {}, faint(`${label} `), select));
  return select;
}

function drawFilters() {
  const values = (/** @type {"suite" | "target" | "device"} */ axis) =>
    [...new Set(page.rows.map((row) => row[axis]))].sort();
  const text = element("input", { id: "text", type: "search", placeholder: "Words in an id or a message" });
  text.ariaLabel = text.placeholder;
  part("filters").append(text);
  return {
    text,
    status: menu("status", "Status", ["not as expected", "regressed", ...STATUSES]),
    suite: menu("suite", "Suite", values("suite")),
    target: menu("target", "Target", values("target")),
    device: menu("device", "Device", values("device")),
    lowering: menu("lowering", "Lowering", page.lowerings),
    measure: menu("measure", "Show", Object.keys(MEASURES), false),
  };
}

/** Whether a case gets through the filters as they are now. @returns {(cell: Cell, row: Row) => boolean} */
function currentFilter() {
  const words = filters.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const [status, suite, target, device, lowering] = [
    filters.status,
    filters.suite,
    filters.target,
    filters.device,
    filters.lowering,
  ].map((select) => select.value);
  const hasStatus = (/** @type {Cell} */ cell) => {
    if (status === "not as expected") return isUnexpected(cell);
    return status === "regressed" ? cell.regressions !== undefined : cell.status === status;
  };
  return (cell, row) =>
    (!status || hasStatus(cell)) &&
    (!suite || row.suite === suite) &&
    (!target || row.target === target) &&
    (!device || row.device === device) &&
    (!lowering || cell.lowering === lowering) &&
    words.every((word) => `${cell.id} ${cell.cause ?? ""} ${cell.message ?? ""}`.toLowerCase().includes(word));
}

// The matrix

/** Lower for what a reader should see sooner. @param {Cell} cell */
function urgency(cell) {
  return (isUnexpected(cell) ? 0 : 2) + (cell.regressions ? 0 : 1);
}

/** @param {Cell} cell @param {Row} row @param {boolean} matches */
function cellButton(cell, row, matches) {
  const word = cell.status === "fail" ? (cell.cause ?? cell.status) : cell.status;
  const text = cell.status === "pass" ? MEASURES[filters.measure.value]?.(cell, row) : word;
  const button = element(
    "button",
    {
      className: `cell ${cell.status}${cell.regressions ? " regressed" : ""}${matches ? "" : " dimmed"}`,
      title: `${cell.id}: ${cell.status}`,
      ariaPressed: String(cell === selected),
      onclick: () => {
        part("matrix").querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
        button.ariaPressed = "true";
        drawDetail(cell, row);
      },
    },
    cell.regressions && "▲ ",
    text,
  );
  return button;
}

/** @param {number} most */
function drawMatrix(most) {
  const matches = currentFilter();
  const found = rows.filter((row) => row.cells.some((cell) => matches(cell, row)));
  const shown = found.slice(0, most);
  const used = new Set(shown.flatMap((row) => row.cells.map((cell) => cell.lowering)));
  const lowerings = page.lowerings.filter((name) => used.has(name));
  const lines = shown.map((row) => [
    element("span", {}, row.name, " ", faint(row.device)),
    ...lowerings.map((name) => {
      const cell = row.cells.find((each) => each.lowering === name);
      return cell && cellButton(cell, row, matches(cell, row));
    }),
  ]);
  const cases = found.reduce((sum, row) => sum + row.cells.filter((cell) => matches(cell, row)).length, 0);
  const more = element("button", { onclick: () => drawMatrix(most + ROWS_AT_ONCE) }, "Show more");
  part("matrix").replaceChildren(
    table([cases === 1 ? "1 case" : `${cases} cases`, ...lowerings], lines),
    element("p", { hidden: found.length <= most }, faint(`${most} of ${found.length} rows `), more),
  );
}

// The selected case

/** Variables that share bytes go into different lanes. @param {Variable[]} variables */
function lanesOf(variables) {
  /** @type {{ end: number, variables: Variable[] }[]} */
  const lanes = [];
  for (const variable of [...variables].sort((a, b) => a[1] - b[1])) {
    const [, offset, size] = variable;
    const lane = lanes.find(({ end }) => end <= offset) ?? { end: 0, variables: [] };
    if (lane.variables.length === 0) lanes.push(lane);
    lane.variables.push(variable);
    lane.end = offset + size;
  }
  return lanes.map((lane) => lane.variables);
}

/** @param {Cell} cell */
function extentOf(cell) {
  const variables = page.layouts[cell.layout] ?? [];
  return variables.reduce((end, [, offset, size]) => Math.max(end, offset + size), cell.lds ?? 0);
}

/** @param {Cell} cell @param {number} scale The bytes of the full width. @param {Map<string, number>} hues */
function layoutPicture(cell, scale, hues) {
  const variables = page.layouts[cell.layout] ?? [];
  const extent = extentOf(cell);
  const box = (/** @type {Variable} */ [name, offset, size]) => {
    // Steps of the golden angle keep any number of hues apart.
    if (!hues.has(name)) hues.set(name, 210 + hues.size * 137.5);
    const title = `${name}: ${size} bytes at ${offset}`;
    const made = element("div", { className: "variable", title }, name.split("::").at(-1));
    made.style.left = `${(100 * offset) / extent}%`;
    made.style.width = `${(100 * size) / extent}%`;
    made.style.background = `hsl(${hues.get(name)} 65% 76%)`;
    return made;
  };
  const lanes = lanesOf(variables.filter(([, , size]) => size > 0));
  const bar = element(
    "div",
    { className: "extent" },
    ...(lanes.length ? lanes : [[]]).map((lane) => element("div", { className: "lane" }, ...lane.map(box))),
  );
  bar.style.width = `${(100 * extent) / scale}%`;
  const notes = variables.filter(([, , size]) => size === 0).map(([name, at]) => `, dynamic ${name} at ${at}`);
  if (variables.length === 0 && extent > 0) notes.push(", laid out by the back end");
  const caption = element("figcaption", {}, cell.lowering, faint(` ${asBytes(cell.lds)}${notes.join("")}`));
  return element("figure", { className: "layout" }, caption, bar);
}

/** @param {Cell[]} cells */
function layoutPictures(cells) {
  const scale = Math.max(0, ...cells.map(extentOf));
  const hues = new Map();
  const pictures = cells.filter((cell) => cell.lds !== undefined).map((cell) => layoutPicture(cell, scale, hues));
  return scale > 0 ? [element("h3", {}, "LDS layout"), ...pictures] : [];
}

/** @param {Cell[]} cells @param {Row} row */
function loweringTable(cells, row) {
  const isTimed = cells.some((cell) => cell.timing);
  const against = `vs ${page.baseline}`;
  const lines = cells.map((cell) => [
    cell.lowering,
    badge(cell.status),
    asBytes(cell.lds),
    ldsAgainstBaseline(cell, row),
    String(cell.occupancy ?? "–"),
    ...(isTimed ? [asTime(cell.timing?.median_us), timeAgainstBaseline(cell, row)] : []),
  ]);
  const header = ["lowering", "status", "LDS", against, "groups/CU", ...(isTimed ? ["time", against] : [])];
  return Object.assign(table(header, lines), { id: "lowerings" });
}

/** @param {(Moment | null)[]} history */
function historyTable(history) {
  const lines = history.map((moment, run) => [
    page.runs[run],
    moment ? badge(moment[0]) : faint("no result"),
    asBytes(moment?.[1]),
    asTime(moment?.[2]),
  ]);
  return Object.assign(table(["run", "status", "LDS", "time"], lines.reverse()), { id: "history" });
}

/** @param {Cell} cell @param {Row} row */
function drawDetail(cell, row) {
  selected = cell;
  const cells = page.lowerings.flatMap((name) => row.cells.filter((each) => each.lowering === name));
  part("detail").replaceChildren(
    ...present([
      element("h2", {}, cell.id),
      element("p", {}, badge(cell.status), ` ${cell.cause ?? ""} on ${row.device}`),
      ...(cell.regressions ?? []).map((change) => element("p", { className: "bad" }, `▲ ${change}`)),
      cell.since && element("p", {}, cell.since),
      cell.reason && element("p", {}, `Expected to fail: ${cell.reason}`),
      cell.message && element("pre", { id: "message" }, cell.message),
      cell.printed && element("pre", { id: "printed", title: "What the kernels printed" }, cell.printed),
      cell.rerun && element("pre", { className: "command", title: "Runs this case again" }, cell.rerun),
      cell.artifacts && element("p", {}, faint("Files: "), cell.artifacts),
      ...layoutPictures(cells),
      element("h3", {}, "Lowerings"),
      loweringTable(cells, row),
      ...(cell.history ? [element("h3", {}, "History"), historyTable(cell.history)] : []),
    ]),
  );
}

const collator = new Intl.Collator("en", { numeric: true });
const rows = page.rows
  .map((row) => ({ row, rank: Math.min(...row.cells.map(urgency)) }))
  .sort((a, b) => a.rank - b.rank || collator.compare(a.row.name, b.row.name))
  .map(({ row }) => row);
/** @type {Cell | undefined} */
let selected;

drawSummary();
const filters = drawFilters();
part("filters").addEventListener("input", () => drawMatrix(ROWS_AT_ONCE));
const [mostUrgent] = [...(rows[0]?.cells ?? [])].sort((a, b) => urgency(a) - urgency(b));
if (rows[0] && mostUrgent) drawDetail(mostUrgent, rows[0]);
drawMatrix(ROWS_AT_ONCE);
