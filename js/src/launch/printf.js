// Turns the records that a kernel's printf leaves into text, as C would.
import { PRINT_HEADER_BYTES, PRINT_TEXT, PRINT_TEXT_BYTES } from './abi.js';

/** @import { Block } from '../memory/heap.js' */

/** @typedef {{ flags: string, precision: number | undefined, bits: number, letter: string }} Conversion */

const CONVERSION = /%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?([hljztL]*)([a-zA-Z%])/g;
/** Widths come from the kernel's data, and must not be able to exhaust the host. */
const MAX_WIDTH = 4096;
const RADIXES = new Map(Object.entries({ d: 10, i: 10, u: 10, o: 8, x: 16, X: 16, p: 16 }));

/**
 * `fraction * 2^exponent * scale^power`, rounded to the nearest even integer.
 * @param {bigint} fraction
 * @param {number} exponent
 * @param {number} power
 */
function scaled(fraction, exponent, power) {
  const top = (fraction << BigInt(Math.max(exponent, 0))) * 10n ** BigInt(Math.max(power, 0));
  const bottom = (1n << BigInt(Math.max(-exponent, 0))) * 10n ** BigInt(Math.max(-power, 0));
  const whole = top / bottom;
  return whole + BigInt(2n * (top % bottom) + (whole & 1n) > bottom);
}

/**
 * @param {string} digits
 * @param {number} places
 */
function withPoint(digits, places) {
  const padded = digits.padStart(places + 1, '0');
  return `${padded.slice(0, padded.length - places)}.${padded.slice(padded.length - places)}`;
}

/**
 * @param {number} power
 * @param {number} digits
 */
function exponentText(power, digits) {
  return (power < 0 ? '-' : '+') + String(Math.abs(power)).padStart(digits, '0');
}

/**
 * A finite double without its sign, in lower case and with a point. JavaScript's own methods round ties up.
 * @param {bigint} word
 * @param {Conversion} conversion
 */
function realText(word, { flags, precision, letter }) {
  const field = Number((word >> 52n) & 0x7ffn);
  const fraction = BigInt.asUintN(52, word) | (BigInt(field !== 0) << 52n);
  const exponent = Math.max(field, 1) - 1075;
  const style = letter.toLowerCase();
  if (style === 'a') {
    const places = precision ?? 13;
    const text = withPoint(scaled(fraction, 4 * places - 52, 0).toString(16), places);
    const power = exponentText(fraction === 0n ? 0 : exponent + 52, 1);
    return `0x${precision === undefined ? text.replace(/0+$/, '') : text}p${power}`;
  }
  /** @param {number} places */
  const fixed = (places) => withPoint(String(scaled(fraction, exponent, places)), places);
  if (style === 'f') return fixed(precision ?? 6);

  const places = style === 'g' ? Math.max(precision ?? 6, 1) - 1 : (precision ?? 6);
  let power = fraction === 0n ? 0 : Math.floor((fraction.toString(2).length - 1 + exponent) * Math.log10(2));
  while (String(scaled(fraction, exponent, places - power)).length > places + 1) power += 1;
  const isFixed = style === 'g' && power >= -4 && power <= places;
  const digits = isFixed
    ? fixed(places - power)
    : withPoint(String(scaled(fraction, exponent, places - power)), places);
  const trimmed = style === 'g' && !flags.includes('#') ? digits.replace(/0+$/, '') : digits;
  return isFixed ? trimmed : `${trimmed}e${exponentText(power, 2)}`;
}

/**
 * @param {boolean} isNegative
 * @param {string} flags
 */
function signText(isNegative, flags) {
  return isNegative ? '-' : (['+', ' '].find((sign) => flags.includes(sign)) ?? '');
}

/**
 * @param {bigint} word
 * @param {Conversion} conversion
 */
function formatReal(word, conversion) {
  const sign = signText(word >> 63n !== 0n, conversion.flags);
  if (((word >> 52n) & 0x7ffn) === 0x7ffn) return sign + (BigInt.asUintN(52, word) === 0n ? 'inf' : 'nan');
  const text = realText(word, conversion);
  return sign + (conversion.flags.includes('#') ? text : text.replace(/\.(?=$|p|e[+-])/, ''));
}

