/** The switch between the recording and a predicted timeline. */

import { byId, fill, inputById, make } from "./dom.js";
import * as format from "./format.js";
import { NONE } from "./schema.js";

/** @import { Prediction, Run } from "./schema.js" */
/** @import { State } from "./state.js" */

/**
 * @param {Run} run
 * @param {Prediction} prediction
 */
function nameOf(run, prediction) {
  const finding = run.findings[prediction.finding];
  if (!finding) return "every warning fixed";
  return `${finding.id} fixed${finding.site ? ` at ${finding.site.label}` : ""}`;
}

/**
 * @param {Run} run
 * @param {Prediction} prediction
 */
function explanation(run, prediction) {
  const [before, after] = [run.endNs, prediction.endNs].map((ns) =>
    format.duration(ns - run.startNs),
  );
  const saving = prediction.savingNs && `That saves ${format.duration(prediction.savingNs)}. `;
  const tracer = `The replay also leaves out ${format.duration(run.tracerNs)} of tracing cost.`;
  return [
    make("b", "A prediction, not a recording. "),
    `With ${nameOf(run, prediction)}, the run takes ${after} instead of ${before}. `,
    saving || null,
    run.tracerNs > 0 && tracer,
  ];
}

/** @param {State} state */
export function listenToPrediction(state) {
  const { run } = state.trace;
  const toggle = inputById("predict");
  const menu = /** @type {HTMLSelectElement} */ (byId("fix"));
  const names = run.predictions.map((prediction) => nameOf(run, prediction));
  toggle.disabled = menu.disabled = !names.length;
  fill(menu, ...(names.length ? names : ["no fix to predict"]).map((name) => new Option(name)));

  const apply = () => state.showPrediction(toggle.checked ? menu.selectedIndex : NONE);
  toggle.addEventListener("change", apply);
  menu.addEventListener("change", () => {
    toggle.checked = true;
    apply();
  });

  state.on(["finding"], () => {
    const own = run.predictions.findIndex(({ finding }) => finding === state.finding);
    if (own >= 0) menu.selectedIndex = own;
  });

  state.on(["timeline"], () => {
    const { prediction } = state.timeline;
    toggle.checked = prediction !== null;
    byId("predicted").hidden = !prediction;
    if (!prediction) return;
    menu.selectedIndex = run.predictions.indexOf(prediction);
    fill(byId("predicted"), ...explanation(run, prediction));
  });
}
