/** The search box and the critical-path switch, both of which make some rows stand out. */

import { byId, inputById } from "./dom.js";
import * as format from "./format.js";
import { NONE } from "./schema.js";
import { sortByStart } from "./sorted.js";

/** @import { Trace } from "./schema.js" */
/** @import { State } from "./state.js" */

/**
 * The rows whose name, full name or source line holds the text, in any case.
 * @param {Trace} trace
 * @param {string} query
 */
function findRows({ run, rows }, query) {
  const needle = query.toLowerCase();
  /** @param {string | undefined} text */
  const holds = (text) => Number(text?.toLowerCase().includes(needle) ?? false);
  const names = Uint8Array.from(run.names, holds);
  const details = Uint8Array.from(
    run.details,
    ({ fullName = NONE, stack = NONE }) => names[fullName] || holds(run.stacks[stack]?.site?.label),
  );
  const found = new Int32Array(rows.name.length);
  let count = 0;
  for (let row = 0; row < found.length; row++) {
    if (names[rows.name[row]] || (rows.detail[row] !== NONE && details[rows.detail[row]])) {
      if (!rows.merged[row]) found[count++] = row;
    }
  }
  return found.slice(0, count);
}

/** @param {State} state */
export function listenToSearch(state) {
  const [box, critical] = [inputById("search"), inputById("critical")];
  const { run, rows } = state.trace;
  /** @type {?Int32Array} */
  let matches = null;

  /** @param {Int32Array} found */
  function tally(found, position = NONE) {
    const { start, end } = state.timeline;
    const totalNs = found.reduce((sum, row) => sum + end[row] - start[row], 0);
    const count = `${format.count(found.length)} match${found.length === 1 ? "" : "es"}`;
    const place = position === NONE ? "" : `${format.count(position + 1)} of `;
    const text = found.length ? `${place}${count}, ${format.duration(totalNs)}` : "No match";
    return run.mergedCount ? `${text} (blocks are not searched)` : text;
  }

  function update() {
    const query = box.value.trim();
    critical.disabled = state.timeline.prediction !== null;
    const isCritical = critical.checked && !critical.disabled;
    matches = query ? findRows(state.trace, query) : null;
    if (matches && isCritical) matches = matches.filter((row) => rows.critical[row]);
    state.emphasis = isCritical ? new Uint8Array(rows.critical) : null;
    if (matches) {
      state.emphasis = new Uint8Array(rows.name.length);
      for (const row of matches) state.emphasis[row] = 1;
    }
    byId("matches").textContent = matches ? tally(matches) : "";
    state.announce("emphasis");
  }

  /** @param {number} direction 1 or -1. */
  function step(direction) {
    if (!matches?.length) return;
    sortByStart(matches, state.timeline);
    const current = matches.indexOf(state.row);
    const firstAhead = matches.findIndex((row) => state.timeline.end[row] >= state.view.fromNs);
    const wanted = current < 0 ? Math.max(0, firstAhead) : current + direction;
    const position = (wanted + matches.length) % matches.length;
    state.goTo(matches[position]);
    byId("matches").textContent = tally(matches, position);
  }

  box.addEventListener("input", update);
  critical.addEventListener("change", update);
  state.on(["timeline"], update);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    box.value = "";
    update();
    byId("chart").focus();
  });
}
