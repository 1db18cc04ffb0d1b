/** Keeps the view and the selection in the address, after its #, so that a link can share them. */

import { isOperation, NONE } from "./schema.js";

/** @import { State } from "./state.js" */

const SETTLE_MS = 150; // browsers limit how often the address may change

/**
 * Start-up can dwarf the work, so the page opens on the stretch in which the GPU was used.
 * @param {State} state
 */
function showGpuWork({ trace: { rows }, view }) {
  let [fromNs, toNs] = [Infinity, -Infinity];
  for (let row = 0; row < rows.kind.length; row++) {
    if (!isOperation(rows.kind[row])) continue;
    fromNs = Math.min(fromNs, rows.start[row]);
    toNs = Math.max(toNs, rows.end[row]);
  }
  const marginNs = (toNs - fromNs) * 0.03;
  if (fromNs < toNs) view.show(fromNs - marginNs, toNs + marginNs);
}

/** @param {State} state */
async function read(state) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const { run, rows } = state.trace;
  /** @param {string} name */
  const number = (name) => Number.parseInt(fields.get(name) ?? "");
  /** @type {(name: string, count: number) => number} */
  const index = (name, count) => (number(name) >= 0 && number(name) < count ? number(name) : NONE);

  await state.showPrediction(index("fix", run.predictions.length));
  state.finding = index("finding", run.findings.length);
  state.select(index("event", rows.kind.length));
  if (Number.isFinite(number("to") - number("from"))) state.view.show(number("from"), number("to"));
  else showGpuWork(state);
  state.announce("reveal");
}

/** @param {State} state */
function write({ trace, timeline, view, finding, row }) {
  const fix = trace.run.predictions.findIndex((prediction) => prediction === timeline.prediction);
  const values = { from: view.fromNs, to: view.toNs, finding, event: row, fix };
  const fields = Object.entries(values).filter(([, value]) => value !== NONE);
  const text = fields.map(([name, value]) => `${name}=${Math.round(value)}`).join("&");
  history.replaceState(null, "", `#${text}`);
}

/** @param {State} state */
export async function followAddress(state) {
  let timer = 0;
  state.on(["view", "selection", "timeline"], () => {
    clearTimeout(timer);
    timer = setTimeout(() => write(state), SETTLE_MS);
  });
  addEventListener("hashchange", () => read(state));
  await read(state);
}
