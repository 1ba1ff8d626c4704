// How any number of threads share one launch's workgroups.

/** @import { Instance } from '../module.js' */

/**
 * @typedef {object} Work All that a thread needs to join in. It can be posted to a worker.
 * @property {number} kernel
 * @property {string} variant
 * @property {number} frame
 * @property {number} groups
 * @property {number} workspace Each thread has a stack and then scratch memory there.
 * @property {number} stackBytes
 * @property {number} threadBytes
 * @property {number} threads
 * @property {Int32Array} counters
 */

/** The counters: units of work claimed, units ended, and whether the code trapped. */
export const CLAIMED = 0;
export const ENDED = 1;
export const TRAPPED = 2;
export const COUNTER_BYTES = 12;

/** A unit is one workgroup, unless there are more than this. */
const MAX_UNITS = 2 ** 24;
/** Calls are kept short: that balances the load, and an engine swaps in optimized code only between calls. */
const CALL_MILLISECONDS = 0.1;

/** @param {Work} work */
export function unitsOf({ groups }) {
  return groups === 0 ? 0 : Math.ceil(groups / Math.ceil(groups / MAX_UNITS));
}

/**
 * @param {number} share
 * @param {number} milliseconds What it took.
 */
function nextShare(share, milliseconds) {
  if (milliseconds >= CALL_MILLISECONDS) return Math.ceil(share * 0.75);
  return share * (milliseconds < CALL_MILLISECONDS / 16 ? 8 : 2);
}

/**
 * Claims and runs workgroups until none is left, or until `deadline`. Returns whether it ended the last.
 * @param {Work} work
 * @param {Instance} instance
 * @param {number} thread
 */
export function joinWork(work, instance, thread, deadline = Infinity) {
  const { counters, groups, threads } = work;
  const units = unitsOf(work);
  const unit = Math.ceil(groups / MAX_UNITS);
  const scratch = work.workspace + thread * work.threadBytes + work.stackBytes;
  const entry = instance.entries[work.variant];
  instance.stack.value = scratch;

  for (let wanted = 1, start = performance.now(); start < deadline; ) {
    const left = units - Atomics.load(counters, CLAIMED);
    const share = Math.max(threads === 1 ? wanted : Math.min(wanted, Math.floor(left / (2 * threads))), 1);
    const first = Atomics.add(counters, CLAIMED, share);
    const end = Math.min(first + share, units);
    if (first >= end) break;
    try {
      if (Atomics.load(counters, TRAPPED) === 0) {
        entry(work.frame, BigInt(first * unit), BigInt(Math.min(end * unit, groups)), scratch);
      }
    } catch {
      Atomics.store(counters, TRAPPED, 1);
    }
    if (Atomics.add(counters, ENDED, end - first) + (end - first) === units) return true;
    const now = performance.now();
    wanted = nextShare(share, now - start);
    start = now;
  }
  return false;
}
