import { changeView } from "./address.js";
import { isUnexpected, MEASURES, page } from "./data.js";
import { element, faint, part } from "./dom.js";

// The controls that choose which cases are shown.

const STATUSES = ["pass", "fail", "skip", "xfail", "xpass", "flaky", "vanished"];
const AXES = /** @type {const} */ (["suite", "target", "device"]);

/** @param {string} id @param {string} label @param {string[]} choices @param {string} first */
function menu(id, label, choices, first = "all") {
  const options = choices.map((choice) => new Option(choice, choice));
  const select = element("select", { id }, new Option(first, ""), ...options);
  // What a cell shows does not change which case is chosen.
  select.oninput = () => changeView({ [id]: select.value, ...(id !== "measure" && { case: "", on: "" }) });
  return element("label", {}, faint(`${label} `), select);
}

export function drawFilters() {
  const values = (/** @type {(typeof AXES)[number]} */ axis) => [...new Set(page.rows.map((row) => row[axis]))].sort();
  const text = element("input", { id: "text", type: "search", placeholder: "Words or globs in an id or a message" });
  text.ariaLabel = text.placeholder;
  text.oninput = () => changeView({ text: text.value, case: "", on: "" }, "typing");
  const [usual, ...measures] = Object.keys(MEASURES);
  part("filters").append(
    text,
    menu("status", "Status", ["not as expected", "regressed", ...STATUSES]),
    menu("suite", "Suite", values("suite")),
    menu("target", "Target", values("target")),
    menu("device", "Device", values("device")),
    menu("lowering", "Lowering", page.lowerings),
    menu("measure", "Show", measures, usual),
  );
}

/** @param {import("./address.js").View} view */
export function setFilters(view) {
  for (const control of part("filters").querySelectorAll("input, select")) {
    Object.assign(control, { value: view[control.id] ?? "" });
  }
}

/** Whether a text has `word` in it, where `*` stands for anything and `?` for one character. @param {string} word */
function finder(word) {
  const escaped = word.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", ".");
  const pieces = escaped.split("*").map((piece) => new RegExp(piece, "gi"));
  return (/** @type {string} */ text) => {
    let from = 0;
    return pieces.every((piece) => {
      piece.lastIndex = from;
      const isThere = piece.test(text);
      from = piece.lastIndex;
      return isThere;
    });
  };
}

/**
 * @param {import("./address.js").View} view
 * @returns {(each: import("./data.js").Case) => boolean} Whether a case gets through its filters.
 */
export function filterOf(view) {
  const finders = (view.text ?? "").split(/\s+/).filter(Boolean).map(finder);
  return ({ cell, row }) => {
    const statuses = [cell.status, isUnexpected(cell) && "not as expected", cell.regressions && "regressed"];
    const texts = () => [cell.id, row.name, row.device, cell.cause ?? "", cell.message ?? ""];
    return (
      (!view.status || statuses.includes(view.status)) &&
      (!view.lowering || cell.lowering === view.lowering) &&
      AXES.every((axis) => !view[axis] || row[axis] === view[axis]) &&
      finders.every((isIn) => texts().some(isIn))
    );
  };
}
