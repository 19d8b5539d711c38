import { MINUTE_MS } from '../../base/units.js';

/** Has the browser save the bytes. It never shows them, since they come from a Computer. */
export function save(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE_MS);
}
