// Runs inside an exported timeline, before its own code, for scripts/benchmark-timeline.

/** @returns {Promise<number>} */
const nextFrame = () => new Promise(requestAnimationFrame);

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * The time at which a frame has been painted with the condition true.
 * @param {() => boolean} condition
 */
async function painted(condition) {
  do await nextFrame();
  while (!condition());
  await nextFrame();
  return performance.now();
}

/** Turns the wheel once a frame: in from the whole run, along, and out. Gives the frame times. */
async function frameTimes() {
  const chart = element("chart");
  const { left, top, width } = chart.getBoundingClientRect();
  const times = [];
  let before = await nextFrame();
  for (const [deltaX, deltaY] of [
    [0, -20],
    [40, 0],
    [0, -40],
    [0, 60],
  ]) {
    for (let turn = 0; turn < 60; turn++) {
      const place = { clientX: left + width / 2, clientY: top + 1 };
      chart.dispatchEvent(new WheelEvent("wheel", { ...place, deltaX, deltaY }));
      const now = await nextFrame();
      times.push(now - before);
      before = now;
    }
  }
  return times;
}

/** @param {string} query */
async function search(query) {
  const began = performance.now();
  element("search").value = query;
  element("search").dispatchEvent(new Event("input"));
  return (await painted(() => true)) - began;
}

async function predict() {
  if (element("predict").disabled) return null;
  const began = performance.now();
  element("predict").click();
  return (await painted(() => !element("predicted").hidden)) - began;
}

async function measure() {
  const open = await painted(() => document.body?.dataset.state === "ready");
  const frames = await frameTimes();
  const searched = await search("e");
  await search("");
  return { open, frames, search: searched, predict: await predict() };
}

Object.assign(window, { measured: measure() });
