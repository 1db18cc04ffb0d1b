/** Reads the blocks that block.c wrote into the page. */

/** @import { Rows, Run, Trace } from "./schema.js" */

/**
 * @param {string} name
 * @returns {Promise<Response>} The block's bytes, inflated.
 */
async function openBlock(name) {
  const text = document.getElementById(`data-${name}`)?.textContent;
  if (!text) throw new Error(`its "${name}" block is missing`);
  const { body } = await fetch(`data:;base64,${text}`);
  return new Response(body?.pipeThrough(new DecompressionStream("deflate")));
}

/**
 * Decodes zigzag varints. Values pass 32 bits, so this multiplies where C would shift.
 * @template {Float64Array | Int32Array} Column
 * @param {string} name
 * @param {{new (count: number): Column}} Type
 * @returns {Promise<Column>}
 */
async function loadColumn(name, Type) {
  const bytes = new Uint8Array(await (await openBlock(name)).arrayBuffer());
  const column = new Type(Number(document.getElementById(`data-${name}`)?.dataset.count));
  for (let index = 0, at = 0; at < bytes.length; index++) {
    let byte = bytes[at++];
    const isNegative = byte & 1;
    let value = (byte & 0x7f) >> 1;
    for (let scale = 64; byte & 0x80; scale *= 128) {
      byte = bytes[at++];
      value += (byte & 0x7f) * scale;
    }
    column[index] = isNegative ? -value - 1 : value;
  }
  return column;
}

/** @param {string} name */
const loadIndices = (name) => loadColumn(name, Int32Array);

/** @param {string} name */
const loadAmounts = (name) => loadColumn(name, Float64Array);

/** @param {string} name A column of differences. */
async function loadSums(name) {
  const column = await loadAmounts(name);
  for (let index = 1; index < column.length; index++) column[index] += column[index - 1];
  return column;
}

/** @param {string} name A column of distances to other rows, in which 0 is none. */
async function loadReferences(name) {
  const column = await loadIndices(name);
  for (let row = 0; row < column.length; row++) column[row] = column[row] ? row + column[row] : -1;
  return column;
}

/** @returns {Promise<Rows>} */
async function loadRows() {
  const [start, end] = await Promise.all([loadSums("start"), loadAmounts("duration")]);
  for (let row = 0; row < end.length; row++) end[row] += start[row];
  return {
    start,
    end,
    lane: await loadIndices("lane"),
    kind: await loadIndices("kind"),
    name: await loadIndices("name"),
    detail: await loadIndices("detail"),
    partner: await loadReferences("partner"),
    awaited: await loadReferences("awaited"),
    via: await loadReferences("via"),
    hold: await loadIndices("hold"),
    delay: await loadAmounts("delay"),
    unexplained: await loadAmounts("unexplained"),
    critical: await loadIndices("critical"),
    dram: await loadAmounts("dram"),
    merged: await loadIndices("merged"),
    busy: await loadAmounts("busy"),
    kernelBusy: await loadAmounts("kernel_busy"),
    copied: await loadAmounts("copied"),
  };
}

/** @returns {Promise<Trace>} */
export async function loadTrace() {
  /** @type {Run} */
  const run = await (await openBlock("run")).json();
  const series = run.series.map(async (info, index) => ({
    ...info,
    times: await loadSums(`series-${index}-times`),
    values: await loadSums(`series-${index}-values`),
  }));
  return { run, series: await Promise.all(series), rows: await loadRows() };
}

/**
 * The predicted times of calls and operations. Other rows keep their recorded ones.
 * @param {Rows} rows
 * @param {number} index Of Run.predictions.
 */
export async function loadPrediction(rows, index) {
  const start = await loadSums(`prediction-${index}-shift`);
  const end = await loadAmounts(`prediction-${index}-growth`);
  for (let row = 0; row < start.length; row++) {
    end[row] += rows.end[row] + start[row];
    start[row] += rows.start[row];
  }
  return { start, end };
}
