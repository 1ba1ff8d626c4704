import { messageOf, RuntimeError } from './errors.js';

/** @param {string | URL} url */
export async function download(url) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new RuntimeError('file', `cannot fetch ${url}: ${messageOf(cause)}`, { cause });
  }
}
