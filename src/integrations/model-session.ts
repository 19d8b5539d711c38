import * as z from 'zod';
import { delay } from '../base/async.js';
import type { TenantHandle } from '../client/index.js';
import { ComputerError } from '../protocol/errors.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import type { ActionInput } from '../protocol/methods/input.js';
import type { Capture } from '../protocol/methods/screen.js';
import type { Result } from '../protocol/methods.js';
import { parseRequest } from '../protocol/validation.js';
import { type Caller, callerOf } from './caller.js';
import { conversationOf } from './conversation.js';
import { LastSeen } from './last-seen.js';
import { PageReporter } from './page-report.js';
import { DEFAULT_MAX_SIZE, maxSize, type Point, Viewport } from './viewport.js';

/** How often a screenshot is retried while it waits for the desktop. */
const RETRY_MS = 200;

export const newsOf = (dialog?: string) =>
  dialog === undefined ? undefined : `The dialog ${JSON.stringify(dialog)} has come up.`;

export interface ModelSessionOptions {
  /** A larger screen is shown shrunk to fit this, and coordinates are scaled back. 1280x800 by default. */
  maxSize?: Size;
}

/**
 * One model's use of one Bot's desktop. It scales screenshots for the model, takes coordinates in the pixels of those
 * screenshots, and ties each action to what the model last saw.
 */
export class ModelSession {
  readonly call: Caller;
  readonly lastSeen: LastSeen;
  readonly pages = new PageReporter();
  /** The snapshots, of the browser or of the desktop, that this model has had, and can be told the changes since. */
  readonly hasRead = new Set<'browser' | 'desktop'>();
  readonly #limit: Size;

  constructor(call: Caller, options: ModelSessionOptions & { lastSeen?: LastSeen }) {
    this.call = call;
    this.lastSeen = options.lastSeen ?? new LastSeen();
    this.#limit = parseRequest(z.object({ maxSize: maxSize.default(DEFAULT_MAX_SIZE) }), options).maxSize;
  }

  /** The size of a screenshot. Until the display's size is known, this is the maximum size. */
  get size(): Size {
    return new Viewport(this.lastSeen.size ?? this.#limit, this.#limit).size;
  }

  /**
   * Takes a screenshot. If the desktop is leased to someone else or is unavailable, it retries for up to `waitMs`.
   * With `news`, input is refused with those words until the model has read the screenshot.
   */
  async look(signal?: AbortSignal, waitMs = 0, news?: string): Promise<Capture & { screenId: string }> {
    let newDialog: string | undefined;
    for (const deadline = Date.now() + waitMs; ; ) {
      const capture = await this.call('screen.capture', { maxWidth: this.size.width }, signal).catch(async (error) => {
        if (!(error instanceof ComputerError && error.retryable) || Date.now() >= deadline) throw error;
        await delay(RETRY_MS, signal);
      });
      if (!capture) continue;
      signal?.throwIfAborted();
      // The display's size is learnt from a capture, and a new recipe may have changed it.
      this.lastSeen.size = { width: capture.region.width, height: capture.region.height };
      newDialog ??= capture.newDialog;
      if (capture.width !== this.size.width) continue;
      return {
        ...capture,
        newDialog,
        screenId: this.lastSeen.show(capture.revision, { hasPixels: true, news: newsOf(newDialog) ?? news }),
      };
    }
  }

  /**
   * Captures a part of the last screenshot's area, enlarged. The rest of the screen is not shown, so `lastSeen` is not
   * updated.
   */
  async zoom(part: Rectangle, signal?: AbortSignal): Promise<Capture> {
    const expect = this.lastSeen.pinForZoom();
    const viewport = await this.viewport(signal);
    const region = viewport.regionToDisplay(part);
    return this.call('screen.capture', { region, fit: viewport.boxFor(region), expect }, signal);
  }

  async pointer(signal?: AbortSignal): Promise<Point> {
    const viewport = await this.viewport(signal);
    return viewport.pointToModel(await this.call('input.pointer', {}, signal));
  }

  /** Resolves once the screen has settled, so that the next action or screenshot sees the result. */
  async act(
    actions: ActionInput[],
    { look = false, app, signal }: { look?: boolean; app?: string; signal?: AbortSignal },
  ): Promise<Result<'input.act'> & { screenId?: string }> {
    const expect = this.lastSeen.pinForInput();
    const viewport = await this.viewport(signal);
    const after = look ? { capture: { maxWidth: viewport.size.width } } : { settle: true };
    const scaled = actions.map((action) => viewport.actionToDisplay(action));
    const acted = await this.call('input.act', { actions: scaled, app, expect, ...after }, signal);
    const { revision, capture } = acted;
    this.lastSeen.assume(revision, { hasPixels: true });
    return {
      ...acted,
      screenId: capture && this.lastSeen.show(revision, { hasPixels: true, news: newsOf(capture.newDialog) }),
    };
  }

  async viewport(signal?: AbortSignal): Promise<Viewport> {
    this.lastSeen.size ??= (await this.call('computer.open', {}, signal)).screen;
    return new Viewport(this.lastSeen.size, this.#limit);
  }
}

export function modelSessionAt(bot: TenantHandle, options: ModelSessionOptions = {}): ModelSession {
  const { lastSeen } = conversationOf(bot);
  return new ModelSession(callerOf(bot), { maxSize: options.maxSize, lastSeen });
}
