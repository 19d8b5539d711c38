/** The messages between the host and the guest about a desktop's browser. */
import * as z from 'zod';
import { ByteQueue } from '../base/byte-queue.js';
import { MiB } from '../base/units.js';
import { browserFacts } from '../protocol/methods/browser.js';

/** The limit for all of a User's logins. The host seals and stores these bytes, and never parses them. */
export const LOGINS_BYTES_MAX = 24 * MiB;

/** A longer DevTools message ends its connection. */
export const DEVTOOLS_MESSAGE_BYTES_MAX = 64 * MiB;

export const PDF_TEXT_BYTES_MAX = 8 * MiB;

export const browserState = z.object(browserFacts);
export type BrowserState = z.infer<typeof browserState>;

const words = z.string().optional();

const promptAnswer = z.object({
  type: z.literal('dialog'),
  accept: z.boolean(),
  ...{ text: words, username: words, password: words, button: words },
  paths: z.array(z.string()).optional(),
});
export type PromptAnswer = z.infer<typeof promptAnswer>;

/**
 * The guest runs these commands without Playwright, since they must work while a dialog is open or a tab has crashed.
 */
export const browserCommand = z.discriminatedUnion('type', [
  z.object({ type: z.literal('newTab') }),
  z.object({ type: z.literal('replaceTab') }),
  z.object({ type: z.literal('selectTab'), tabId: z.string() }),
  z.object({ type: z.literal('closeTab'), tabId: z.string().optional() }),
  promptAnswer,
  z.object({ type: z.literal('pdf') }),
  /** The worker has answered a file chooser, which therefore does not come on the screen. */
  z.object({ type: z.literal('intercepted') }),
]);
export type BrowserCommand = z.infer<typeof browserCommand>;
export type TabCommand = Exclude<BrowserCommand, { type: 'pdf' | 'intercepted' }>;

export const MESSAGE_END = Buffer.of(0);

/**
 * Returns a function that splits a DevTools stream, fed in any chunks, into messages. It throws if a message is too
 * long.
 */
export function messageSplitter(
  onMessage: (message: Buffer) => void,
  bytesMax = DEVTOOLS_MESSAGE_BYTES_MAX,
): (chunk: Uint8Array) => void {
  const partial = new ByteQueue();
  return (chunk) => {
    let rest = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    for (let end = rest.indexOf(0); end >= 0; end = rest.indexOf(0)) {
      if (end > 0) partial.push(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
      onMessage(partial.take(partial.length));
    }
    if (rest.length > 0) partial.push(rest);
    if (partial.length > bytesMax) throw new Error(`A DevTools message is longer than ${bytesMax} bytes.`);
  };
}
