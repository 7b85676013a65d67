import { asBytes, page } from "./data.js";
import { element, faint, table } from "./dom.js";

// Pictures of a kernel's LDS under each lowering, all to one scale.

/**
 * @typedef {import("./data.js").Cell} Cell
 * @typedef {import("./data.js").Variable} Variable
 */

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

/** Gives each variable the shortest name that tells it from the others. @param {Variable[]} variables */
function distinctlyNamed(variables) {
  const short = (/** @type {string} */ name) => name.split("::").at(-1) ?? name;
  const names = variables.map(([name]) => name);
  return variables.map(([name, offset, size], position) => {
    const namesakes = names.filter((other) => short(other) === short(name));
    const number = names.slice(0, position + 1).filter((other) => other === name).length;
    const suffix = namesakes.filter((other) => other === name).length > 1 ? ` #${number}` : "";
    return /** @type {Variable} */ ([(namesakes.length > 1 ? name : short(name)) + suffix, offset, size]);
  });
}

/** @param {Cell} cell @param {number} scale The bytes of the full width. @param {Map<string, number>} hues */
function layoutPicture(cell, scale, hues) {
  const variables = distinctlyNamed(page.layouts[cell.layout] ?? []);
  const extent = extentOf(cell);
  const painted = (/** @type {HTMLElement} */ made, /** @type {string} */ name) => {
    // Steps of the golden angle keep any number of hues apart.
    if (!hues.has(name)) hues.set(name, 210 + hues.size * 137.5);
    made.style.background = `hsl(${hues.get(name)} 65% 76%)`;
    return made;
  };
  const box = (/** @type {Variable} */ [name, offset, size]) => {
    const made = element("div", { className: "variable", title: `${name}: ${size} bytes at ${offset}` }, name);
    made.style.left = `${(100 * offset) / extent}%`;
    made.style.width = `${(100 * size) / extent}%`;
    return painted(made, name);
  };
  const lanes = lanesOf(variables.filter(([, , size]) => size > 0));
  const bar = element(
    "div",
    { className: "extent" },
    ...(lanes.length ? lanes : [[]]).map((lane) => element("div", { className: "lane" }, ...lane.map(box))),
  );
  bar.style.width = `${(100 * extent) / scale}%`;
  const legend = variables.map(([name, offset, size]) => [
    element("span", {}, painted(element("span", { className: "swatch" }), name), name),
    `at ${offset}`,
    size > 0 ? asBytes(size) : "dynamic",
  ]);
  const note = variables.length === 0 && extent > 0 ? ", laid out by the back end" : "";
  return element(
    "figure",
    { className: "layout" },
    element("figcaption", {}, cell.lowering, faint(` ${asBytes(cell.lds)}${note}`)),
    bar,
    legend.length > 0 && Object.assign(table([], legend), { className: "legend" }),
  );
}

/** @param {Cell[]} cells */
export function layoutPictures(cells) {
  const scale = Math.max(0, ...cells.map(extentOf));
  const hues = new Map();
  const pictures = cells.filter((cell) => cell.lds !== undefined).map((cell) => layoutPicture(cell, scale, hues));
  return scale > 0 ? [element("h3", {}, "LDS layout"), ...pictures] : [];
}
