/**
 * What the daemon and its browser worker say to each other. The worker reads what a guest sends, and so is not trusted.
 */
import * as z from 'zod';
import { errorBody } from '../protocol/error-body.js';
import { PAGE_CHARACTERS_MAX } from '../protocol/limits.js';
import type { BrowserAction } from '../protocol/methods/browser.js';

/** An action as Playwright takes it: `ref` has no tag, `paths` are absolute, and `key` uses Playwright's names. */
export type PageAction = Exclude<BrowserAction, { type: 'dialog' | 'newTab' | 'selectTab' | 'closeTab' }>;

interface OnTab {
  connectionId: number;
  tabId: string;
  maxCharacters: number;
  /** The prefix of each ref, which identifies the snapshot that the ref came from. */
  tag: string;
}

export type ActRequest = OnTab & {
  type: 'act';
  action: PageAction;
  timeoutMs?: number;
  /** Do nothing, and answer `declined`, unless this is the only tab and it has no dialog. */
  onlyIfAlone: boolean;
};
export type LookRequest = OnTab & { type: 'look' };

/** The first message of a channel. After `connect` the channel carries a DevTools connection; otherwise, one reply. */
export type Request = { type: 'connect'; connectionId: number } | ActRequest | LookRequest;

const pageText = z.string().max(PAGE_CHARACTERS_MAX);

export const outcome = z
  .object({
    snapshot: pageText,
    text: pageText,
    title: pageText,
    url: pageText,
    truncated: z.boolean(),
    busy: z.boolean(),
    declined: z.boolean(),
    httpStatus: z.int(),
  })
  .partial();
export type Outcome = z.infer<typeof outcome>;

export const reply = z.object({ outcome: outcome.optional(), error: errorBody.optional() });
