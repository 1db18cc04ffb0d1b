/** Builds elements. Strings always become text nodes, so a trace's names are never markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {Element} parent
 * @param {...Child} children Empty ones are left out.
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @param {string} selector A tag and its classes: "span.badge.error".
 * @param {...Child} children
 */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

/**
 * @param {string} selector
 * @param {() => void} action
 * @param {...Child} children
 */
export function button(selector, action, ...children) {
  const element = make(`button${selector}`, ...children);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("i.swatch");
  element.style.background = colour;
  return element;
}

/** @typedef {[term: string, value: Child]} Fact */

/** @param {Fact[]} facts Those with an empty value are left out. */
export const factItems = (facts) =>
  facts.flatMap(([term, value]) => (value ? [make("dt", term), make("dd", value)] : []));

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
