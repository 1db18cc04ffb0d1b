/** The list of findings, and the text of the chosen one. */

import { button, byId, fill, make } from "./dom.js";
import * as format from "./format.js";

/** @import { Finding, Run, Site } from "./schema.js" */
/** @import { State } from "./state.js" */

/**
 * Findings put code between backticks.
 * @param {string} text
 */
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? make("code", part) : part));

/** @param {Site | null | undefined} site */
export function siteLine(site) {
  if (!site) return null;
  const context = site.source ?? (site.function !== site.label && site.function);
  const line = make("p.site", make("b", site.label), context && make("code", context));
  line.title = context || "";
  return line;
}

/**
 * @param {Run} run
 * @param {Finding} finding
 */
function worth(run, { severity, savingNs, costNs }) {
  if (severity === "error") return "error";
  if (savingNs) {
    const share = format.percent(savingNs / (run.endNs - run.startNs));
    return `saves ${format.duration(savingNs)} · ${share}`;
  }
  return costNs ? `took ${format.duration(costNs)}` : severity;
}

/**
 * @param {State} state
 * @param {Finding} finding
 * @param {number} index
 */
function listItem(state, finding, index) {
  const entry = button(
    `.${finding.severity}`,
    () => state.chooseFinding(index),
    make("span.worth", worth(state.trace.run, finding)),
    make("span.headline", ...prose(finding.headline)),
    make("span.id", finding.id),
  );
  entry.title = finding.headline;
  return make("li", entry);
}

/** @param {Finding} finding */
function article({ headline, site, count, detail, fix }) {
  const times = count > 1 && make("small", `${format.count(count)} times`);
  return make(
    "article",
    make("h2", ...prose(headline), times),
    siteLine(site),
    make("p", ...prose(detail)),
    fix && make("p.fix", make("b", "Fix: "), ...prose(fix)),
  );
}

/** @param {State} state */
export function showFindings(state) {
  const { findings, complete, gpu } = state.trace.run;
  const items = findings.map((finding, index) => listItem(state, finding, index));
  const isHealthy = findings.every((finding) => finding.severity === "info");
  const isPartial = !complete || !gpu;
  const verdict = `Nothing worth fixing${isPartial ? " in what was recorded" : ""}.`;
  fill(byId("finding-list"), isHealthy && make("li.healthy", verdict), ...items);

  // The articles lie on top of each other, so that choosing one does not move the timeline.
  const articles = findings.map(article);
  fill(byId("finding"), ...articles);
  function update() {
    items.forEach((item, index) => {
      item.ariaCurrent = String(index === state.finding);
      articles[index].classList.toggle("shown", index === Math.max(0, state.finding));
    });
    items[state.finding]?.scrollIntoView({ block: "nearest" });
  }
  byId("findings").classList.toggle("empty", !findings.length);
  state.on(["selection"], update);
  update();
}
