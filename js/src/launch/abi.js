// The records of src/core/abi.hpp. An address has 64 bits there, of which the high half stays zero.

/** A launch's memory starts with these, and its argument block follows. */
export const FRAME = { arguments: 0, grid: 8, block: 20, cancel: 32, cancelled: 40, result: 48, fault: 64, size: 128 };
export const HEADER = { faultRecord: 0, dynamicSharedBytes: 12 };
export const FAULT = { site: 0, group: 8, local: 20 };
export const SLOT = { address: 0, bytes: 8, size: 16 };
export const PRINT_HEADER_BYTES = 8;
/** The word for a `%s` whose first bytes follow it. */
export const PRINT_TEXT = 2n ** 64n - 1n;
export const PRINT_TEXT_BYTES = 256;

/**
 * @param {DataView} data
 * @param {number} at
 * @param {number} address
 * @param {number} bytes
 */
export function putSlot(data, at, address, bytes) {
  data.setUint32(at + SLOT.address, address, true);
  data.setUint32(at + SLOT.bytes, bytes, true);
}
