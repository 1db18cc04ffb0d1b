/** Figures as the report prints them. */

/**
 * Three significant digits, in the largest unit that keeps the value above 1.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= step - 0.5; unit++) value /= step;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];

/** @param {number} ns */
export const duration = (ns) => scaled(ns, 1000, TIME_UNITS);

/** @param {number} size */
export const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);

/** @param {number} bytesPerSecond */
export const rate = (bytesPerSecond) =>
  scaled(bytesPerSecond, 1000, ["B/s", "kB/s", "MB/s", "GB/s"]);

/** @param {number} value */
export const count = (value) => value.toLocaleString("en-US");

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} share From 0 to 1. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(share !== 0 && Math.abs(share) < 0.0995 ? 1 : 0)}%`;
}

/**
 * A moment, with as many digits as tell it from one `stepNs` away.
 * @param {number} ns
 * @param {number} stepNs
 * @param {number} [sizeNs] Chooses the unit, so that a row of moments can share one.
 */
export function moment(ns, stepNs, sizeNs = ns) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, sizeNs)) / 3));
  const decimals = Math.max(0, unit * 3 - Math.floor(Math.log10(Math.max(1, stepNs))));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}
