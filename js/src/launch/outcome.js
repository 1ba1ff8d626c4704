// What a launch leaves in its frame.
import { RuntimeError } from '../errors.js';
import { elementNamed } from '../memory/elements.js';
import { FAULT, FRAME } from './abi.js';
import { elementTypeFor } from './values.js';

/** @import { Description, Site } from '../module.js' */

const CONTAIN = ". A read there gave zero and a write was dropped; if that is intended, compile with faults: 'contain'";

/** @type {Record<Site['kind'], { what: string, detail: (text: string) => string, advice?: string }>} */
const FAULTS = {
  range: { what: 'access out of range', detail: (name) => ` of '${name}'`, advice: CONTAIN },
  alignment: { what: 'access misaligned or out of range', detail: (name) => ` of '${name}'`, advice: CONTAIN },
  division: { what: 'integer division by zero', detail: (text) => ` (${text})` },
  assertion: { what: 'assertion failed', detail: (text) => `: ${text}` },
  trap: { what: 'trap or unreachable code', detail: (text) => ` (${text})` },
};

/**
 * @param {Description} description
 * @param {DataView} data
 * @param {number} frame
 * @param {boolean} trapped
 */
export function faultOf({ interface: { entry }, sites }, data, frame, trapped) {
  /** @param {number} offset */
  const word = (offset) => data.getUint32(frame + FRAME.fault + offset, true);
  const site = word(FAULT.site) === 0 ? undefined : sites[word(FAULT.site) - 1];
  if (!site) {
    if (!trapped) return undefined;
    return new RuntimeError(
      'fault',
      `kernel '${entry}' went outside the memory; compile it with checks to find the line`,
    );
  }
  /** @param {number} offset */
  const id = (offset) => `(${word(offset)}, ${word(offset + 4)}, ${word(offset + 8)})`;
  const { file, line } = site;
  const { what, detail, advice = '' } = FAULTS[site.kind];
  const where = `in kernel '${entry}', workgroup ${id(FAULT.group)}, thread ${id(FAULT.local)}`;
  const message = `${file}:${line}: ${what}${site.detail && detail(site.detail)}, ${where}${advice}`;
  return new RuntimeError('fault', message, { location: { file, line } });
}

/**
 * @param {Description} description
 * @param {DataView} data
 * @param {number} frame
 */
export function resultOf({ interface: { result } }, data, frame) {
  if (result?.kind !== 'scalar') return undefined;
  const { View, decode } = elementNamed(elementTypeFor(result));
  const [value] = new View(data.buffer, frame + FRAME.result, 1);
  if (result.scalar === 'bool') return value !== 0;
  return decode ? decode(Number(value)) : value;
}
