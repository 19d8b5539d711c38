import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/**
 * Decodes a file as a browser would: UTF-8, or UTF-16 where a byte order mark says so, as PowerShell and Notepad write
 * it. The mark is dropped, and bytes that are not valid become U+FFFD.
 */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}
