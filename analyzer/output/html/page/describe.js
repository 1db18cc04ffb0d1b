/** A row in words, for the tooltip and the inspector. */

import * as format from "./format.js";
import { isCall, isOperation, Kind, KIND_NAMES, NONE } from "./schema.js";

/** @import { Fact } from "./dom.js" */
/** @import { Detail, Stack, Trace } from "./schema.js" */
/** @import { Timeline } from "./timeline.js" */

/**
 * @param {Trace} trace
 * @param {number} row
 */
export function titleOf({ run, rows }, row) {
  if (rows.merged[row]) return `${format.counted(rows.merged[row], "event")}, summarised`;
  return run.names[rows.name[row]] || "(no name)";
}

/**
 * @param {Trace} trace
 * @param {number} row
 * @returns {Detail}
 */
export const detailOf = ({ run, rows }, row) => run.details[rows.detail[row]] ?? {};

/**
 * The row itself if it is a call, or else the call that it came from, or NONE.
 * @param {Trace} trace
 * @param {number} row
 */
export const callOf = ({ rows }, row) => (isCall(rows.kind[row]) ? row : rows.partner[row]);

/**
 * @param {Trace} trace
 * @param {number} row
 * @returns {Stack | undefined}
 */
export const stackOf = (trace, row) =>
  trace.run.stacks[detailOf(trace, callOf(trace, row)).stack ?? NONE];

/**
 * @param {Trace} trace
 * @param {Timeline} timeline
 * @param {number} row
 * @returns {string[]} A few short lines.
 */
export function briefOf(trace, timeline, row) {
  const { run, rows } = trace;
  const length = format.duration(timeline.end[row] - timeline.start[row]);
  if (rows.merged[row]) {
    const busy = `${format.duration(rows.busy[row])} of work in ${length}`;
    return [busy, `The longest is ${run.names[rows.name[row]]}`];
  }
  const { bytes, kernel } = detailOf(trace, row);
  const lines = [
    [KIND_NAMES[rows.kind[row]], length, bytes && format.bytes(bytes)].filter(Boolean).join(" · "),
    kernel === undefined ? "" : run.names[kernel],
    stackOf(trace, row)?.site?.label ?? "",
  ];
  if (!timeline.prediction && isOperation(rows.kind[row])) {
    lines.push(`Waited for ${run.holds[rows.hold[row]].text}`);
  } else if (!timeline.prediction && rows.kind[row] === Kind.BLOCKED_CALL) {
    lines.push(`Blocked on the GPU for ${format.duration(rows.delay[row])}`);
  }
  return lines.filter(Boolean);
}

/** @param {number[] | undefined} sizes */
const shape = (sizes) =>
  sizes
    ?.map(format.count)
    .join(" × ")
    .replace(/( × 1)+$/, "");

/**
 * @param {Trace} trace
 * @param {number} row
 * @returns {Fact[]}
 */
function detailFacts(trace, row) {
  const { run, rows } = trace;
  const detail = detailOf(trace, row);
  const { bytes = 0, occupancy, registers, sharedBytes = 0, dramBasis } = detail;
  const lengthNs = rows.end[row] - rows.start[row];
  /** @param {number} size */
  const moved = (size) =>
    format.bytes(size) + (lengthNs ? ` at ${format.rate((size / lengthNs) * 1e9)}` : "");
  const isTransfer = isOperation(rows.kind[row]) || rows.kind[row] === Kind.MIGRATION;
  const resources = [
    registers && `${registers} registers`,
    sharedBytes && `${format.bytes(sharedBytes)} shared`,
  ];
  return [
    ["Kernel", run.names[detail.kernel ?? NONE]],
    ["Stream", run.lanes[detail.stream ?? NONE]?.label],
    ["Result", detail.result ? `error ${detail.result}` : null],
    ["Size", bytes > 0 && (isTransfer ? moved(bytes) : format.bytes(bytes))],
    ["Grid", detail.grid && `${shape(detail.grid)}, blocks of ${shape(detail.block)}`],
    ["Resources", resources.filter(Boolean).join(", ")],
    [
      "Occupancy",
      occupancy && `${format.percent(occupancy.share)} at most, limited by ${occupancy.limit}`,
    ],
    [
      "Fills",
      occupancy &&
        (occupancy.waves < 1
          ? `${format.percent(occupancy.waves)} of the GPU`
          : `the GPU ${occupancy.waves.toFixed(1)} times`),
    ],
    ["DRAM", dramBasis && `${moved(rows.dram[row])} (${dramBasis})`],
    ["Note", detail.remark],
  ];
}

/**
 * @param {Trace} trace
 * @param {Timeline} timeline
 * @param {number} row
 * @returns {Fact[]}
 */
export function factsOf(trace, timeline, row) {
  const { run, rows } = trace;
  /** @param {{start: Float64Array, end: Float64Array}} times */
  const when = ({ start, end }) =>
    `${format.duration(end[row] - start[row])}, from ${format.moment(start[row], 1000)}`;
  /** @type {Fact[]} */
  const times = [
    ["Predicted", timeline.prediction && when(timeline)],
    [timeline.prediction ? "Recorded" : "Time", when(rows)],
  ];
  if (!rows.merged[row]) return [...times, ...detailFacts(trace, row)];
  return [
    ...times,
    ["Work", format.duration(rows.busy[row])],
    ["Longest", run.names[rows.name[row]]],
  ];
}
