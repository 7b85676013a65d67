import { addressOf } from "./address.js";
import { page } from "./data.js";
import { element, faint, moveTabStop, part, table } from "./dom.js";

// The top of the page: the verdict, the counts and the lists.

const MOST_LISTED = 200;

/** @param {import("./data.js").Item} item @param {number} position */
function listEntry({ text, case: [id = "", on = ""] = ["", ""], search = "" }, position) {
  const link = { href: addressOf({ case: id, on, text: search }), tabIndex: position === 0 ? 0 : -1 };
  return element("li", {}, id || search ? element("a", link, text) : text);
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
  const entry = /** @type {HTMLElement} */ (event.target).closest("li");
  const neighbour = { ArrowUp: entry?.previousElementSibling, ArrowDown: entry?.nextElementSibling }[event.key];
  const link = neighbour?.querySelector("a");
  if (!link || !entry?.parentElement) return;
  event.preventDefault();
  moveTabStop(entry.parentElement, link);
  link.focus();
}

/** @param {import("./data.js").List} list */
function foldedList({ title, grave, items }) {
  const shown = items.slice(0, MOST_LISTED);
  if (items.length > shown.length) shown.push({ text: `and ${items.length - shown.length} more` });
  return element(
    "details",
    { open: grave },
    element("summary", { className: grave ? "bad" : "" }, `${title} (${items.length})`),
    element("ul", { onkeydown: moveInList }, ...shown.map(listEntry)),
  );
}

export function drawSummary() {
  const [header = [], ...counts] = page.counts;
  const versions = Object.entries(page.versions).map(([name, version]) => ({ text: `${name}: ${version}` }));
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
