// The filters and the chosen case live in the address, so that a view can be shared and Back works.

/** @typedef {Record<string, string>} View */

/** @returns {View} */
export function currentView() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {View} view */
export function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

/** The kind of the last change, if more of its kind are to share its step in the history. */
let lastGesture = "";

/**
 * Changes the view. Typing a word or holding an arrow key is one `gesture`, which one Back undoes.
 * @param {View} changes @param {string} gesture
 */
export function changeView(changes, gesture = "") {
  const address = addressOf({ ...currentView(), ...changes });
  if (gesture && gesture === lastGesture) history.replaceState(null, "", address);
  else if (address !== location.hash) history.pushState(null, "", address);
  lastGesture = gesture;
  dispatchEvent(new Event("viewchange"));
}

/** Calls `draw` now, and whenever the view changes. @param {(view: View) => void} draw */
export function followView(draw) {
  addEventListener("viewchange", () => draw(currentView()));
  addEventListener("popstate", () => {
    lastGesture = "";
    draw(currentView());
  });
  draw(currentView());
}
