// The buffers of fluid.cu, and the launches that make a frame.
import { KernelRuntime } from 'lanewise';

/** @typedef {{ at: number[], push: number[], ink: number[], radius: number }} Jet */

// As in fluid.cu.
export const WIDTH = 256;
export const HEIGHT = 144;
export const DETAIL = 3;
export const MAX_JETS = 8;

/** What `lanewise compile fluid.cu -o fluid.wasm` writes: the first kernel gets the name asked for. */
const MODULES = ['fluid', 'fluid.carry_flow', 'fluid.relax', 'fluid.press', 'fluid.carry_ink', 'fluid.paint'];
const PRESSURE_ROUNDS = 8;
const COARSE = { threads: [WIDTH, HEIGHT], block: [16, 16] };
const FINE = { threads: [WIDTH * DETAIL, HEIGHT * DETAIL], block: [16, 16] };
/** @type {Jet} */
const IDLE = { at: [-WIDTH, -HEIGHT], push: [0, 0], ink: [0, 0, 0], radius: 1 };

/** @param {number} workers */
export async function makeFluid(workers) {
  const runtime = new KernelRuntime({ workers, maximumPages: 1024 });
  const [measureSwirl, carryFlow, relax, press, carryInk, paint] = await Promise.all(
    MODULES.map((name) => runtime.load(`kernels/${name}.wasm`)),
  );
  const cells = WIDTH * HEIGHT;
  const [u, v, nextU, nextV, swirl, pressure, nextPressure] = Array.from({ length: 7 }, () =>
    runtime.alloc('f32', cells),
  );
  const inks = [0, 1].map(() => runtime.alloc('f32', 3 * cells * DETAIL ** 2));
  const pixels = runtime.alloc('u32', cells * DETAIL ** 2);

  /**
   * Moves on by one frame, and gives its RGBA bytes.
   * @param {Jet[]} active
   * @param {number} confinement
   */
  async function step(active, confinement) {
    const constants = { jets: Array.from({ length: MAX_JETS }, (_, index) => active[index] ?? IDLE) };
    measureSwirl.launch(COARSE, u, v, swirl);
    carryFlow.launch({ ...COARSE, constants }, u, v, swirl, nextU, nextV, confinement);
    for (let round = 0; round < PRESSURE_ROUNDS; round += 1) {
      relax.launch(COARSE, nextU, nextV, pressure, nextPressure);
      relax.launch(COARSE, nextU, nextV, nextPressure, pressure);
    }
    press.launch(COARSE, nextU, nextV, pressure, u, v);
    // These two take most of the time, so the page stays free while workers run them.
    inks.reverse();
    await Promise.all([
      carryInk.launchAsync({ ...FINE, constants }, u, v, inks[1], inks[0]),
      paint.launchAsync(FINE, inks[0], pixels),
    ]);
    return pixels.as('u8').view();
  }

  return { step, workers: runtime.workers };
}
