/**
 * What the daemon and its browser worker say to each other. The worker reads what a guest sends, and so is not trusted.
 */
import * as z from 'zod';
import { errorBody } from '../protocol/error-body.js';
import { PAGE_CHARACTERS_MAX } from '../protocol/limits.js';
import type { ActionOf, BrowserAction } from '../protocol/methods/browser-actions.js';
import type { ViewRequest } from '../snapshots/views.js';

/** An action as Playwright takes it: `paths` are absolute, and keys have Playwright's names. */
export type PageAction = Exclude<
  BrowserAction,
  { type: 'snapshot' | 'dialog' | 'newTab' | 'selectTab' | 'closeTab' | 'pdf' }
>;

interface OnTab {
  connectionId: number;
  tabId: string;
  maxCharacters: number;
  timeoutMs?: number;
}

export type ActRequest = OnTab & { type: 'act'; action: PageAction; isTraced?: boolean };

export type LookRequest = OnTab & {
  type: 'look';
  view: ViewRequest['view'] | 'none';
  /** Whose last look the changes are counted from. */
  readerId: string;
  action?: ActionOf<'snapshot'>;
  /** Something other than an `act` may have stirred the page. */
  settles?: boolean;
};

/** Interrupts what runs on the tab, since one of the browser's prompts has come up. */
export type HaltRequest = Pick<OnTab, 'connectionId' | 'tabId'> & { type: 'halt' };

/** The first message of a channel. After `connect` the channel carries a DevTools connection; otherwise, one reply. */
export type Request = { type: 'connect'; connectionId: number } | ActRequest | LookRequest | HaltRequest;

const pageText = z.string().max(PAGE_CHARACTERS_MAX);

export const outcome = z
  .object({
    snapshot: pageText,
    text: pageText,
    title: pageText,
    url: pageText,
    truncated: z.boolean(),
    nextOffset: z.int(),
    busy: z.boolean(),
    httpStatus: z.int(),
    image: z.object({ base64: z.string(), width: z.int(), height: z.int(), scale: z.number() }),
    /** The tab shows a PDF, whose words only the guest can read. */
    isPdf: z.boolean(),
    /** The files of an `upload` must go through the chooser on the screen. */
    needsChooser: z.boolean(),
    /** A dialog, a prompt or the tab's closing came before the action was carried out. */
    isUndone: z.boolean(),
    /** The action's text went into a field that holds no secret. */
    isPlain: z.boolean(),
    /** With `isTraced`: where on the screen it pressed a button. */
    point: z.object({ x: z.int(), y: z.int() }),
  })
  .partial();
export type Outcome = z.infer<typeof outcome>;

export const reply = z.object({ outcome: outcome.optional(), error: errorBody.optional() });
