/** What the reader has chosen. Controls change it, and views listen to it. */

import { waitsOfFinding, waitsOfRow } from "./waits.js";
import { NONE } from "./schema.js";
import { predictedTimeline, recordedTimeline } from "./timeline.js";
import { Viewport } from "./viewport.js";

/** @import { Trace } from "./schema.js" */
/** @import { Timeline } from "./timeline.js" */

/** @typedef {"view" | "timeline" | "selection" | "finding" | "emphasis" | "pointer" | "reveal"} Topic */

/** In lengths of the work that waited, which must stay wide enough to see. */
const LONGEST_WAIT_SHOWN = 20;

export class State {
  #listeners = new EventTarget();
  #wantedPrediction = NONE;

  /** The selected row, and the finding whose worst instance is drawn. */
  row = NONE;
  finding = NONE;
  hovered = NONE;

  /** @type {?number} Where keys zoom: the pointer's share of the chart's width, while over it. */
  pointerShare = null;

  /** @type {?{fromNs: number, toNs: number}} */
  measure = null;

  /** @type {?Uint8Array} 1 for each row that stands out; null when all do. */
  emphasis = null;

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.recorded = this.timeline = recordedTimeline(trace);
    const { startNs, endNs, predictions } = trace.run;
    const lastNs = Math.max(endNs, ...predictions.map((prediction) => prediction.endNs));
    this.view = new Viewport(startNs, lastNs, () => this.announce("view"));
  }

  /**
   * @param {Topic[]} topics
   * @param {() => void} listener
   */
  on(topics, listener) {
    for (const topic of topics) this.#listeners.addEventListener(topic, listener);
  }

  /** @param {Topic} topic */
  announce(topic) {
    this.#listeners.dispatchEvent(new Event(topic));
  }

  /** What waited for what, for the selected row or else the chosen finding. */
  waits() {
    if (this.row !== NONE) return waitsOfRow(this.trace, this.timeline, this.row);
    return waitsOfFinding(this.trace, this.timeline, this.trace.run.findings[this.finding]);
  }

  /** @param {number} row */
  select(row) {
    this.row = row;
    this.announce("selection");
  }

  /**
   * Selects a row, and moves the view only if the row starts out of sight or is too small to see.
   * @param {number} row
   */
  goTo(row) {
    this.select(row);
    const { view, timeline } = this;
    const [startNs, endNs] = [timeline.start[row], timeline.end[row]];
    if (endNs > startNs && endNs - startNs < view.spanNs / 1000) {
      view.frame(startNs, endNs, 10);
    } else if (startNs < view.fromNs || startNs > view.timeAt(0.98)) {
      const middle = startNs + Math.min(endNs - startNs, view.spanNs / 2) / 2;
      view.glideTo(middle - view.spanNs / 2, middle + view.spanNs / 2);
    }
    this.announce("reveal");
  }

  /**
   * Goes to a finding's worst instance, in the recording, where its waits are.
   * @param {number} finding
   */
  chooseFinding(finding) {
    this.showPrediction(NONE);
    this.finding = finding;
    this.select(NONE);
    this.announce("finding");
    this.frameSelection();
  }

  frameSelection() {
    const { subjects, arrows } = this.waits();
    if (!subjects.length) return;
    const fromNs = Math.min(...subjects.map((row) => this.timeline.start[row]));
    const toNs = Math.max(...subjects.map((row) => this.timeline.end[row]));
    if (this.row === NONE) {
      const sinceNs = Math.min(fromNs, ...arrows.map((arrow) => arrow.sinceNs ?? fromNs));
      const firstNs = Math.max(sinceNs, fromNs - LONGEST_WAIT_SHOWN * (toNs - fromNs));
      // Its neighbours show the pattern, but near the run's end the room would all go to the left.
      const aroundNs = Math.min(toNs - fromNs, this.view.maxNs - toNs);
      this.view.frame(firstNs - aroundNs, toNs + aroundNs, 0.06);
    } else {
      this.view.frame(fromNs, toNs, 0.25);
    }
    this.announce("reveal");
  }

  /** @param {number} index Of Run.predictions, or NONE for the recording. */
  async showPrediction(index) {
    this.#wantedPrediction = index;
    const timeline = index === NONE ? this.recorded : await predictedTimeline(this.trace, index);
    if (index !== this.#wantedPrediction || timeline === this.timeline) return;
    const shiftNs = this.#shiftTo(timeline);
    this.timeline = timeline;
    this.hovered = NONE;
    this.measure = null;
    this.announce("timeline");
    this.view.show(this.view.fromNs + shiftNs, this.view.toNs + shiftNs);
    this.announce("reveal");
  }

  /**
   * How far the view must move to keep showing the same work: the selection if that is in sight,
   * or else the first row that is.
   * @param {Timeline} next
   */
  #shiftTo(next) {
    const { start, lanes } = this.timeline;
    /** @param {number} row */
    const isInSight = (row) => start[row] >= this.view.fromNs && start[row] <= this.view.toNs;
    const isZoomedIn = this.view.spanNs < (this.view.maxNs - this.view.minNs) / 4;
    let anchors = isZoomedIn ? this.waits().subjects.filter(isInSight) : [];
    if (!anchors.length) {
      const streams = lanes.filter((lane) => lane.type === "stream");
      anchors = streams.flatMap((lane) => lane.strips[0]?.rows.find(isInSight) ?? []);
    }
    const [anchor] = anchors.sort((a, b) => start[a] - start[b]);
    return anchor === undefined ? 0 : next.start[anchor] - start[anchor];
  }
}
