/** @import { ErrorKind } from '../types/index.js' */

export class RuntimeError extends Error {
  /**
   * @param {ErrorKind} kind
   * @param {string} message
   * @param {{ location?: { file: string, line: number }, cause?: unknown }} [details]
   */
  constructor(kind, message, details) {
    super(message, details);
    this.name = 'RuntimeError';
    this.kind = kind;
    this.location = details?.location;
  }
}

/**
 * A short description of a value that was not what it should be.
 * @param {unknown} value
 */
export function shown(value) {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (Array.isArray(value) && value.length <= 4 && value.every((item) => typeof item === 'number')) {
    return `[${value.join(', ')}]`;
  }
  if (typeof value === 'bigint') return `the bigint ${value}n`;
  if (typeof value === 'function') return `the function ${value.name}`.trim();
  if (Object(value) !== value) return String(value);
  return `an instance of ${Object(value).constructor?.name ?? 'Object'}`;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {unknown} value
 * @param {number} least
 * @param {number} most
 * @param {string} what
 * @param {ErrorKind} [kind]
 * @returns {number}
 */
export function checkedCount(value, least, most, what, kind = 'argument') {
  if (typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most) return value;
  throw new RuntimeError(kind, `${what} must be a whole number from ${least} to ${most}, not ${shown(value)}`);
}

/**
 * @param {boolean} holds
 * @param {string} what
 * @param {string} wanted
 * @param {unknown} value
 */
export function checkOption(holds, what, wanted, value) {
  if (!holds) throw new RuntimeError('argument', `${what} must be ${wanted}, not ${shown(value)}`);
}

/**
 * Refuses a misspelt key, which would otherwise be ignored in silence.
 * @param {unknown} object
 * @param {readonly string[]} known
 * @param {string} what
 */
export function checkKeys(object, known, what) {
  if (typeof object !== 'object' || object === null) {
    throw new RuntimeError('argument', `${what} must be an object, not ${shown(object)}`);
  }
  const stray = Object.keys(object).find((key) => !known.includes(key));
  if (stray !== undefined) {
    throw new RuntimeError('argument', `there is no '${stray}' in ${what}; there are: ${known.join(', ') || 'none'}`);
  }
}