/**
 * @param {bigint} word
 * @param {Conversion} conversion
 */
function formatInteger(word, { flags, precision = 1, bits, letter }) {
  const isSigned = 'di'.includes(letter);
  const value = isSigned ? BigInt.asIntN(bits, word) : BigInt.asUintN(bits, word);
  const radix = RADIXES.get(letter);
  const digits = (value === 0n ? '' : (value < 0n ? -value : value).toString(radix)).padStart(precision, '0');
  if (isSigned) return signText(value < 0n, flags) + digits;
  if (radix === 8 && flags.includes('#')) return digits.replace(/^0?/, '0');
  return radix === 16 && (letter === 'p' || (flags.includes('#') && value !== 0n)) ? `0x${digits}` : digits;
}

/**
 * @param {bigint} word
 * @param {Conversion} conversion
 * @param {number} width
 * @param {(word: bigint) => string} stringFor
 */
function convert(word, conversion, width, stringFor) {
  const { flags, precision, letter } = conversion;
  let text = `%${letter}`;
  let takesZeros = false;
  if (RADIXES.has(letter)) {
    text = formatInteger(word, conversion);
    takesZeros = precision === undefined;
  } else if ('aefgAEFG'.includes(letter)) {
    text = formatReal(word, conversion);
    takesZeros = !text.includes('n');
  } else if (letter === 'c') {
    text = String.fromCharCode(Number(word & 0xffn));
  } else if (letter === 's') {
    text = stringFor(word).slice(0, precision);
  }
  if (width < 0 || flags.includes('-')) {
    text = text.padEnd(Math.abs(width));
  } else if (takesZeros && flags.includes('0')) {
    text = text.replace(/^[-+ ]?(0x)?/, (start) => start + '0'.repeat(Math.max(width - text.length, 0)));
  }
  return (letter < 'a' ? text.toUpperCase() : text).padStart(width);
}

/**
 * @param {string} format
 * @param {() => bigint} nextWord
 * @param {string[]} strings
 */
function formatRecord(format, nextWord, strings) {
  /** @param {string} text */
  const count = (text) => {
    const number = Number(text === '*' ? BigInt.asIntN(32, nextWord()) : text);
    return Math.min(Math.max(number, -MAX_WIDTH), MAX_WIDTH);
  };
  /** @param {bigint} word */
  const stringFor = (word) => {
    if (word !== PRINT_TEXT) return strings[Number(word)] ?? '%s';
    const start = new TextDecoder().decode(BigUint64Array.from({ length: PRINT_TEXT_BYTES / 8 }, nextWord));
    return `${start}...`.split('\0')[0];
  };
  return format.replace(CONVERSION, (_, flags, widthText, precisionText, size, letter) => {
    if (letter === '%') return '%';
    const width = count(widthText);
    const precision = precisionText === undefined ? -1 : count(precisionText);
    const bits = /[ljztL]/.test(size) || letter === 'p' ? 64 : 32 >> Math.min(size.length, 2);
    return convert(
      nextWord(),
      { flags, precision: precision < 0 ? undefined : precision, bits, letter },
      width,
      stringFor,
    );
  });
}

/**
 * Empties the print buffer.
 * @param {DataView} data
 * @param {Block} buffer
 * @param {string[]} formats
 */
export function takePrinted(data, { address, bytes }, formats) {
  const room = bytes - PRINT_HEADER_BYTES;
  const used = data.getUint32(address, true);
  data.setUint32(address, 0, true);
  const words = new BigUint64Array(data.buffer, address + PRINT_HEADER_BYTES, Math.floor(Math.min(used, room) / 8));
  let text = '';
  let next = 0;
  const nextWord = () => words[next++] ?? 0n;
  while (next < words.length) {
    const record = formatRecord(formats[Number(nextWord())] ?? '', nextWord, formats);
    if (next <= words.length) text += record;
  }
  return used > room
    ? `${text}\n[lanewise: output was dropped; a launch can print ${room >> 20} MiB of values]\n`
    : text;
}
