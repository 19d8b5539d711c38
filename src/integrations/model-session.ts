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
import { DEFAULT_MAX_SIZE, maxSize, type Point, Viewport } from './viewport.js';

/** How often a look that waits for the desktop asks again. */
const RETRY_MS = 200;

export interface ModelSessionOptions {
  /** A larger screen is shown shrunk to fit this, and coordinates are scaled back. 1280x800 by default. */
  maxSize?: Size;
}

/** One model's place at one Bot's desktop. It deals in the pixels of its screenshots, and acts only on what it saw. */
export class ModelSession {
  readonly call: Caller;
  readonly lastSeen: LastSeen;
  readonly #limit: Size;

  constructor(call: Caller, options: ModelSessionOptions & { lastSeen?: LastSeen }) {
    this.call = call;
    this.lastSeen = options.lastSeen ?? new LastSeen();
    this.#limit = parseRequest(z.object({ maxSize: maxSize.default(DEFAULT_MAX_SIZE) }), options).maxSize;
  }

  /** Of a screenshot, as far as is known. */
  get size(): Size {
    return new Viewport(this.lastSeen.size ?? this.#limit, this.#limit).size;
  }

  /** A screenshot. For up to `waitMs` it waits for a desktop that is held or away. */
  async look(signal?: AbortSignal, waitMs = 0): Promise<Capture & { screenId: string }> {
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
      return { ...capture, newDialog, screenId: this.lastSeen.show(capture.revision, { hasPixels: true, newDialog }) };
    }
  }

  /** A part of the last screenshot, enlarged. It is no new look, since it does not show the rest. */
  async zoom(part: Rectangle, signal?: AbortSignal): Promise<Capture> {
    const expect = this.lastSeen.pinForZoom();
    const viewport = await this.#viewport(signal);
    const region = viewport.regionToDisplay(part);
    return this.call('screen.capture', { region, fit: viewport.boxFor(region), expect }, signal);
  }

  async pointer(signal?: AbortSignal): Promise<Point> {
    const viewport = await this.#viewport(signal);
    return viewport.pointToModel(await this.call('input.pointer', {}, signal));
  }

  /** Resolves once the screen has settled, so that the next action or screenshot meets the effect. */
  async act(
    actions: ActionInput[],
    { look = false, app, signal }: { look?: boolean; app?: string; signal?: AbortSignal },
  ): Promise<Result<'input.act'> & { screenId?: string }> {
    const expect = this.lastSeen.pinForInput();
    const viewport = await this.#viewport(signal);
    const after = look ? { capture: { maxWidth: viewport.size.width } } : { settle: true };
    const scaled = actions.map((action) => viewport.actionToDisplay(action));
    const acted = await this.call('input.act', { actions: scaled, app, expect, ...after }, signal);
    const { revision, capture } = acted;
    this.lastSeen.assume(revision, { hasPixels: true });
    return {
      ...acted,
      screenId: capture && this.lastSeen.show(revision, { hasPixels: true, newDialog: capture.newDialog }),
    };
  }

  async #viewport(signal?: AbortSignal): Promise<Viewport> {
    this.lastSeen.size ??= (await this.call('computer.open', {}, signal)).screen;
    return new Viewport(this.lastSeen.size, this.#limit);
  }
}

export function modelSessionAt(bot: TenantHandle, options: ModelSessionOptions = {}): ModelSession {
  const { lastSeen } = conversationOf(bot);
  return new ModelSession(callerOf(bot), { maxSize: options.maxSize, lastSeen });
}
