/** A Bot's desktop as the driver of OpenAI's `ComputerToolset`. */
import type { ComputerDriver } from 'openai';
import type { ComputerAction } from 'openai/resources/responses/responses';
import { delay } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import type { TenantHandle } from '../../client/index.js';
import type { ComputerError } from '../../protocol/errors.js';
import type { Size } from '../../protocol/fields.js';
import { type ActionInput, NOTCHES_MAX } from '../../protocol/methods/input.js';
import { type ModelSessionOptions, modelSessionAt } from '../model-session.js';
import { isFenced } from '../refusals.js';
import { base64Of } from '../text.js';

const PIXELS_PER_NOTCH = 100;

/** OpenAI's `wait` action has no duration. */
const WAIT_MS = SECOND_MS;

export interface DriverOptions extends ModelSessionOptions {
  /** How long a screenshot waits for a human to hand back, before it throws. 30 minutes by default. */
  waitMs?: number;
  /** Told of an action that the fence refused. Throw from it to end the loop. */
  onRefusal?(error: ComputerError): unknown;
}

export interface Driver extends ComputerDriver {
  /** The size of a screenshot, for the `display_width` and `display_height` of `computer_use_preview`. */
  readonly size: Size;
}

/** Converts pixels to wheel notches. Any non-zero distance scrolls at least one notch, and a huge one is capped. */
function notchesOf(pixels: number): number {
  return Math.sign(pixels) * Math.min(Math.max(1, Math.round(Math.abs(pixels) / PIXELS_PER_NOTCH)), NOTCHES_MAX);
}

function inputOf(action: Exclude<ComputerAction, { type: 'screenshot' | 'wait' }>): ActionInput {
  if (action.type === 'type') return { type: 'type', text: action.text };
  if (action.type === 'keypress') return { type: 'key', keys: action.keys.join('+') };
  const modifiers = action.keys ?? [];
  if (action.type === 'drag') return { type: 'drag', path: action.path.map(({ x, y }) => ({ x, y })), modifiers };
  const at = { x: action.x, y: action.y, modifiers };
  switch (action.type) {
    case 'click':
      return { type: 'click', ...at, button: action.button === 'wheel' ? 'middle' : action.button };
    case 'double_click':
      return { type: 'click', ...at, count: 2 };
    case 'move':
      return { type: 'move', ...at };
    case 'scroll':
      return { type: 'scroll', ...at, dx: notchesOf(action.scroll_x), dy: notchesOf(action.scroll_y) };
  }
}

/**
 * OpenAI's model can be answered only with a screenshot, and a driver that throws ends the agent loop. So an action
 * that the fence refuses is dropped with the rest of its batch, and the model is shown the current screen.
 */
export function computerDriver(bot: TenantHandle, options: DriverOptions = {}): Driver {
  const { waitMs = 30 * MINUTE_MS, onRefusal } = options;
  const modelSession = modelSessionAt(bot, options);
  let mustLook = false;
  let steps = 0;

  const perform = async (action: Parameters<typeof inputOf>[0], { signal }: { signal?: AbortSignal } = {}) => {
    steps++;
    if (mustLook) return;
    try {
      await modelSession.act([inputOf(action)], { signal });
    } catch (error) {
      if (!isFenced(error)) throw error;
      mustLook = true;
      await onRefusal?.(error);
    }
  };

  return {
    get size() {
      return modelSession.size;
    },
    click: perform,
    double_click: perform,
    drag: perform,
    keypress: perform,
    move: perform,
    scroll: perform,
    type: perform,
    wait(_, call) {
      steps++;
      return delay(WAIT_MS, call?.signal);
    },
    async screenshot(call) {
      steps++;
      const { mediaType, bytes } = await modelSession.look(call?.signal, waitMs);
      mustLook = false;
      // The SDK runs the calls of one response back to back, but must wait for I/O to ask the model. So if no further
      // call has begun by the next turn of the event loop, the model is being sent this screenshot.
      const before = steps;
      setImmediate(() => steps === before && modelSession.lastSeen.readAll());
      return { type: 'computer_screenshot', image_url: `data:${mediaType};base64,${base64Of(bytes)}` };
    },
  };
}
