/** The messages between the host and the guest about a desktop's browser. */
import * as z from 'zod';
import { MiB } from '../base/units.js';
import { browserFacts } from '../protocol/methods/browser.js';

/** The limit for all of a User's logins. The host seals and stores these bytes, and never parses them. */
export const LOGINS_BYTES_MAX = 24 * MiB;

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
