/** Converts bytes to text for a model. */
import { MiB } from '../base/units.js';

/** The most that is shown of each stream or file, so that one call cannot fill a model's context. */
export const SHOWN_CHARACTERS_MAX = 30_000;

/** The most that is fetched of a command's output. Anything after it is lost. */
export const FETCHED_BYTES_MAX = 4 * MiB;

export function base64Of(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
}

/** Long output is cut in the middle, since a build reports its errors at the end. */
export function outputOf(bytes: Uint8Array, writtenBytes: number): string {
  const text = new TextDecoder().decode(bytes);
  const [half, excess] = [SHOWN_CHARACTERS_MAX / 2, text.length - SHOWN_CHARACTERS_MAX];
  const shown = excess > 0 ? `${text.slice(0, half)}\n[${excess} characters left out]\n${text.slice(-half)}` : text;
  const lost = writtenBytes - bytes.length;
  return (lost > 0 ? `${shown}\n[${lost} more bytes followed. Send such output to a file.]` : shown).toWellFormed();
}
