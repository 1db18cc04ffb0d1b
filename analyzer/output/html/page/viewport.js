/** The stretch of time on screen. */

const MIN_SPAN_NS = 50;
const GLIDE_MS = 280;
const MARGIN = 0.01;

export class Viewport {
  #glide = 0;

  /**
   * @param {number} startNs
   * @param {number} endNs
   * @param {() => void} onChange
   */
  constructor(startNs, endNs, onChange) {
    const margin = Math.max(MIN_SPAN_NS, (endNs - startNs) * MARGIN);
    this.minNs = this.fromNs = startNs;
    this.maxNs = this.toNs = endNs + margin;
    this.onChange = onChange;
  }

  get spanNs() {
    return this.toNs - this.fromNs;
  }

  /** @param {number} share Of the width, from 0 to 1. */
  timeAt(share) {
    return this.fromNs + share * this.spanNs;
  }

  /** @param {number} ns */
  shareOf(ns) {
    return (ns - this.fromNs) / this.spanNs;
  }

  /**
   * @param {number} fromNs
   * @param {number} toNs
   */
  #clamped(fromNs, toNs) {
    const span = Math.min(Math.max(toNs - fromNs, MIN_SPAN_NS), this.maxNs - this.minNs);
    const from = Math.min(Math.max((fromNs + toNs - span) / 2, this.minNs), this.maxNs - span);
    return [from, from + span];
  }

  /**
   * @param {number} fromNs
   * @param {number} toNs
   */
  show(fromNs, toNs) {
    cancelAnimationFrame(this.#glide);
    [this.fromNs, this.toNs] = this.#clamped(fromNs, toNs);
    this.onChange();
  }

  /**
   * Moves there at a steady rate of zoom, so that the eye can follow.
   * @param {number} fromNs
   * @param {number} toNs
   */
  glideTo(fromNs, toNs) {
    if (matchMedia("(prefers-reduced-motion)").matches) return this.show(fromNs, toNs);
    const [from, to] = this.#clamped(fromNs, toNs);
    const { fromNs: oldFrom, toNs: oldTo } = this;
    const ratio = (to - from) / this.spanNs;
    const began = performance.now();
    const step = () => {
      const time = Math.min(1, (performance.now() - began) / GLIDE_MS);
      const eased = time * time * (3 - 2 * time);
      const done = Math.abs(ratio - 1) < 1e-3 ? eased : (ratio ** eased - 1) / (ratio - 1);
      this.show(oldFrom + (from - oldFrom) * done, oldTo + (to - oldTo) * done);
      if (time < 1) this.#glide = requestAnimationFrame(step);
    };
    step();
  }

  /**
   * @param {number} fromNs
   * @param {number} toNs
   * @param {number} padding On each side, as a share of the stretch.
   */
  frame(fromNs, toNs, padding) {
    const margin = Math.max(toNs - fromNs, 1000) * padding;
    this.glideTo(fromNs - margin, toNs + margin);
  }

  showAll() {
    this.glideTo(this.minNs, this.maxNs);
  }

  /**
   * @param {number} factor Above 1 zooms in.
   * @param {number} share The point of the width that stays put.
   */
  zoom(factor, share) {
    const span = Math.max(MIN_SPAN_NS, this.spanNs / factor);
    const from = this.timeAt(share) - span * share;
    this.show(from, from + span);
  }

  /** @param {number} share Of the width. */
  pan(share) {
    this.show(this.timeAt(share), this.timeAt(share + 1));
  }
}
