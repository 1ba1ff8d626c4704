// What every launch needs to know of a module's parameters, worked out once.
import { aligned } from '../memory/heap.js';
import { elementTypesIn } from './values.js';

/** @import { ElementType, Parameter } from '../../types/index.js' */
/** @import { Description } from '../module.js' */

/**
 * @typedef {object} Slot
 * @property {Parameter} parameter
 * @property {number} index
 * @property {number} offset In the argument block.
 * @property {string} subject What messages call it.
 * @property {string} wanted How a message about a wrong buffer starts.
 * @property {ElementType[] | undefined} accepted The types of buffer that fit. Nothing if any does.
 *
 * @typedef {object} Signature
 * @property {Slot[]} slots
 * @property {number} placed How many parameters have a position.
 * @property {string[]} uniformNames
 * @property {string[]} variableNames
 * @property {number} uniformBytes
 */

/** @type {Partial<Record<ElementType, ElementType>>} Types that have no typed array may come as their bits. */
const STORAGE = { bool: 'u8', i8: 'u8', f16: 'u16', bf16: 'u16' };

/** @type {WeakMap<Description, Signature>} */
const signatures = new WeakMap();

/**
 * @param {Description} description
 * @param {number} index
 * @returns {Slot}
 */
function slotOf({ interface: { entry, parameters }, layout }, index) {
  const parameter = parameters[index];
  const subject = `argument '${parameter.name}' of kernel '${entry}'`;
  const held = elementTypesIn(parameter.type);
  const stored = held.map((type) => STORAGE[type] ?? type);
  return {
    parameter,
    index,
    offset: layout.slots[index],
    subject,
    wanted: `${subject} takes a buffer of ${held.join(' or ')}`,
    accepted: held.includes('bytes') ? undefined : [...held, ...stored, 'bytes'],
  };
}

/**
 * @param {Description} description
 * @returns {Signature}
 */
function describe(description) {
  const { parameters } = description.interface;
  /** @param {Parameter['kind'][]} kinds */
  const ofKind = (...kinds) => parameters.filter(({ kind }) => kinds.includes(kind));
  return {
    slots: parameters.map((_, index) => slotOf(description, index)),
    placed: parameters.length - ofKind('variable').length,
    uniformNames: ofKind('uniform', 'value').map(({ name }) => name),
    variableNames: ofKind('variable').map(({ name }) => name),
    uniformBytes: ofKind('uniform').reduce((sum, { type }) => sum + aligned(type.size), 0),
  };
}

/** @param {Description} description */
export function signatureOf(description) {
  let signature = signatures.get(description);
  if (!signature) {
    signature = describe(description);
    signatures.set(description, signature);
  }
  return signature;
}
