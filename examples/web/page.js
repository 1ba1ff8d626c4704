// The canvas, the jets that stir it and the figures beside it. `?workers=N` sets the number of workers.
import { DETAIL, HEIGHT, MAX_JETS, makeFluid, WIDTH } from './fluid.js';

/** @import { Jet } from './fluid.js' */

const FRAME_MILLISECONDS = 1000 / 60;
const FOUNTAINS = 5;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const canvas = /** @type {HTMLCanvasElement} */ (element('water'));
const swirl = /** @type {HTMLInputElement} */ (element('swirl'));

/** @param {number} turns The hue. */
function inkOf(turns) {
  return [0, 1, 2].map((part) => 0.08 + 2.2 * (0.5 + 0.5 * Math.cos(2 * Math.PI * (turns - part / 3))) ** 2);
}

/**
 * Jets that circle the middle and sweep across it.
 * @param {number} frame
 * @returns {Jet[]}
 */
function fountains(frame) {
  return Array.from({ length: FOUNTAINS }, (_, index) => {
    const around = (2 * Math.PI * index) / FOUNTAINS + frame / 260;
    const aim = around + Math.PI + 0.9 * Math.sin(frame / 47 + 2 * index);
    return {
      at: [WIDTH * (0.5 + 0.4 * Math.cos(around)), HEIGHT * (0.5 + 0.38 * Math.sin(around))],
      push: [2.4 * Math.cos(aim), 2.0 * Math.sin(aim)],
      ink: inkOf(index / FOUNTAINS + frame / 1500),
      radius: 5.5,
    };
  });
}

/** @type {Map<number, { at: number[], before: number[] }>} */
const pointers = new Map();

canvas.addEventListener('pointermove', ({ pointerId, offsetX, offsetY }) => {
  // The picture covers the canvas, and is cut at two of its sides.
  const scale = Math.max(canvas.clientWidth / WIDTH, canvas.clientHeight / HEIGHT);
  const at = [
    WIDTH / 2 + (offsetX - canvas.clientWidth / 2) / scale,
    HEIGHT / 2 + (offsetY - canvas.clientHeight / 2) / scale,
  ];
  pointers.set(pointerId, { at, before: pointers.get(pointerId)?.before ?? at });
});
canvas.addEventListener('pointerleave', ({ pointerId }) => pointers.delete(pointerId));

/**
 * A jet for each pointer that has moved since the last frame.
 * @param {number} frame
 * @returns {Jet[]}
 */
function strokes(frame) {
  const moved = [...pointers.values()].filter(({ at, before }) => at !== before);
  return moved.slice(0, MAX_JETS - FOUNTAINS).map((pointer) => {
    const { at, before } = pointer;
    pointer.before = at;
    const push = at.map((now, axis) => 8 * Math.tanh((now - before[axis]) / 4));
    return { at, push, ink: inkOf(frame / 120), radius: 7 };
  });
}

/** Returns the function that counts a frame. */
function makeMeter() {
  let start = performance.now();
  let frames = 0;
  let busy = 0;
  return (/** @type {number} */ milliseconds) => {
    frames += 1;
    busy += milliseconds;
    const now = performance.now();
    if (now - start < 500) return;
    element('rate').textContent = ((1000 * frames) / (now - start)).toFixed(0);
    element('cost').textContent = (busy / frames).toFixed(1);
    [start, frames, busy] = [now, 0, 0];
  };
}

/** @param {number} present */
function offerWorkers(present) {
  const choice = /** @type {HTMLSelectElement} */ (element('workers'));
  const counts = new Set(crossOriginIsolated ? [0, 1, 2, 4, 8, present] : [0]);
  for (const count of [...counts].sort((a, b) => a - b)) {
    choice.add(new Option(count === 0 ? 'none' : String(count), String(count), false, count === present));
  }
  choice.addEventListener('change', () => location.assign(`?workers=${choice.value}`));
}

async function main() {
  const asked = new URLSearchParams(location.search).get('workers');
  const usual = crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, 4) : 0;
  const fluid = await makeFluid(asked === null ? usual : Number(asked));
  offerWorkers(fluid.workers);

  const image = new ImageData(WIDTH * DETAIL, HEIGHT * DETAIL);
  [canvas.width, canvas.height] = [image.width, image.height];
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d', { alpha: false }));
  const count = makeMeter();
  for (let frame = 1, due = 0; ; frame += 1) {
    // A faster screen must not mean faster water.
    let now = await new Promise(requestAnimationFrame);
    while (now < due - FRAME_MILLISECONDS / 4) now = await new Promise(requestAnimationFrame);
    due = Math.max(due + FRAME_MILLISECONDS, now);

    const start = performance.now();
    image.data.set(await fluid.step([...fountains(frame), ...strokes(frame)], swirl.valueAsNumber));
    count(performance.now() - start);
    context.putImageData(image, 0, 0);
    canvas.dataset.frame = String(frame);
  }
}

main().catch((error) => {
  element('problem').textContent = error.message;
  console.error(error);
});
