// Making elements. Users' text goes only into text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Child[]} children */
export function present(children) {
  return children.flatMap((child) => child || []);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...present(children));
  return made;
}

/** @param {string[]} header @param {Child[][]} rows */
export function table(header, rows) {
  const line = (/** @type {Child[]} */ [first, ...rest]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...rest.map((cell) => element("td", {}, cell)));
  const head = element("tr", {}, ...header.map((title) => element("th", { scope: "col" }, title)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(line)));
}

/** @param {string} text */
export function faint(text) {
  return element("span", { className: "faint" }, text);
}

/** @param {string} status */
export function badge(status) {
  return element("span", { className: `badge ${status}` }, status);
}

/**
 * Makes `next` the one element of `group` at which the Tab key stops.
 * @param {HTMLElement} group @param {HTMLElement} next
 */
export function moveTabStop(group, next) {
  group.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  next.tabIndex = 0;
}
